"""The config file of a running site, and its last good copy."""

import json
import re
import time
import tomllib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import tomlkit

from multisec.config import Config
from multisec.config_edit import Table, edit_text
from multisec.config_file import parse_config, read_config
from multisec.errors import MultisecError
from multisec.storage.files import write_atomically
from multisec.storage.last_good import LastGoodCopy


class ConfigVersion(NamedTuple):
    text: str
    config: Config


class ConfigStore:
    """With `create_trial`, the file need not exist yet: that config is used, and the first edit writes it."""

    def __init__(self, path: Path, data_directory: Path, create_trial: Callable[[], Config] | None = None) -> None:
        self.path, self._create_trial = path, create_trial
        self._last_good = LastGoodCopy(data_directory, "config")
        self._accepted: ConfigVersion | None = None
        self._rejected_hash = ""
        """Of a text that looked truncated. It stays rejected after the shop opens."""
        self._read_stamp = self._polled_stamp = self._get_stamp()
        with suppress(ValueError, MultisecError):
            copy = json.loads(self._last_good.read() or b"")
            if copy["path"] == str(path.resolve()):
                self._accepted = ConfigVersion(copy["text"], parse_config(copy["text"], path))
                self._rejected_hash = copy["rejected_hash"]

    def get_last_good(self) -> ConfigVersion | None:
        return self._accepted

    def poll_change(self) -> bool:
        """Whether the file has changed, and is the same as at the last poll: an editor empties it before writing."""
        previous_stamp, self._polled_stamp = self._polled_stamp, self._get_stamp()
        return previous_stamp == self._polled_stamp != self._read_stamp

    def read(self, is_closed: bool) -> ConfigVersion:
        """Raise `MultisecError` if the file is invalid, or looks truncated."""
        self._read_stamp = self._get_stamp()
        if not self._read_stamp and self._create_trial and not self._accepted:
            config = self._create_trial()
            devices = config.model_dump(include={"cameras", "microphones"}, exclude_defaults=True)
            return ConfigVersion(tomlkit.dumps(devices), config)
        version = ConfigVersion(text := read_config(self.path), parse_config(text, self.path))
        text_hash = sha256(text.encode()).hexdigest()
        if self._accepted and (
            text_hash == self._rejected_hash or _looks_truncated(version, self._accepted, is_closed)
        ):
            self._save_last_good(self._accepted, text_hash)
            raise MultisecError(
                f"{self.path} has lost its end, or all its devices or recipients, as a damaged file would. To remove"
                " them on purpose, use the panel"
            )
        return version

    def accept(self, version: ConfigVersion) -> None:
        """Make `version`, which is now in use, the last good one."""
        self._accepted = version
        if self._read_stamp:
            self._save_last_good(version, "")

    def prepare_edit(self, change: Callable[[Table], None]) -> ConfigVersion:
        assert self._accepted
        text = edit_text(self._accepted.text, change)
        return ConfigVersion(text, parse_config(text, self.path))

    def write(self, version: ConfigVersion) -> None:
        """A file that differs from the settings in use is kept beside the new one."""
        assert self._accepted
        current_text = None
        with suppress(MultisecError):
            current_text = read_config(self.path)
        if current_text != self._accepted.text and self.path.is_file():
            with suppress(OSError):
                self.path.copy(
                    self.path.with_name(f"{self.path.name}.damaged-{time.time_ns()}"), preserve_metadata=True
                )
        write_atomically(self.path, version.text.encode())
        self._read_stamp = self._polled_stamp = self._get_stamp()

    def has_unread_change(self) -> bool:
        return self._get_stamp() != self._read_stamp

    def _save_last_good(self, version: ConfigVersion, rejected_hash: str) -> None:
        self._rejected_hash = rejected_hash
        content = {"path": str(self.path.resolve()), "text": version.text, "rejected_hash": rejected_hash}
        with suppress(MultisecError):  # the site reports the disk's fault
            self._last_good.replace(json.dumps(content).encode())

    def _get_stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = self.path.stat()
            return status.st_mtime_ns, status.st_size
        return None


def _looks_truncated(new: ConfigVersion, old: ConfigVersion, is_closed: bool) -> bool:
    """A truncated file may be valid TOML. While the shop is open, deleting whole blocks is taken as deliberate."""

    def loses_any_part(get_parts: Callable[[Config], tuple[object, ...]]) -> bool:
        return any(had and not has for had, has in zip(get_parts(old.config), get_parts(new.config), strict=True))

    is_prefix = old.text.startswith(new.text) and new.config != old.config
    loses_all = loses_any_part(lambda config: (config.zones, config.recipients or config.station))
    if is_closed or not tomllib.loads(new.text):
        return loses_all or (is_prefix and is_closed)
    ends_at_block = re.match(r"(\s*#.*\n)*\s*\[", old.text[len(new.text) :])
    return is_prefix and not ends_at_block and (loses_all or loses_any_part(_get_duress_parts))


def _get_duress_parts(config: Config) -> tuple[bool, bool]:
    return config.covert_reaches_someone, any(contact.label == "duress" for contact in config.contacts)
