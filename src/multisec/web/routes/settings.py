"""The config. A change applies at once, and is written to the file."""

from contextlib import suppress
from typing import Any, Literal

from multisec import config_edit
from multisec.auth.models import Role
from multisec.config import PHONE, Name
from multisec.errors import MultisecError
from multisec.notifications.recipient_channel import send_test_message
from multisec.soundcard import device_names
from multisec.web.guard import Here, Refusal, router
from multisec.web.site import Site

owner = router("Settings", Role.OWNER)
ROUTERS = (owner,)

Listed = Literal["cameras", "microphones", "contacts", "recipients", "relays"]
# The rest name files or code on the PC, which is for whoever can edit the config there.
CHANGEABLE = {"name", "language", "sensitivity", "frames_per_second", "rules", "timing", "speaker", "hours", "evidence"}
CHANGEABLE |= {"mqtt", "station", "alive", "panel"}
MASK, MOST_DEPTH = "**********", 4


@owner.get("/api/settings")
def settings(site: Here) -> dict[str, Any]:
    """With each address, password and key masked."""
    return site.runtime.config.model_dump(
        mode="json", exclude={"plugins": True, "models": True, "panel": {"key", "certificate"}}
    )


@owner.patch("/api/settings", status_code=204)
def change(site: Here, changes: dict[str, Any]) -> None:
    """Changes only the keys given, as in `{"timing": {"siren_s": 60}}`. `null` removes one."""
    panel = changes.get("panel", {})
    if set(changes) - CHANGEABLE or not isinstance(panel, dict) or set(panel) - {"address"}:
        raise Refusal(403, "Eso solo se cambia en el archivo.", "That can be changed only in the config file.")
    site.edit_config(lambda document: config_edit.merge(document, _checked(changes)))


@owner.post("/api/settings/{kind}", status_code=204)
def add(site: Here, kind: Listed, entry: dict[str, Any]) -> None:
    """Add one. A camera may give the `ticket` from `/api/cameras/try` in place of its `url`."""
    site.edit_config(lambda document: config_edit.add(document, kind, _with_url(site, entry)))


@owner.patch("/api/settings/{kind}", status_code=204)
def update(site: Here, kind: Listed, name: str, changes: dict[str, Any]) -> None:
    """Change the one of that name."""
    site.edit_config(lambda document: config_edit.update(document, kind, name, _with_url(site, changes)))


@owner.delete("/api/settings/{kind}", status_code=204)
def remove(site: Here, kind: Listed, name: str) -> None:
    """A phone is revoked too."""
    if _is_phone(site, kind, name):
        with site.accounts.edit() as stored:
            stored.keys = [each for each in stored.keys if (each.role, each.name) != (Role.SENSOR, name)]
    site.edit_config(lambda document: config_edit.update(document, kind, name, None))


@owner.get("/api/devices")
def devices() -> dict[str, list[str]]:
    """The PC's own microphones."""
    with suppress(MultisecError):
        return {"microphones": device_names("input")}
    return {"microphones": []}


@owner.post("/api/recipients/test", status_code=204)
def test_message(site: Here, name: Name) -> None:
    """Send that recipient a test message."""
    config = site.runtime.config
    if not (recipient := next((each for each in config.recipients if each.name == name), None)):
        raise Refusal(404, "No hay un contacto con ese nombre.", "There is no recipient of that name.")
    send_test_message(recipient, config)


def _is_phone(site: Site, kind: str, name: str) -> bool:
    return any((each.name, getattr(each, "device", "")) == (name, PHONE) for each in getattr(site.runtime.config, kind))


def _with_url(site: Site, entry: dict[str, Any]) -> dict[str, Any]:
    entry = _checked(entry)
    if "ticket" in entry:
        if not (url := site.camera_urls.get(str(entry.pop("ticket")))):
            raise Refusal(409, "Pruebe la cámara otra vez.", "Try the camera again.")
        entry["url"] = url
    if entry.get("url") and "://" not in str(entry["url"]):
        raise Refusal(422, "Escriba la dirección completa, con ://", "Write the whole address, with its ://")
    return entry


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    """Without the secrets that came back masked."""

    def check(value: Any, depth: int, in_list: bool = False) -> Any:
        if depth > MOST_DEPTH or (value is None and in_list):
            raise Refusal(422, "La configuración no admite eso.", "No setting has that form.")
        if isinstance(value, dict):
            return {key: check(each, depth + 1, in_list) for key, each in value.items() if each != MASK}
        return [check(each, depth + 1, True) for each in value] if isinstance(value, list) else value

    return dict(check(given, 0))
