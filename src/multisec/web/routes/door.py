"""The ways in. Each takes a secret in place of a sign-in."""

import secrets
from typing import Annotated

from fastapi import Request, Response
from pydantic import BaseModel, Field

from multisec import config_edit
from multisec.auth.accounts import MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH
from multisec.auth.models import Role
from multisec.config import PHONE
from multisec.config.identities import DeviceKind
from multisec.web.guard import PERSON_COOKIE, SENSOR_COOKIE, Here, Refusal, address_of, is_same, router, set_cookie
from multisec.web.site import Site

door = router("Signing in")
ROUTERS = (door,)

OWNER = "owner"
KNOWN_COOKIE = "__Host-multisec-known"
STALE = 401, "Este enlace ya se usó o caducó. Pida otro.", "This link has been used, or has expired. Get a new one."
Password = Annotated[str, Field(min_length=MIN_PASSWORD_LENGTH, max_length=MAX_PASSWORD_LENGTH)]


class SignIn(BaseModel):
    password: str = Field(max_length=MAX_PASSWORD_LENGTH)


class Code(BaseModel):
    code: str = Field(max_length=100)


class SetUp(Code):
    password: Password


@door.post("/api/setup", status_code=204)
def set_up(site: Here, given: SetUp, response: Response) -> None:
    """Choose the owner's first password, with the token that the PC shows."""
    with site.redeeming:
        if site.accounts.stored.password or not is_same(given.code, site.setup_token):
            raise Refusal(*STALE)
        site.accounts.set_password(given.password)
    admit_owner(site, response)


@door.post("/api/signin", status_code=204)
def sign_in(site: Here, given: SignIn, request: Request, response: Response) -> None:
    """Sign in as the owner."""
    # A browser that has signed in before is slowed only by its own mistakes, even if a stranger shares its address.
    browser, _, signature = request.cookies.get(KNOWN_COOKIE, "").partition(".")
    check_password(
        site,
        given.password,
        browser if is_same(signature, site.accounts.sign("known", browser)) else address_of(request),
    )
    admit_owner(site, response)


@door.post("/api/pair")
def pair(site: Here, given: Code, response: Response) -> dict[str, str]:
    """Become a sensor or an employee's remote, with a single-use code."""
    with site.redeeming:
        if not (invited := site.invitations.get(given.code)):
            raise Refusal(*STALE)
        site.invitations.spend(given.code)
        if invited.role is Role.SENSOR:
            entry = {"name": invited.name, "device": PHONE, "voice_control": invited.voice_control}
            kind, more = ("cameras", {"sound": invited.microphone}) if invited.camera else ("microphones", {})
            if not any((each.name, each.device) == (invited.name, PHONE) for each in site.runtime.config.inputs):
                site.edit_config(lambda document: config_edit.add(document, kind, entry | more))
        sensor_id = site.runtime.registry.find_id(DeviceKind.SENSOR, invited.name) * (invited.role is Role.SENSOR)
        token = site.accounts.issue_key(invited.name, invited.role, "phone", invited.person_id, sensor_id)
    set_cookie(response, SENSOR_COOKIE if invited.role is Role.SENSOR else PERSON_COOKIE, token)
    return {"role": invited.role}


def check_password(site: Site, password: str, client: str) -> None:
    site.login_backoff.begin_attempt(client)
    if not site.accounts.verify_password(password):
        raise Refusal(401, "Contraseña equivocada.", "Wrong password.")
    site.login_backoff.reset(client)


def admit_owner(site: Site, response: Response) -> None:
    browser = secrets.token_hex(8)
    set_cookie(response, PERSON_COOKIE, site.accounts.issue_key(OWNER, Role.OWNER, "sign-in"))
    set_cookie(response, KNOWN_COOKIE, f"{browser}.{site.accounts.sign('known', browser)}")
