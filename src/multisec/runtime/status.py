"""A site's status, as the command line and the panel show it."""

from typing import Any

from multisec.config.identities import DeviceKind, has_kind
from multisec.i18n.catalog import translate
from multisec.i18n.faults import Fault
from multisec.runtime.site import SiteRuntime


def get_status(site: SiteRuntime, language: str = "en", shows_threats: bool = False) -> dict[str, Any]:
    """Without `shows_threats`, a covert alarm changes nothing in it. `level_db` is whatever the room sounds like."""
    view, now, sources = site.controller.view, site.clock.now(), site.sources

    def describe_health(fault: Fault | None, is_starting: bool = False) -> dict[str, str]:
        return {
            "health": "starting" if is_starting else "trouble" if fault else "ok",
            "detail": fault.render(language) if fault else "",
        }

    def get_zone(name: str) -> int:
        return site.registry.get_zone(site.registry.find_id(DeviceKind.SENSOR, name))

    sensor_faults = {
        record.source: record.fault for record in view.faults if has_kind(record.source_id, DeviceKind.SENSOR)
    }
    troubles = []
    for record in view.faults:
        is_source = has_kind(record.source_id, DeviceKind.SENSOR) and record.source in sources
        if not is_source and (shows_threats or not record.hidden):
            is_builtin = has_kind(record.source_id, DeviceKind.SYSTEM)
            is_delivery = record.hidden and (
                has_kind(record.source_id, DeviceKind.RECIPIENT) or record.source == "station"
            )
            details = [translate("covert_undelivered", language)] * is_delivery + [record.fault.render(language)]
            troubles.append(
                {
                    "name": translate(record.source, language) if is_builtin else record.source,
                    "detail": ": ".join(details),
                }
            )
    return {
        "state": view.state.value,
        "remaining_s": None if view.deadline is None else max(0, view.deadline - now),
        "testing_s": max(0, view.test_until - now),
        "bypassed": view.bypassed_names,
        "sensors": [
            {
                "name": name,
                **describe_health(source.health.fault if source.health else None, is_starting=not source.health),
                "zone": get_zone(name),
                "level_db": source.level_db,
                "picture_size": source.frame_size,
            }
            for name, source in sources.items()
        ],
        "contacts": [
            {
                "name": contact.name,
                **describe_health(sensor_faults.get(contact.name)),
                "zone": get_zone(contact.name),
                "open": contact.name in view.open_contact_names,
            }
            for contact in site.config.contacts
        ],
        "troubles": troubles,
    }
