"""The log and its incidents."""

from collections.abc import Callable, Iterable
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Annotated, Any, Literal

from fastapi import Depends, Query
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel

from multisec.auth.models import Role
from multisec.exports import write_incident, write_training_set
from multisec.incidents.models import Incident
from multisec.storage.event_log import LogEntry, LogQuery, format_csv_lines, search_log
from multisec.web.guard import Caller, Here, Language, Refusal, router
from multisec.web.site import Site

owner = router("Log", Role.OWNER)
ROUTERS = (owner,)
Id = Annotated[int | None, Query(ge=0, lt=2**63)]


class Filter(BaseModel):
    since: float | None = None
    until: float | None = None
    kind: str = ""
    source: str = ""
    threats: bool = False

    def entries(self, site: Site, last: int | None = None, before: int | None = None) -> Iterable[LogEntry]:
        allowed_values = {"kind": [self.kind] * bool(self.kind), "source": [self.source] * bool(self.source)}
        query = LogQuery(
            since=self.since,
            until=self.until,
            before_id=before,
            last_count=last,
            allowed_values=allowed_values,
            shows_threats=self.threats,
        )
        return search_log(site.data.path, query)


class Marks(BaseModel):
    verdict: Literal["real", "false"] | None = None
    keep: bool = False


Filtered = Annotated[Filter, Depends()]


@owner.get("/api/events")
def events(
    site: Here, wanted: Filtered, language: Language, before: Id = None, last: int = Query(50, ge=1, le=1000)
) -> list[dict[str, Any]]:
    """Newest first. Times are Unix seconds, `before` is an event's id, and `threats` adds the hidden ones."""
    return [entry.to_dict(language) for entry in wanted.entries(site, last, before)][::-1]


@owner.get("/api/events.csv")
def events_csv(site: Here, wanted: Filtered) -> StreamingResponse:
    """The same, oldest first, for a spreadsheet."""
    lines = chain(["\ufeff"], format_csv_lines(wanted.entries(site)))  # Excel needs the mark to read ñ
    return _download(iter(lambda: "".join(islice(lines, 2000)).encode(), b""), "events.csv", "text/csv")


@owner.get("/api/incidents")
def incidents(site: Here, threats: bool = False, before: str = "") -> list[dict[str, Any]]:
    """The newest 30, before that id. `threats` adds the covert ones."""
    return [
        item.to_reply()
        for item in islice(
            (item for item in site.incidents.repository.iterate(before) if threats or not item.covert), 30
        )
    ]


@owner.get("/api/incidents/{incident}")
def incident_record(site: Here, incident: str) -> dict[str, Any]:
    """Its record, which lists its files."""
    record = _record(site, incident)
    return record.to_reply() | {"to_confirm": site.incidents.awaits_confirmation(record)}


@owner.patch("/api/incidents/{incident}", status_code=204)
def mark(site: Here, key: Caller, incident: str, marks: Marks) -> None:
    """Mark it real or false, or to be kept for good. A false one's messages are no longer repeated."""
    record = _record(site, incident)
    if marks.verdict == "false" and record.verdict != "false":
        site.runtime.submit_command("dismiss", key.name, incident=record.id, hidden=record.covert)

    def apply_marks() -> None:
        with site.incidents.repository.edit(record.id) as draft:
            for field in marks.model_fields_set:
                setattr(draft, field, getattr(marks, field))

    site.runtime.controller.call(apply_marks, has_state_changed=True)


@owner.post("/api/incidents/{incident}/{action}", status_code=204)
def respond(
    site: Here, key: Caller, incident: str, action: Literal["acknowledge", "confirm"], through: str = ""
) -> None:
    """Either stops the repeats of its alarms, up to the alarm `through` if given. `confirm` also tells the station."""
    record = _record(site, incident)
    alarm_ids = [alarm.id for alarm in record.alarms]
    covered_ids = alarm_ids[: alarm_ids.index(through) + 1] if through in alarm_ids else []
    respond_to_incident(site, record, action, key.name, tuple(covered_ids))


@owner.get("/api/incidents/{incident}/files/{file}")
def incident_file(site: Here, incident: str, file: str) -> FileResponse:
    """A picture, a clip or a sound."""
    path = site.incidents.repository.get_path(incident, file)
    if file not in [each.file for each in _record(site, incident).items] or not path.is_file():
        raise Refusal(404, "No existe ese archivo.", "There is no such file.")
    return FileResponse(path, media_type={".jpg": "image/jpeg", ".m4a": "audio/mp4"}.get(path.suffix, "video/mp4"))


@owner.get("/api/incidents/{incident}/export")
def export(site: Here, incident: str, threats: bool = False) -> StreamingResponse:
    """A ZIP of its record, files and events. Hidden events come with a covert incident, or with `threats`."""
    record = _record(site, incident)
    return _zip(
        site,
        f"{record.id}.zip",
        lambda file: write_incident(site.incidents.repository, site.data.path, record, threats or record.covert, file),
    )


@owner.get("/api/training.zip")
def training_set(site: Here, threats: bool = False) -> StreamingResponse:
    """The incidents marked real or false, laid out for `multisec train`. `threats` adds the covert ones."""
    return _zip(site, "training.zip", lambda file: write_training_set(site.incidents.repository, threats, file))


def respond_to_incident(site: Site, record: Incident, action: str, name: str, alarm_ids: tuple[str, ...]) -> Incident:
    if action == "confirm" and not site.incidents.is_recent(record):
        raise Refusal(409, "Es demasiado antiguo para avisar a la central.", "It is too old to tell the station.")
    if not record.acknowledged_by or (action == "confirm" and not record.confirmed_by):
        is_hidden = record.covert or action == "confirm"
        site.runtime.submit_command(action, name, incident=record.id, alarm_ids=alarm_ids, hidden=is_hidden)
    return _record(site, record.id)


def _record(site: Site, incident: str) -> Incident:
    if record := site.incidents.repository.get(incident):
        return record
    raise Refusal(404, "Ese incidente ya no existe.", "There is no such incident.")


def _zip(site: Site, name: str, write: Callable[[IO[bytes]], None]) -> StreamingResponse:
    def pieces() -> Iterable[bytes]:
        with TemporaryFile(dir=site.data.path) as file:
            write(file)
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    return _download(pieces(), name, "application/zip")


def _download(pieces: Iterable[bytes], name: str, kind: str) -> StreamingResponse:
    return StreamingResponse(pieces, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})
