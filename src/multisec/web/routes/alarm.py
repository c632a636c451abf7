"""The state, and the commands that change it."""

import math
from typing import Any, Literal

from pydantic import BaseModel, Field

from multisec.auth.models import Role
from multisec.config import Name
from multisec.events import State
from multisec.runtime.status import get_status
from multisec.web.guard import Caller, Here, Language, Refusal, router

staff = router("Alarm", Role.OWNER, Role.STAFF)
anyone = router("Alarm", *Role)
owner = router("Alarm", Role.OWNER)
pc = router("Alarm", for_pc=True)
ROUTERS = staff, anyone, owner, pc


class Pin(BaseModel):
    pin: str = Field(max_length=20)


class Bypass(BaseModel):
    name: Name
    on: bool


class Switch(BaseModel):
    on: bool


@staff.get("/api/state")
def state(site: Here, language: Language) -> dict[str, Any]:
    """The state, its countdown and each sensor's health. It never shows a covert alarm."""
    status, config = get_status(site.runtime, language), site.runtime.config
    return {
        "shop": config.name,
        "state": status["state"],
        "remaining_s": None if status["remaining_s"] is None else math.ceil(status["remaining_s"]),
        "testing_s": math.ceil(status["testing_s"]),
        "bypassed": status["bypassed"],
        "sensors": [{field: sensor[field] for field in ("name", "health", "detail")} for sensor in status["sensors"]],
        "contacts": status["contacts"],
    }


@staff.post("/api/arm")
def arm(site: Here, key: Caller, language: Language) -> dict[str, Any]:
    """Begin the exit delay."""
    site.runtime.submit_command("arm", key.name)
    return state(site, language)


@staff.post("/api/disarm")
def disarm(site: Here, key: Caller, given: Pin, language: Language) -> dict[str, Any]:
    """A duress PIN gets the same reply as any other."""
    assert site.runtime.keypad
    if not site.runtime.keypad.enter_pin_in_constant_time(given.pin, key.name, key.id):
        raise Refusal(403, "PIN equivocado.", "Wrong PIN.")
    return state(site, language)


@anyone.post("/api/panic", status_code=204)
def panic(site: Here, key: Caller) -> None:
    """Raise the covert duress alarm."""
    site.runtime.submit_command("duress", key.name, source_id=key.sensor_id, detail="panic button")


@owner.post("/api/bypass", status_code=204)
def bypass(site: Here, key: Caller, given: Bypass) -> None:
    """Ignore a faulty sensor, but for duress, until the next disarm."""
    if given.name not in [each.name for each in site.runtime.config.zones]:
        raise Refusal(404, "No hay un sensor con ese nombre.", "There is no sensor of that name.")
    site.runtime.submit_command("bypass" if given.on else "unbypass", key.name, detail=given.name)


@owner.post("/api/test", status_code=204)
def test_mode(site: Here, key: Caller, given: Switch) -> None:
    """For five minutes, nothing that is seen or heard alerts anyone."""
    if given.on and site.runtime.controller.view.state is not State.DISARMED:
        raise Refusal(409, "Desactive la alarma primero.", "Disarm first.")
    site.runtime.submit_command("test" if given.on else "end_test", key.name)


@pc.post("/api/pc/{request}")
def from_the_pc(site: Here, request: Literal["arm", "disarm", "status"]) -> dict[str, Any]:
    if request != "status":
        site.runtime.submit_command(request, "command line")
    return get_status(site.runtime) | {"panel": site.link}
