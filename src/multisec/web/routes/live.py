"""What the cameras see and the microphones hear, for the owner alone."""

from itertools import islice
from typing import Any

from fastapi import Query, Response

from multisec.auth.models import Role
from multisec.config import Camera, Config
from multisec.events import Word
from multisec.runtime.source_worker import DATA_TIMEOUT_S, SourceWorker
from multisec.runtime.status import get_status
from multisec.web.guard import Here, Language, Refusal, router
from multisec.web.pictures import jpeg

owner = router("Live", Role.OWNER)
ROUTERS = (owner,)

THREATS = {"handgun", "knife", "gunshot", "scream", "explosion", Word.DURESS}
HEARD_S, MOST_LABELS, BOX_SCORE = 1.6, 4, 0.4


@owner.get("/api/live")
def live(site: Here, language: Language, threats: bool = False) -> dict[str, Any]:
    """Each sensor's level, labels and boxes. Threats and covert alarms come only when asked for."""
    runtime, now = site.runtime, site.runtime.clock.now()
    config, secret = runtime.config, set() if threats else _threats(runtime.config)
    cameras = {each.name for each in config.inputs if isinstance(each, Camera)}
    recent = filter(site.incidents.is_recent, islice(site.incidents.repository.iterate() if threats else (), 50))
    return {
        "sensors": [
            {"name": name, "camera": name in cameras, **_seen(sensor, now, secret)}
            for name, sensor in runtime.sources.items()
        ],
        "troubles": get_status(runtime, language, threats)["troubles"],
        "covert_reaches_someone": config.covert_reaches_someone,
        "tested": [
            {"label": each.label, "source": each.source, "ago_s": round(now - each.t, 1)}
            for each in runtime.controller.tested_commands.values()
            if threats or not each.hidden
        ],
        "covert": [each.id for each in recent if each.covert and not each.acknowledged_by] if threats else [],
    }


@owner.get("/api/picture", response_class=Response)
def picture(site: Here, name: str, width: int = Query(640, ge=64, le=1920)) -> Response:
    """That camera's latest picture, as a JPEG with nothing drawn on it."""
    sensor = site.runtime.sources.get(name)
    frame = sensor and sensor.buffer.last_frame
    if not frame or site.runtime.clock.now() - frame.t > DATA_TIMEOUT_S:
        raise Refusal(404, "Sin imagen.", "There is no picture.")
    return Response(jpeg(frame.image, width), media_type="image/jpeg")


def _threats(config: Config) -> set[str]:
    covert = (rule for rule in config.rules.values() if rule.is_covert)
    return THREATS | {label for rule in covert for label in rule.labels}


def _seen(sensor: SourceWorker, now: float, secret: set[str]) -> dict[str, Any]:
    found = sorted(
        (e for e in sensor.buffer.get_detections(now - HEARD_S) if e.label not in secret), key=lambda e: e.score
    )
    best = sorted({each.label: round(each.score, 2) for each in found}.items(), key=lambda pair: -pair[1])
    frame = sensor.buffer.last_frame
    size = frame.image.shape[1::-1] * 2 if frame else ()
    return {
        "level_db": None if sensor.level_db is None else round(sensor.level_db),
        "picture_size": sensor.frame_size,
        "labels": [{"label": label, "score": score} for label, score in best[:MOST_LABELS]],
        "boxes": [
            {
                "label": each.label,
                "score": round(each.score, 2),
                "box": [round(at / side, 3) for at, side in zip(each.box, size, strict=True)],
            }
            for each in found
            if each.box and frame and each.t == frame.t and each.score >= BOX_SCORE
        ],
    }
