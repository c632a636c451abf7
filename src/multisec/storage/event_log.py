"""The rows of the log: making them from events, searching them and exporting them."""

import csv
import json
import sqlite3
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from multisec.errors import MultisecError
from multisec.events import Detection, Event, Notice, Siren
from multisec.i18n.catalog import translate
from multisec.i18n.faults import Fault, FaultCode, as_fault
from multisec.storage.database import FILE_NAME, open_for_reading, translate_errors

MAX_ROW_COUNT = 5_000_000  # years of events. The limit is a count, so that a wrong clock cannot empty the log.
EXPORTED_COLUMNS = "id", "time", "kind", "label", "source", "score", "hidden", "detail", "incident"
SIREN_REQUEST = "siren_request"

type LogRow = tuple[float, str, str, str, float | None, bool, str, str, str]


class LogEntry(NamedTuple):
    id: int
    time: float
    """Unix seconds."""
    kind: str
    label: str
    source: str
    score: float | None
    hidden: bool
    detail: str
    """In English."""
    incident: str
    fault: str = ""
    """The JSON array of the code and parameters of `detail`, if it is a fault."""

    def to_dict(self, language: str = "en") -> dict[str, Any]:
        fault = Fault(*json.loads(self.fault)) if self.fault else as_fault(self.detail)
        detail = fault.render(language) if fault and fault.code in FaultCode else self.detail
        if self.kind in ("alarm", "notice"):  # the detail may be the name of a response or a label
            detail = translate(detail, language)
        return dict(zip(EXPORTED_COLUMNS, self, strict=False)) | {"detail": detail}

    def to_export(self) -> dict[str, Any]:
        local_time = datetime.fromtimestamp(self.time).astimezone().isoformat(" ", "seconds")
        values = dict(zip(EXPORTED_COLUMNS, self, strict=False))
        return values | {"time": local_time, "score": self.score and round(self.score, 3)}


@dataclass(frozen=True, kw_only=True)
class LogQuery:
    since: float | None = None
    until: float | None = None
    before_id: int | None = None
    last_count: int | None = None
    allowed_values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By column: `kind`, `label` or `source`. An empty list allows all."""
    shows_threats: bool = True
    """If False, the result is the log as it would be without covert alarms, down to the ids."""


def create_row(event: Event, wall_time: float) -> LogRow | None:
    """Return None for a detection that no rule asks to log."""
    if isinstance(event, Detection) and not event.logged:
        return None
    detail, fault = event.detail, event.fault
    if isinstance(event, Notice) and event.lasted_s:
        detail = f"{event.lasted_s:.0f} s"
    elif isinstance(event, Notice) and event.suppressed:
        detail = ", ".join(f"{item.label} at {item.source}: {item.repeat_count}" for item in event.suppressed)
    is_hidden = event.hidden or (isinstance(event, Siren) and event.follows_hold)
    fault_json = json.dumps([fault.code, fault.parameters]) if fault else ""
    return wall_time, event.kind, event.label, event.source, event.score, is_hidden, detail, event.incident, fault_json


def append_rows(connection: sqlite3.Connection, rows: Iterable[LogRow]) -> None:
    connection.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    connection.execute("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", [MAX_ROW_COUNT])


def search_log(data_directory: Path, query: LogQuery) -> Iterator[LogEntry]:
    """Return the matching entries, oldest first."""
    path = data_directory / FILE_NAME
    if not path.is_file():
        raise MultisecError(f"There is no log in {data_directory}. Start `multisec run` first, or give its --data-dir.")
    connection = open_for_reading(path)

    def iterate_entries() -> Iterator[LogEntry]:
        with translate_errors(path), closing(connection):
            connection.execute("BEGIN")  # one snapshot for both queries
            hidden_rows = (
                () if query.shows_threats else connection.execute("SELECT id FROM events WHERE hidden ORDER BY id")
            )
            hidden_ids = [row[0] for row in hidden_rows]
            for entry in map(LogEntry._make, connection.execute(*_build_sql(connection, query, hidden_ids))):
                # A gap in the ids would reveal a hidden row.
                yield entry._replace(id=entry.id - bisect_left(hidden_ids, entry.id), hidden=bool(entry.hidden))

    return iterate_entries()


def format_csv_lines(entries: Iterable[LogEntry]) -> Iterator[str]:
    """Yield the header, and then one line for each entry."""

    def format_line(cells: Iterable[Any]) -> str:
        # A spreadsheet would run a camera named =SUM(...) as a formula.
        escaped = (f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell for cell in cells)
        csv.writer(text := StringIO(), lineterminator="\n").writerow(escaped)
        return text.getvalue()

    yield format_line(EXPORTED_COLUMNS)
    yield from (format_line(entry.to_export().values()) for entry in entries)


def _build_sql(connection: sqlite3.Connection, query: LogQuery, hidden_ids: list[int]) -> tuple[str, list[object]]:
    kind = "kind" if query.shows_threats else f"iif(kind = '{SIREN_REQUEST}', 'siren', kind)"
    conditions: dict[str, Sequence[object]] = {
        f"kind != '{SIREN_REQUEST}'" if query.shows_threats else "NOT hidden": []
    }
    for column, expression in (("kind", kind), ("label", "label"), ("source", "source")):
        if values := query.allowed_values.get(column):
            values = _add_former_names(connection, values) if column == "source" else values
            conditions[f"{expression} IN ({', '.join('?' * len(values))})"] = values
    before_id = query.before_id
    for hidden_id in hidden_ids:  # from a visible row's ordinal to its stored id
        if before_id is not None and hidden_id <= before_id < 2**63 - 1:
            before_id += 1
    # For the newest few, scanning back by id is faster than sorting the matches of the time index.
    time = "time" if query.last_count is None else "+time"
    limits = (f"{time} >= ?", query.since), (f"{time} < ?", query.until), ("id < ?", before_id)
    conditions |= {condition: [limit] for condition, limit in limits if limit is not None}
    columns = f"id, time, {kind}, label, source, score, hidden, detail, incident, fault"
    sql = f"SELECT {columns} FROM events WHERE {' AND '.join(conditions)}"
    parameters = [value for values in conditions.values() for value in values]
    if query.last_count is not None:
        sql, parameters = f"SELECT * FROM ({sql} ORDER BY id DESC LIMIT ?)", [*parameters, query.last_count]
    return f"{sql} ORDER BY id", parameters


def _add_former_names(connection: sqlite3.Connection, names: Sequence[str]) -> Sequence[str]:
    """A row keeps the name that its source had at the time."""
    with suppress(sqlite3.OperationalError):  # the state is no valid JSON
        devices = connection.execute("SELECT value FROM state, json_each(snapshot, '$.devices')")
        identities = (json.loads(row[0]) for row in devices)
        return [*names, *(name for item in identities if item["name"] in names for name in item["former_names"])]
    return names
