"""The SQLite file that holds the log, the state and the outbox."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from multisec.errors import MultisecError
from multisec.storage.files import DamagedFileError, NewerFormatError

FILE_NAME = "events.sqlite3"
# Each script produces the next format, whose number is kept in `user_version`.
MIGRATIONS = (
    """
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, label TEXT NOT NULL, source TEXT NOT NULL,
        score REAL, hidden INTEGER NOT NULL, detail TEXT NOT NULL
    );
    CREATE INDEX events_by_time ON events (time);
    CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), time REAL NOT NULL, snapshot TEXT NOT NULL)
    """,
    "ALTER TABLE events ADD incident TEXT NOT NULL DEFAULT ''",
    """
    ALTER TABLE events ADD fault TEXT NOT NULL DEFAULT '';
    CREATE INDEX hidden_events ON events (id) WHERE hidden;
    CREATE TABLE outbox (key TEXT PRIMARY KEY, message TEXT NOT NULL)
    """,
)


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedFileError(path) from None
        raise MultisecError(f"{path} cannot be used: {error}. Check the disk's free space.") from None
    except OSError as error:
        raise MultisecError(f"{path} cannot be used: {error.strerror}.") from None


def open_database(path: Path) -> sqlite3.Connection:
    """Open for writing, creating or migrating the file. A commit survives a power cut."""
    with translate_errors(path):
        if not path.exists():
            # Created under another name, so that a file without tables always means damage.
            (temporary_path := path.with_name(f".{path.name}.new")).unlink(missing_ok=True)
            with closing(_connect(temporary_path)) as connection:
                _migrate(connection, 0)
            for suffix in ("-wal", "-shm"):
                path.with_name(path.name + suffix).unlink(missing_ok=True)
            temporary_path.replace(path)
        with _closing_on_error(_connect(path)) as connection:
            _migrate(connection, _read_version(connection, path))
            connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            return connection


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Open an existing file in the current format, even on a disk that is full or read-only."""
    try:
        return open_database(path)
    except DamagedFileError, NewerFormatError:
        raise
    except MultisecError:
        with translate_errors(path), _closing_on_error(_connect(path, "?immutable=1")) as connection:
            if (version := _read_version(connection, path)) == len(MIGRATIONS):
                return connection
            connection.backup(copy := sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False))
            connection.close()
            _migrate(copy, version)
            return copy


def _connect(path: Path, query: str = "") -> sqlite3.Connection:
    uri = path.absolute().as_uri() + query
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False, timeout=1)


def _read_version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise NewerFormatError(path, version)
    if version < 1:
        raise DamagedFileError(path)
    return version


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    for next_version, script in enumerate(MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {next_version}; COMMIT")


@contextmanager
def _closing_on_error(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        yield connection
    except BaseException:
        connection.close()
        raise
