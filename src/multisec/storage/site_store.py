"""Commits a site's state, log rows and outbox in one transaction, and restores them after damage."""

import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from multisec.errors import MultisecError
from multisec.storage.database import FILE_NAME, open_database, open_for_reading, translate_errors
from multisec.storage.event_log import LogRow, append_rows
from multisec.storage.files import DamagedFileError, NewerFormatError, quarantine_file
from multisec.storage.last_good import LastGoodCopy

MAX_PENDING_ROWS = 10_000  # kept in memory while the disk cannot be written
MAX_COPIED_MESSAGES = 200

type Json = dict[str, Any]


@dataclass
class StoredSite:
    state: Json | None = None
    wall_time: float = 0
    """When `state` was saved."""
    messages: dict[str, Json] = field(default_factory=dict)
    """By key."""
    is_damaged: bool = False

    @property
    def sequence(self) -> int:
        return int((self.state or {}).get("sequence", 0))


class SiteStore:
    """A failed write never raises. What it held is written by the next commit that succeeds."""

    def __init__(self, data_directory: Path) -> None:
        self.is_writable = True
        self.was_rebuilt = False
        """A commit found the database damaged and started a new one. The caller reports and resets this."""
        self._path, self._last_good = data_directory / FILE_NAME, LastGoodCopy(data_directory, "state")
        self._connection: sqlite3.Connection | None = None
        self._pending_rows: deque[LogRow] = deque(maxlen=MAX_PENDING_ROWS)
        self._sequence, self._is_damaged, self._is_outbox_current = 0, False, False

    def load(self, validate: Callable[[StoredSite], object]) -> StoredSite:
        """Return the newer of the database and the last good copy. `validate` raises `ValueError` for bad content."""
        stored, copy, is_readable = StoredSite(), self._read_copy(validate), True
        try:
            if self._path.exists():
                validate(candidate := self._read_database())
                stored = candidate
        except DamagedFileError, ValueError:
            stored.is_damaged = self._is_damaged = True
        except NewerFormatError:
            raise
        except MultisecError:
            stored.is_damaged, is_readable = not copy, False
        if copy and (not stored.state or copy.sequence > stored.sequence):
            # The database, or its write-ahead log, has lost commits. A database that cannot be opened for writing is
            # read without that log, so there it is expected to lag.
            copy.is_damaged = stored.is_damaged or (is_readable and self._can_open_for_writing())
            if len(copy.messages) == MAX_COPIED_MESSAGES:
                copy.messages = stored.messages | copy.messages
            stored = copy
        self._sequence = stored.sequence
        return stored

    def commit(
        self,
        state: Json,
        wall_time: float,
        rows: Iterable[LogRow],
        changed_messages: Mapping[str, Json | None],
        get_all_messages: Callable[[], Mapping[str, Json]],
    ) -> None:
        """`changed_messages` has None for each removed key."""
        self._sequence += 1
        self._pending_rows.extend(rows)
        state_json = json.dumps(state | {"sequence": self._sequence})
        for _ in range(2):
            try:
                self._write(state_json, wall_time, changed_messages if self._is_outbox_current else get_all_messages())
            except MultisecError as error:
                self.close()
                self.is_writable = self._is_outbox_current = False
                if isinstance(error, DamagedFileError):
                    self.discard_database()
                    continue
            else:
                self._pending_rows.clear()
                self.is_writable = self._is_outbox_current = True
            return

    def write_copy(self, state: Json, wall_time: float, urgent_messages: Mapping[str, Json]) -> None:
        """Call after `commit`, with the most urgent `MAX_COPIED_MESSAGES`."""
        content = {"state": state | {"sequence": self._sequence}, "wall_time": wall_time, "messages": urgent_messages}
        with suppress(MultisecError):  # the database holds the same, or `is_writable` is False already
            self._last_good.write(json.dumps(content).encode())

    def has_damaged_pages(self) -> bool:
        """Any thread may call it."""
        try:
            with closing(open_for_reading(self._path)) as connection, translate_errors(self._path):
                return bool(connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
        except MultisecError as error:
            return isinstance(error, DamagedFileError)

    def discard_database(self) -> None:
        """The next commit quarantines it, and starts a new one."""
        self.close()
        self._is_damaged, self.was_rebuilt, self._is_outbox_current = True, True, False

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _write(self, state_json: str, wall_time: float, messages: Mapping[str, Json | None]) -> None:
        if self._is_damaged:
            quarantine_file(self._path)
            self._is_damaged = False
        if self._connection and not self._path.exists():
            raise DamagedFileError(self._path)
        connection = self._connection = self._connection or open_database(self._path)
        with translate_errors(self._path), connection:
            connection.execute("BEGIN")
            connection.execute("REPLACE INTO state VALUES (1, ?, ?)", (wall_time, state_json))
            append_rows(connection, self._pending_rows)
            if not self._is_outbox_current:
                connection.execute("DELETE FROM outbox")
            for key, message in messages.items():
                if message is None:
                    connection.execute("DELETE FROM outbox WHERE key = ?", [key])
                else:
                    upsert = "INSERT INTO outbox VALUES (?, ?) ON CONFLICT DO UPDATE SET message = excluded.message"
                    connection.execute(upsert, (key, json.dumps(message)))

    def _read_database(self) -> StoredSite:
        with closing(open_for_reading(self._path)) as connection, translate_errors(self._path):
            connection.execute("SELECT max(id) FROM events").fetchone()
            state_row = connection.execute("SELECT snapshot, time FROM state").fetchone()
            rows = connection.execute("SELECT key, message FROM outbox ORDER BY rowid").fetchall()
        messages = {key: json.loads(message) for key, message in rows}
        return StoredSite(json.loads(state_row[0]), state_row[1], messages) if state_row else StoredSite()

    def _read_copy(self, validate: Callable[[StoredSite], object]) -> StoredSite | None:
        with suppress(ValueError):
            if content := self._last_good.read():
                copy = json.loads(content)
                validate(stored := StoredSite(copy["state"], copy["wall_time"], copy["messages"]))
                return stored
        return None

    def _can_open_for_writing(self) -> bool:
        with suppress(MultisecError):
            self._connection = open_database(self._path)
        return self._connection is not None
