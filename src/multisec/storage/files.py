"""Atomic writes, format checks and quarantine."""

import os
import stat
import time
from glob import escape
from pathlib import Path

from multisec.errors import MultisecError


class DamagedFileError(MultisecError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged.")


class NewerFormatError(MultisecError):
    def __init__(self, path: Path, version: int) -> None:
        super().__init__(f"{path} was written by a newer multisec (format {version}). Upgrade multisec.")


def open_private(path: str, flags: int) -> int:
    """An `opener` that creates files for this account only."""
    return os.open(path, flags | os.O_CREAT, 0o600)


def write_atomically(path: Path, content: bytes) -> None:
    """A new file is private to this account. An existing one keeps its permissions."""
    path = path.resolve()
    temporary_path = path.with_name(f".{path.name}.new")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(temporary_path, "wb", opener=open_private) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            temporary_path.chmod(stat.S_IMODE(path.stat().st_mode))
        temporary_path.replace(path)
    except OSError as error:
        raise MultisecError(f"{path} cannot be written: {error.strerror}.") from None


def quarantine_file(path: Path) -> None:
    """Move `path`, with SQLite's files beside it, into a new `damaged-…` directory. Nothing is deleted."""
    directory = path.with_name(f"damaged-{time.time_ns()}")
    try:
        for file in list(path.parent.glob(f"{escape(path.name)}*")):
            directory.mkdir(mode=0o700, exist_ok=True)
            file.rename(directory / file.name)
    except OSError as error:
        raise MultisecError(f"{path} cannot be moved: {error.strerror}.") from None
