import os
import socket
import subprocess
from threading import Event

import pytest
from helpers.system import find_program, wait_until
from typer.testing import CliRunner

from multisec import analyst, systemd
from multisec.cli import app


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """systemctl and loginctl only note what they are asked, so that nothing is installed for real."""
    for name in ("systemctl", "loginctl"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(systemd, "SYSTEM_UNITS", tmp_path / "systemd/system")
    return lambda: (tmp_path / "calls").read_text()


@pytest.mark.parametrize(("user_id", "scope"), [(0, "system"), (1000, "user")])
def test_the_unit_is_one_that_systemd_takes(calls, tmp_path, monkeypatch, user_id, scope):
    monkeypatch.setattr(os, "geteuid", lambda: user_id)
    (config := tmp_path / 'mi "tienda" 100% $HOME.toml').touch()
    assert CliRunner().invoke(app, ["autostart", "--config", str(config)]).exit_code == 0
    unit = tmp_path / "systemd" / scope / systemd.UNIT
    checked = subprocess.run([find_program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, systemd.UNIT in checked.stderr) == (0, False), checked.stderr
    assert r'/mi \"tienda\" 100%% $$HOME.toml"' in unit.read_text()
    assert f"enable {systemd.UNIT}" in calls() and ("enable-linger" in calls()) == (scope == "user")
    CliRunner().invoke(app, ["autostart", "--remove"])
    assert "disable --now" in calls() and not unit.exists()


def test_the_watchdog_is_fed_until_a_detector_hangs(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@multisec-{os.getpid()}")
    monkeypatch.setattr(systemd, "PING_S", 0)
    monkeypatch.setattr(analyst, "STUCK_S", 0.1)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.bind(f"\0multisec-{os.getpid()}")
        link.settimeout(20)
        sensor = shop('microphones = [{name = "a", device = "phone"}]').runtime.sources["a"]
        assert link.recv(100).split() == [b"READY=1", b"WATCHDOG=1"]
        released, (ears,) = Event(), [each for kind, each in sensor.runners.items() if kind.__name__ == "AudioChunk"]
        ears.detectors[0].feed = lambda media: released.wait() and []
        wait_until(lambda: sensor.source.hear(bytes(6400), 16000) or ears.hangs)
        link.settimeout(2.5)
        with pytest.raises(TimeoutError):
            for _ in range(10):
                link.recv(100)
        released.set()
        link.settimeout(20)
        assert link.recv(100)
