"""Reads and writes `accounts.json`, with a last good copy."""

import json
from contextlib import suppress
from pathlib import Path
from threading import RLock

from multisec.auth.models import AccountsData
from multisec.errors import MultisecError
from multisec.i18n.faults import FaultCode
from multisec.storage.files import NewerFormatError, quarantine_file, write_atomically
from multisec.storage.last_good import LastGoodCopy

FILE_NAME = "accounts.json"


class AccountsFile:
    """`multisec password` may replace the file while the service runs, so each read checks it for changes."""

    def __init__(self, data_directory: Path) -> None:
        self.lock = RLock()
        self._path, self._last_good = data_directory / FILE_NAME, LastGoodCopy(data_directory, "accounts")
        self._data, self._file_stamp = AccountsData(), self._read_stamp()
        self._has_good_data = self._is_unsaved = self._is_damaged = False
        self._damage: FaultCode | None = None
        with suppress(ValueError):
            self._data, self._has_good_data = self._parse(self._last_good.read() or b""), True
        if self._file_stamp or self._has_good_data:
            self._load()
        else:
            self._is_unsaved = True  # the secret signs links from the start

    def read(self) -> AccountsData:
        with self.lock, suppress(NewerFormatError):
            if (stamp := self._read_stamp()) != self._file_stamp:
                self._file_stamp = stamp
                self._load()
        return self._data

    def write(self, data: AccountsData, must_persist: bool) -> None:
        with self.lock:
            content = data.model_dump_json(indent=1).encode()
            try:
                if self._is_damaged:
                    quarantine_file(self._path)
                    self._is_damaged = False
                write_atomically(self._path, content)
            except MultisecError:
                if must_persist:
                    raise
                self._is_unsaved = True
            else:
                self._file_stamp, self._is_unsaved = self._read_stamp(), False
                self._update_copy(content)
            self._data, self._has_good_data = data, True

    def repair(self) -> FaultCode | None:
        """Write what exists in memory only. Return the damage that was found since the last call, if any."""
        with self.lock:
            data = self.read()
            if self._is_unsaved:
                self.write(data, must_persist=False)
            damage, self._damage = self._damage, None
        return damage

    def _load(self) -> None:
        try:
            self._data = self._parse(content := self._path.read_bytes())
        except OSError, ValueError:
            self._damage = FaultCode.ACCOUNTS_RESTORED if self._has_good_data else FaultCode.ACCOUNTS_LOST
            self._is_damaged = self._is_unsaved = True
        else:
            self._has_good_data, self._is_damaged, self._is_unsaved = True, False, False
            self._update_copy(content)

    def _parse(self, content: bytes) -> AccountsData:
        stored = json.loads(content)
        if isinstance(stored, dict) and isinstance(version := stored.get("format"), int) and version > 1:
            raise NewerFormatError(self._path, version)
        data = AccountsData.model_validate(stored)
        if data.model_fields_set != set(AccountsData.model_fields):
            raise ValueError("a key is missing")
        return data

    def _update_copy(self, content: bytes) -> None:
        with suppress(MultisecError):  # the site reports the disk's fault
            self._last_good.replace(content)

    def _read_stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_mtime_ns, status.st_size
        return None
