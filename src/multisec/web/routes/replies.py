"""Where the link in an alarm's message leads. Its code stands in for a sign-in."""

from base64 import b64encode
from contextlib import suppress
from typing import Any, Literal

from multisec.config import Recipient
from multisec.config.identities import DeviceKind
from multisec.incidents.models import Incident
from multisec.web.guard import Here, Refusal, is_same, router
from multisec.web.routes.door import STALE, Code
from multisec.web.routes.history import respond_to_incident
from multisec.web.site import Site

replies = router("Signing in")
ROUTERS = (replies,)


class Reply(Code):
    action: Literal["look", "acknowledge", "confirm"] = "look"


@replies.post("/api/reply")
def reply(site: Here, request_body: Reply) -> dict[str, Any]:
    """See, acknowledge or confirm one alarm, with the code in its message."""
    incident_id, _, alarm_id = request_body.code.rpartition(".")[0].partition(".")
    incident, action = site.incidents.repository.get(incident_id), request_body.action
    sender = incident and _find_sender(site, request_body.code, incident_id, alarm_id)
    if not (incident and sender and site.incidents.is_recent(incident)):
        raise Refusal(*STALE)
    covered_ids = _get_covered_alarm_ids(incident, alarm_id)
    # A recipient who may be in the shop learns nothing about a covert incident, and cannot answer it.
    if action != "look" and (sender.covert or (action == "acknowledge" and not incident.covert)):
        incident = respond_to_incident(site, incident, action, sender.name, covered_ids)
    shop_name = site.runtime.config.name
    if not sender.covert:
        return {"shop": shop_name, "time": incident.time, "acknowledged": action != "look"}
    own_alarms = [alarm for alarm in incident.alarms if alarm.id == alarm_id]
    return {
        "shop": shop_name,
        **incident.model_dump(include={"time", "labels", "sources", "covert"}),
        "acknowledged": bool((own_alarms[0] if own_alarms else incident).acknowledged_by),
        "confirmed": bool(incident.confirmed_by),
        "to_confirm": site.incidents.awaits_confirmation(incident),
        "pictures": _encode_images(site, incident),
    }


def _find_sender(site: Site, code: str, incident_id: str, alarm_id: str) -> Recipient | None:
    for recipient in site.runtime.config.recipients:
        recipient_id = site.runtime.registry.find_id(DeviceKind.RECIPIENT, recipient.name)
        if is_same(code, site.reporting.create_reply_code(incident_id, recipient_id, alarm_id)):
            return recipient
    return None


def _get_covered_alarm_ids(incident: Incident, alarm_id: str) -> tuple[str, ...]:
    """A link answers its own alarm and earlier ones of the same label, such as repeated presses of a button."""
    ids = [alarm.id for alarm in incident.alarms]
    if alarm_id not in ids:
        return (alarm_id,) * bool(alarm_id)
    alarms = incident.alarms[: ids.index(alarm_id) + 1]
    return tuple(alarm.id for alarm in alarms if alarm.label == alarms[-1].label)


def _encode_images(site: Site, incident: Incident) -> list[str]:
    images = []
    for item in [item for item in incident.items if item.kind == "picture"][-2:]:
        with suppress(OSError):
            content = site.incidents.repository.get_path(incident.id, item.file).read_bytes()
            images.append(f"data:image/jpeg;base64,{b64encode(content).decode()}")
    return images
