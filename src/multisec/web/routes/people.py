"""PINs, phones, tokens and the password."""

from typing import Annotated, Any, Literal

import segno
from fastapi import Request, Response
from pydantic import BaseModel, Field

from multisec import config_edit
from multisec.auth.accounts import PinConflictError
from multisec.auth.models import Key, Role
from multisec.config import PHONE, Camera, Name
from multisec.config.identities import DeviceKind
from multisec.web.guard import PERSON_COOKIE, Caller, Here, Refusal, router, set_cookie
from multisec.web.routes.door import Password, SignIn, admit_owner, check_password
from multisec.web.site import Invitation, Site

owner = router("People", Role.OWNER)
staff = router("People", Role.OWNER, Role.STAFF)
ROUTERS = owner, staff
NAME_TAKEN = 409, "Ese nombre ya está en uso.", "That name is taken."
MOST = 100  # people, and keys


class Pins(BaseModel):
    name: Name
    pin: Annotated[str, Field(pattern="^[0-9]{4,8}$")]
    duress_pin: Annotated[str, Field(pattern="^([0-9]{4,8})?$")] = ""


class PersonChanges(BaseModel):
    name: Name | None = None
    pin: Annotated[str, Field(pattern="^([0-9]{4,8})?$")] = ""
    duress_pin: Annotated[str | None, Field(pattern="^([0-9]{4,8})?$")] = ""


class Named(BaseModel):
    name: Name


class Invite(Named):
    role: Literal[Role.STAFF, Role.SENSOR]
    camera: bool = False
    microphone: bool = True
    voice_control: bool = False
    person: str = Field("", description="Whose phone it is, if not the person called `name`.")


class NewToken(Named):
    role: Role


class NewPassword(SignIn):
    new: Password


@staff.get("/api/me")
def me(key: Caller) -> dict[str, str]:
    """Who is signed in."""
    return {"name": key.name, "role": key.role}


@staff.post("/api/signout", status_code=204)
def sign_out(site: Here, key: Caller, response: Response) -> None:
    """End the sign-in, or the token, that asks."""
    _drop(site, key)
    set_cookie(response, PERSON_COOKIE, "")


@owner.post("/api/password", status_code=204)
def change_password(site: Here, key: Caller, given: NewPassword, response: Response) -> None:
    """It signs the owner out everywhere else."""
    check_password(site, given.password, key.id)
    site.accounts.set_password(given.new)
    admit_owner(site, response)


@owner.get("/api/people")
def people(site: Here) -> list[dict[str, Any]]:
    """Who has a PIN."""
    return [{"name": name, "id": person.id} for name, person in site.accounts.stored.people.items()]


@owner.post("/api/people", status_code=204)
def add_person(site: Here, request_body: Pins) -> None:
    """Add someone under a new name, with a PIN and perhaps a duress PIN, each of 4 to 8 digits."""
    if site.accounts.stored.find_person_name(request_body.name):
        raise Refusal(*NAME_TAKEN)
    set_pins(site, request_body)


@owner.put("/api/people", status_code=204)
def set_pins(site: Here, request_body: Pins) -> None:
    """Add someone, or change their PINs. An empty `duress_pin` keeps the one that they have."""
    if not (name := site.accounts.stored.find_person_name(request_body.name)):
        _check_room(len(site.accounts.stored.people))
    _save_person(site, name or request_body.name.strip(), "", request_body.pin, request_body.duress_pin)


@owner.patch("/api/people", status_code=204)
def update_person(site: Here, name: str, changes: PersonChanges) -> None:
    """Rename someone, or change a PIN. An empty value keeps it, and a `duress_pin` of `null` removes it."""
    if name not in site.accounts.stored.people:
        raise Refusal(404, "No hay una persona con ese nombre.", "There is no person of that name.")
    new_name = (changes.name or "").strip()
    if new_name and site.accounts.stored.find_person_name(new_name) not in (None, name):
        raise Refusal(*NAME_TAKEN)
    _save_person(site, name, new_name, changes.pin, changes.duress_pin)


@owner.delete("/api/people", status_code=204)
def remove_person(site: Here, name: str) -> None:
    """Their PINs, phones, tokens and unused invitations stop working."""
    with site.redeeming:
        if person := site.accounts.stored.people.get(name):
            site.invitations.revoke_matching(lambda invitation: invitation.person_id == person.id)
            site.accounts.remove_person(name)


@owner.get("/api/keys")
def keys(site: Here) -> list[dict[str, Any]]:
    """The phones, tokens and sign-ins."""
    return [each.model_dump(exclude={"digest"}) for each in site.accounts.stored.keys]


@owner.post("/api/invitations")
def invite(site: Here, given: Invite, request: Request) -> dict[str, str]:
    """A link that pairs one phone, within ten minutes, and its QR code."""
    _check_room(len(site.accounts.stored.keys))
    if given.role is Role.SENSOR:
        if not (given.camera or given.microphone):
            raise Refusal(422, "Elija la cámara, el micrófono o ambos.", "Choose the camera, the microphone or both.")
        if any(each.name == given.name and getattr(each, "device", "") != PHONE for each in site.runtime.config.zones):
            raise Refusal(*NAME_TAKEN)
    stored = site.accounts.stored
    person_name = stored.find_person_name(given.person or given.name) if given.role is Role.STAFF else None
    if given.person and not person_name:
        raise Refusal(404, "No hay una persona con ese nombre.", "There is no person of that name.")
    person_id = stored.people[person_name].id if person_name else ""
    code = site.invitations.issue(Invitation(**given.model_dump(exclude={"person"}), person_id=person_id))
    is_on_the_pc = request.url.hostname in ("localhost", "127.0.0.1", "::1")
    link = f"{site.origin if is_on_the_pc else f'https://{request.url.netloc}'}/pair#{code}"
    return {"link": link, "qr": segno.make(link).svg_data_uri(light="#fff", omitsize=True)}


@owner.post("/api/tokens")
def new_token(site: Here, given: NewToken) -> dict[str, str]:
    """For a program. It is shown only now."""
    _check_room(len(site.accounts.stored.keys))
    sensor_id = site.runtime.registry.find_id(DeviceKind.SENSOR, given.name) * (given.role is Role.SENSOR)
    return {"token": site.accounts.issue_key(given.name, given.role, "token", sensor_id=sensor_id)}


@owner.patch("/api/keys/{key_id}", status_code=204)
def rename_key(site: Here, key_id: str, given: Named) -> None:
    """A sensor phone is renamed in the config too."""
    if kind := _listed_under(site, key := _key(site, key_id)):
        site.edit_config(lambda document: config_edit.update(document, kind, key.name, {"name": given.name}))
        return
    with site.accounts.edit() as stored:
        for renamed in (other for other in stored.keys if other.id == key.id):
            renamed.name, renamed.sensor_id = given.name, ""  # a sensor's token serves the contact that it is named for
        stored.link_keys_to_sensors(site.runtime.registry)


@owner.delete("/api/keys/{key_id}", status_code=204)
def revoke(site: Here, key_id: str) -> None:
    """A sensor phone leaves the config too."""
    _drop(site, key := _key(site, key_id))
    is_last = not any((each.role, each.name) == (key.role, key.name) for each in site.accounts.stored.keys)
    if is_last and (kind := _listed_under(site, key)):
        site.edit_config(lambda document: config_edit.update(document, kind, key.name, None))


def _save_person(site: Site, name: str, new_name: str, pin: str, duress_pin: str | None) -> None:
    try:
        site.accounts.save_person(name, new_name, pin, duress_pin)
    except PinConflictError:
        raise Refusal(
            409, "Cada PIN debe ser distinto de todos los demás.", "Each PIN must differ from all the others."
        ) from None


def _key(site: Site, key_id: str) -> Key:
    if key := next((each for each in site.accounts.stored.keys if each.id == key_id), None):
        return key
    raise Refusal(404, "Ya no existe.", "There is no such key.")


def _drop(site: Site, key: Key) -> None:
    with site.accounts.edit(must_persist=key.kind != "sign-in") as stored:
        stored.keys = [each for each in stored.keys if each.id != key.id]


def _listed_under(site: Site, key: Key) -> str:
    for entry in site.runtime.config.inputs:
        if (key.role, key.name, PHONE) == (Role.SENSOR, entry.name, entry.device):
            return "cameras" if isinstance(entry, Camera) else "microphones"
    return ""


def _check_room(count: int) -> None:
    if count >= MOST:
        raise Refusal(409, f"El límite es {MOST}. Quite alguno.", f"The limit is {MOST}. Remove one.")
