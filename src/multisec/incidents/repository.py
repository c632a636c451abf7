"""Keeps each incident in a directory of its own, which is readable without a database."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock, RLock

from pydantic import ValidationError

from multisec.config import Evidence
from multisec.errors import MultisecError
from multisec.i18n.faults import Fault, FaultCode
from multisec.incidents.models import ID_PATTERN, EvidenceItem, Incident
from multisec.runtime.clock import Clock
from multisec.storage.files import write_atomically

RECORD_NAME = "incident.json"
PRUNE_FREE_BYTES = 200_000_000  # below this, old incidents are deleted
MIN_FREE_BYTES = 100_000_000  # reserved for the log and the outbox
MAX_UNSAVED_COUNT = 50
DAY_S = 86400


class IncidentRepository:
    """An edit changes memory only, so that it cannot block or fail. `flush` writes it.

    Until then the record is one of `get_unsaved`, which the site commits with its state.
    """

    def __init__(self, directory: Path, clock: Clock, unsaved: Iterable[Incident] = ()) -> None:
        self._directory, self._clock = directory, clock
        self._lock, self._write_lock = RLock(), Lock()
        self._unsaved: dict[str, Incident] = {}
        for incident in unsaved:
            if not (saved := self.get(incident.id)) or saved.revision < incident.revision:
                self._unsaved[incident.id] = incident

    def get_path(self, incident_id: str, file: str = RECORD_NAME) -> Path:
        return self._directory / incident_id / file

    def get(self, incident_id: str) -> Incident | None:
        """Do not modify the result; use `edit`."""
        if incident := self._unsaved.get(incident_id):
            return incident
        with suppress(OSError, ValidationError):
            if re.fullmatch(ID_PATTERN, incident_id):
                return Incident.model_validate_json(self.get_path(incident_id).read_bytes())
        return None

    def iterate(self, before_id: str = "") -> Iterator[Incident]:
        """Newest first."""
        ids = {*self._unsaved.copy(), *(path.name for path in self._directory.glob("*"))}
        return filter(None, (self.get(name) for name in sorted(ids, reverse=True) if not before_id or name < before_id))

    def get_age_s(self, incident: Incident) -> float:
        """The lesser of the two clocks' answers, so that a corrected wall clock ages nothing."""
        return min(self._clock.now() - incident.site_time, self._clock.get_wall_time() - incident.time)

    def get_unsaved(self) -> list[Incident]:
        return list(self._unsaved.copy().values())

    @contextmanager
    def edit(self, incident_id: str) -> Iterator[Incident]:
        """Create the incident if it does not exist."""
        with self._lock:
            current = self.get(incident_id)
            new = Incident(id=incident_id, time=self._clock.get_wall_time(), site_time=self._clock.now())
            yield (draft := current.model_copy(deep=True) if current else new)
            if draft != current:
                draft.revision += 1
                self._unsaved[incident_id] = draft
                if len(self._unsaved) > MAX_UNSAVED_COUNT:
                    del self._unsaved[min(self._unsaved.values(), key=lambda item: (item.covert, item.site_time)).id]

    def flush(self) -> None:
        """A record that cannot be written stays unsaved. The site reports the disk's fault."""
        with self._write_lock, suppress(MultisecError):
            for incident in self.get_unsaved():
                write_atomically(self.get_path(incident.id), incident.model_dump_json(indent=1).encode())
                with self._lock:
                    if self._unsaved.get(incident.id) is incident:
                        del self._unsaved[incident.id]

    def add_item(self, incident_id: str, item: EvidenceItem, content: bytes) -> None:
        if shutil.disk_usage(self._directory.parent).free < MIN_FREE_BYTES:
            raise MultisecError(Fault(FaultCode.DISK_FULL))
        write_atomically(self.get_path(incident_id, item.file), content)
        with self.edit(incident_id) as incident:
            incident.items.append(item)

    def prune(self, limits: Evidence) -> None:
        """Delete the oldest first. One that is marked to keep, or whose record is unreadable, stays and is not counted.

        A full disk removes only those over a day old, so that another program filling it erases no new evidence.
        """
        incidents = sorted((item for item in self.iterate() if not item.keep), key=self.get_age_s, reverse=True)
        sizes = [sum(file.stat().st_size for file in self.get_path(item.id).parent.glob("[!.]*")) for item in incidents]
        total_bytes = sum(sizes)
        for incident, size in zip(incidents, sizes, strict=True):
            age_s = self.get_age_s(incident)
            is_disk_full = age_s > DAY_S and shutil.disk_usage(self._directory.parent).free < PRUNE_FREE_BYTES
            is_over_size = total_bytes > limits.most_mb * 1e6 and incident is not incidents[-1]
            if age_s > limits.keep_days * DAY_S or is_disk_full or is_over_size:
                self._delete(incident.id)
                total_bytes -= size

    def _delete(self, incident_id: str) -> None:
        with self._write_lock:
            with self._lock:
                if not (incident := self.get(incident_id)) or incident.keep:
                    return
                self._unsaved.pop(incident_id, None)
                self.get_path(incident_id).unlink(missing_ok=True)
            shutil.rmtree(self.get_path(incident_id).parent, ignore_errors=True)
