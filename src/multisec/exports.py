"""Packs incidents into ZIP files: one for whoever needs the evidence, and the marked ones for training."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE
from multisec.incidents.models import INTERNAL_FIELDS, EvidenceItem, Incident
from multisec.incidents.repository import RECORD_NAME, IncidentRepository
from multisec.integrations.mqtt.discovery import slug
from multisec.media.clip import make_clip
from multisec.sources.files import read_image, read_sound
from multisec.storage.event_log import LogQuery, format_csv_lines, search_log

CLASSES = ("handgun", "knife", "person")
NOT_ONE_SOUND = (*CLASSES, "holdup", "loud_noise", "door_open", "intrusion", "sabotage", "voice_lockout")
BEFORE_S, AFTER_S = 2.5, 1  # of a sound, around the moment when its rule fired


def write_incident(
    repository: IncidentRepository, data_dir: Path, incident: Incident, shows_threats: bool, file: IO[bytes]
) -> None:
    with ZipFile(file, "w") as archive:
        archive.writestr(f"{incident.id}/{RECORD_NAME}", incident.model_dump_json(indent=1, exclude=INTERNAL_FIELDS))
        for name in (item.file for item in incident.items):
            with suppress(FileNotFoundError):
                archive.write(repository.get_path(incident.id, name), f"{incident.id}/{name}")
        entries = search_log(
            data_dir, LogQuery(since=incident.time - 60, until=incident.time + 900, shows_threats=shows_threats)
        )
        archive.writestr(f"{incident.id}/events.csv", "\ufeff" + "".join(format_csv_lines(entries)))


def write_training_set(repository: IncidentRepository, includes_covert: bool, file: IO[bytes]) -> None:
    """The boxes are the model's own, on pictures that the owner has judged."""
    with ZipFile(file, "w") as archive:
        archive.writestr("handguns/classes.txt", "\n".join(CLASSES))
        for incident in (
            record for record in repository.iterate() if record.verdict and (includes_covert or not record.covert)
        ):
            for item in (each for each in incident.items if each.found):
                with suppress(MultisecError, ValueError):  # a clip may have no sound
                    for name, content in _examples(repository.get_path(incident.id, item.file), item, incident):
                        archive.writestr(name.format(f"{incident.id}-{Path(item.file).stem}"), content)


def _examples(path: Path, item: EvidenceItem, incident: Incident) -> Iterator[tuple[str, bytes | str]]:
    is_real = incident.verdict == "real"
    if item.kind == "plain" and item.label in CLASSES:
        height, width = read_image(path).shape[:2]
        # What was false is the thing that fired. The person who held the phone was there all the same.
        boxes = [
            each for each in item.boxes if each[0] in CLASSES and (is_real or each[0] not in (item.label, "handgun"))
        ]
        lines = (
            f"{CLASSES.index(label)} {(left + right) / 2 / width:.5f} {(top + bottom) / 2 / height:.5f}"
            f" {(right - left) / width:.5f} {(bottom - top) / height:.5f}\n"
            for label, (left, top, right, bottom) in boxes
        )
        yield "handguns/images/{}.jpg", path.read_bytes()
        yield "handguns/labels/{}.txt", "".join(lines)
    elif item.kind in ("clip", "sound") and item.label not in NOT_ONE_SOUND:
        sound = read_sound(path)
        if item.label != "duress":
            start, end = (max(0, round((item.at_s + shift) * SAMPLE_RATE)) for shift in (-BEFORE_S, AFTER_S))
            if len(sound := sound[start:end]):
                yield f"sounds/{slug(item.label) if is_real else 'background'}/{{}}.m4a", make_clip([], sound)
        elif not is_real:
            yield "voice/other/{}.m4a", make_clip([], sound)
