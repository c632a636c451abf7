"""Starting at boot, and the watchdog that restarts a service that hangs."""

import os
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path

from platformdirs import user_config_path

from multisec.errors import MultisecError
from multisec.storage.files import write_atomically

UNIT = "multisec.service"
SYSTEM_UNITS = Path("/etc/systemd/system")
WATCHDOG_S, PING_S = 60, 5


def unit_text(command: Sequence[str], for_user: bool) -> str:
    """It does not wait for the network: the siren needs none, and all else reconnects."""
    return f"""[Unit]
Description=multisec alarm
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={" ".join(map(_quoted, command))}
Restart=always
RestartSec=2
WatchdogSec={WATCHDOG_S}
WatchdogSignal=SIGKILL
NoNewPrivileges=yes
UMask=0077

[Install]
WantedBy={"default" if for_user else "multi-user"}.target
"""


def install(command: Sequence[str]) -> Path:
    """For anyone but root it is a user's unit, which shares that user's sound devices."""
    folder, systemctl = _scope()
    _call(*systemctl, "daemon-reload")
    write_atomically(folder / UNIT, unit_text(command, "--user" in systemctl).encode())
    (folder / UNIT).chmod(0o644)
    if "--user" in systemctl:
        _call("loginctl", "enable-linger")  # or it would wait for someone to log in
    for action in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
        _call(*systemctl, *action)
    return folder / UNIT


def remove() -> None:
    folder, systemctl = _scope()
    _call(*systemctl, "disable", "--now", UNIT)
    (folder / UNIT).unlink(missing_ok=True)


def is_active() -> bool:
    with suppress(MultisecError):
        _call(*_scope()[1], "is-active", UNIT)
        return True
    return False


class Watchdog:
    """Tells systemd that the service works. Without systemd it does nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address, self._pinged_at = "\0" + address[1:] if address.startswith("@") else address, -inf

    def ping(self) -> None:
        if self._address and time.monotonic() - self._pinged_at >= PING_S:
            self._pinged_at = time.monotonic()
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, self._address)


def _scope() -> tuple[Path, list[str]]:
    if os.name == "posix" and os.geteuid() == 0:
        return SYSTEM_UNITS, ["systemctl"]
    return user_config_path("systemd") / "user", ["systemctl", "--user"]


def _quoted(word: str) -> str:
    escaped = word.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n"}))
    return f'"{escaped}"'


def _call(*command: str) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise MultisecError("This PC has no systemd. docs/unattended.md has the steps for other systems.") from None
    except subprocess.CalledProcessError as error:
        raise MultisecError(f"`{' '.join(command)}` failed: {error.stderr.strip()}") from None
