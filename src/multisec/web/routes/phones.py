"""What sensors send in. The replies never depend on the alarm."""

from typing import Any

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool

from multisec.auth.models import Key, Role
from multisec.config import PHONE, Camera, Input
from multisec.events import Detection
from multisec.sources.phone import PhoneSource
from multisec.web.guard import Caller, Here, Refusal, router
from multisec.web.site import Site

sensor = router("Sensors", Role.SENSOR, most_bytes=1_500_000)
contacts = router("Sensors", Role.SENSOR, Role.OWNER)
ROUTERS = sensor, contacts
UNKNOWN = 404, "Este dispositivo no está en la configuración.", "This device is not in the config."


@sensor.get("/api/phone")
def phone(site: Here, key: Caller) -> dict[str, Any]:
    """What this phone is to send."""
    entry, _ = _phone_of(site, key)
    fps = site.runtime.config.frames_per_second if isinstance(entry, Camera) else 0
    return {"name": entry.name, "fps": fps, "sound": _takes_sound(entry)}


@sensor.post("/api/phone/sound", status_code=204)
async def sound(site: Here, key: Caller, request: Request, rate: int = Query(ge=8000, le=192_000)) -> None:
    """The body is mono 16-bit PCM, low byte first."""
    (entry, source), pcm = _phone_of(site, key), await request.body()
    site.sound_s.spend(key.id, len(pcm) / 2 / rate)
    if _takes_sound(entry):
        source.hear(pcm, rate)


@sensor.post("/api/phone/picture", status_code=204)
async def picture(site: Here, key: Caller, request: Request) -> None:
    """The body is a JPEG."""
    entry, source = _phone_of(site, key)
    site.pictures.spend(key.id, 15 / site.runtime.config.frames_per_second)
    if isinstance(entry, Camera):
        await run_in_threadpool(source.see, await request.body())


@contacts.post("/api/contact", status_code=204)
def contact(site: Here, key: Caller, name: str = "") -> None:
    """That contact has tripped. A sensor's token serves only for the contact whose name it bears."""
    own_name = site.get_sensor_name(key)
    name = name or own_name
    contact = next((contact for contact in site.runtime.config.contacts if contact.name == name), None)
    if not contact or (key.role is Role.SENSOR and name != own_name):
        raise Refusal(*UNKNOWN)
    site.runtime.submit(Detection(source=name, t=0, label=contact.label, score=1))


def _phone_of(site: Site, key: Key) -> tuple[Input, PhoneSource]:
    name = site.get_sensor_name(key)
    entry = next((each for each in site.runtime.config.inputs if (each.name, each.device) == (name, PHONE)), None)
    running = site.runtime.sources.get(name)
    if not (entry and running and isinstance(running.source, PhoneSource)):
        raise Refusal(*UNKNOWN)
    return entry, running.source


def _takes_sound(entry: Input) -> bool:
    return entry.sound if isinstance(entry, Camera) else True
