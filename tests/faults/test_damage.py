"""Damaged files, a full disk and a corrected clock leave the shop guarded."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers.panel import DURESS_PIN, PASSWORD, PIN
from helpers.system import MULTISEC, ON_LOOPBACK, ROOT, run_in_background, run_multisec, wait_until

from multisec.detectors.model import load_model

DAY_S = 86400
DAMAGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "deleted": lambda path: path.unlink(),
}
all_damages = pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)


@pytest.mark.parametrize("is_running", [True, False])
@all_damages
def test_k1_damaged_config_is_replaced_by_the_last_good_one(start_site, inbox, damage, is_running):
    site = start_site()
    site.arm()
    if not is_running:
        site.stop()
    damage(site.config_path)
    site.advance(2, step_s=0.5) if is_running else site.start()
    site.advance(1)
    status = site.get_status()
    assert (len(status["sensors"]), [trouble["name"] for trouble in status["troubles"]]) == (3, ["config"])
    assert "last good settings" in inbox.messages["owner"][0]["message"]
    site.press_panic()
    assert "Covert alarm" in inbox.get_titles("brother")


def test_k1_config_cut_at_any_line_loses_nothing_while_armed(start_site):
    site = start_site()
    site.arm()
    lines = site.config_path.read_text().splitlines(keepends=True)
    for line_count in range(len(lines) - 1):
        site.edit_config_file("".join(lines[:line_count]))
        assert (len(site.runtime.config.zones), len(site.runtime.config.recipients)) == (6, 2)


def test_recipients_can_be_deleted_from_the_file_while_disarmed(start_site):
    site = start_site()
    site.edit_config_file(site.config_path.read_text().partition("[[recipients]]")[0])
    assert (site.runtime.config.recipients, site.get_status()["troubles"]) == ([], [])


def test_k2_typo_and_restart_guards_on_the_last_good_config_and_the_panel_repairs_it(start_site, inbox):
    site = start_site()
    broken_text = site.config_path.read_text().replace("language", "langauge")
    site.edit_config_file(broken_text)
    site.restart()
    site.advance(1)
    assert "Did you mean `language`" in site.get_status()["troubles"][0]["detail"]
    assert inbox.get_titles("owner") == ["A device is in trouble"] * 2
    site.owner.call("PATCH", "/api/settings", {"name": "La Esquina"})
    site.restart()
    assert (site.get_status()["troubles"], site.runtime.config.name, len(site.runtime.sources)) == ([], "La Esquina", 3)
    assert next(site.config_path.parent.glob("shop.toml.damaged-*")).read_text() == broken_text


def test_k2_lost_user_model_is_replaced_by_the_shipped_one(start_site, tmp_path):
    shutil.copy(ROOT / "tests/compatibility/ed2eee8/sounds.onnx", tmp_path / "own.onnx")
    site = start_site(models={"sounds": "own.onnx"}, rules={"beep": {"closed": ["intrusion"]}})
    site.stop()
    (tmp_path / "own.onnx").write_bytes(b"")
    load_model.cache_clear()
    site.start()
    site.advance(1)
    assert (len(site.runtime.sources), site.runtime.config.models.sounds) == (3, None)
    assert "model is damaged" in site.get_status()["troubles"][0]["detail"]


@pytest.mark.parametrize("file_name", ["events.sqlite3", "events.sqlite3-wal"])
@all_damages
def test_k3_damaged_log_resumes_armed_with_its_waiting_messages(start_site, inbox, tmp_path, damage, file_name):
    site, inbox.accepts = start_site(), lambda path: False
    site.arm()
    site.detect("smoke_alarm")
    shutil.copytree(site.data_directory, tmp_path / "at power cut")
    site.stop()
    if file_name.endswith("-wal"):
        shutil.rmtree(site.data_directory)
        (tmp_path / "at power cut").rename(site.data_directory)
    damage(site.data_directory / file_name)
    inbox.accepts = lambda path: True
    site.start()
    assert site.state == "armed"
    assert inbox.get_titles("owner") == ["Smoke alarm", "A file was damaged"]
    site.restart()
    assert (site.state, len(inbox.messages["owner"])) == ("armed", 2)


def test_k3_damaged_log_without_a_copy_arms_and_is_kept(start_site, inbox):
    site = start_site()
    site.stop()
    shutil.rmtree(site.data_directory / "last-good")
    (site.data_directory / "events.sqlite3").write_bytes(b"rubbish" * 1000)
    site.start()
    assert (site.state, inbox.get_titles("owner")) == ("armed", ["A file was damaged"])
    assert next(site.data_directory.glob("damaged-*/events.sqlite3")).read_bytes() == b"rubbish" * 1000


def test_k3_log_deleted_while_running_is_rebuilt(start_site, inbox):
    site = start_site()
    site.arm()
    (site.data_directory / "events.sqlite3").unlink()
    site.advance(20)
    site.restart()
    assert (site.state, inbox.get_titles("owner")) == ("armed", ["A file was damaged"])


@pytest.mark.parametrize("is_running", [True, False])
@all_damages
def test_k4_damaged_accounts_are_restored_without_a_revoked_phone(start_site, inbox, damage, is_running):
    site = start_site()
    phone, revoked_phone = (site.owner.pair_device("staff", name) for name in ("Ana", "Luis"))
    site.owner.call("DELETE", f"/api/keys/{site.owner.call('GET', '/api/keys')[-1]['id']}")
    if not is_running:
        site.stop()
    damage(site.data_directory / "accounts.json")
    site.advance(2) if is_running else site.start()
    assert inbox.get_titles("owner") == ["A file was damaged"]
    site.restart()
    assert phone.call("POST", "/api/disarm", {"pin": PIN})["state"] == "disarmed"
    assert (revoked_phone.get("/api/state").status_code, len(inbox.messages["owner"])) == (401, 1)


@pytest.mark.parametrize(("free_bytes", "expected"), [(400_000_000, "nearly full"), (3_000_000, "disk is full")])
def test_k5_low_disk_space_is_reported_early(start_site, inbox, monkeypatch, free_bytes, expected):
    site = start_site()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free_bytes))
    site.advance(16)
    assert expected in inbox.messages["owner"][0]["message"]


@pytest.fixture
def small_disk(tmp_path):
    """A 4 MB file system as the data directory. Yields functions that fill it, and that make it read-only."""
    (directory := tmp_path / "data").mkdir()
    if (
        sys.platform != "linux"
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", directory]).returncode
    ):
        pytest.skip("mounting a tmpfs takes root on Linux")
    yield {
        "full": lambda: subprocess.run(["dd", "if=/dev/zero", f"of={directory}/filler"], capture_output=True),
        "read-only": lambda: subprocess.run(["mount", "-o", "remount,ro", directory], check=True),
    }
    subprocess.run(["umount", "--lazy", directory], check=True)


@pytest.mark.parametrize("condition", ["full", "read-only"])
def test_k5_starts_and_guards_on_a_disk_that_cannot_be_written(small_disk, start_site, inbox, condition):
    site = start_site()
    site.arm()
    site.stop()
    small_disk[condition]()
    site.start()
    owner = site.owner.create_client()
    owner.call("POST", "/api/signin", {"password": PASSWORD})
    assert (site.state, [trouble["name"] for trouble in site.get_status()["troubles"]]) == ("armed", ["disk"])
    assert owner.call("GET", "/api/events", kind="state")[0]["label"] == "armed"
    site.trip("door")
    site.advance(31)
    assert site.siren.is_on and "Alarm triggered" in inbox.get_titles("owner")
    owner.call("POST", "/api/disarm", {"pin": DURESS_PIN})
    site.advance(1)
    assert (
        "/reply#"
        in next(message for message in inbox.messages["brother"] if message["title"] == "Covert alarm")["message"]
    )
    assert "A file was damaged" not in inbox.get_titles("brother")


def test_k5_state_survives_a_restart_on_a_full_disk_and_the_log_catches_up(small_disk, start_site):
    site = start_site()
    site.stop()
    small_disk["full"]()
    site.start()
    site.arm()
    site.kill()
    site.start()
    assert site.state == "armed"
    site.trip("door")
    (site.data_directory / "filler").unlink()
    site.advance(16)
    assert site.get_logged_labels("alarm") == ["door_open"]
    assert len(list(site.data_directory.glob("incidents/*/incident.json"))) == 1


@pytest.mark.parametrize("condition", ["full", "read-only"])
def test_k5_command_line_reaches_a_service_on_a_disk_that_cannot_be_written(
    small_disk, run, tmp_path, monkeypatch, condition
):
    (tmp_path / "runtime").mkdir(mode=0o700)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "runtime"))
    run("speaker.enabled = false").stop()
    small_disk[condition]()
    directory_option = "--data-dir", tmp_path / "data"
    command = *MULTISEC, "run", "--config", tmp_path / "shop.toml", *directory_option, *ON_LOOPBACK
    with run_in_background(*command, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: process.poll() is not None or run_multisec("arm", *directory_option).returncode == 0)
        assert process.poll() is None


@pytest.mark.parametrize("is_running", [True, False])
def test_k7_corrected_clock_keeps_the_waiting_alarm_and_its_incident(start_site, inbox, is_running):
    site, inbox.accepts = start_site(), lambda path: False
    site.press_panic()
    site.advance(20)
    if is_running:
        site.clock.wall_time += 90 * DAY_S
    else:
        site.restart(downtime_s=90 * DAY_S)
    site.advance(3700, step_s=9)
    inbox.accepts = lambda path: True
    site.advance(45)
    alarm = next(message["message"] for message in inbox.messages["brother"] if message["title"] == "Covert alarm")
    assert len(site.owner.call("GET", "/api/live", threats=True)["covert"]) == 1
    assert ("late by 1 h" in alarm) == is_running


@pytest.mark.parametrize("is_armed", [False, True])
def test_k1_config_that_lost_only_its_last_line_keeps_the_covert_recipient(start_site, inbox, is_armed):
    site = start_site(recipients=[{"name": "brother", "url": f"{inbox.url}/brother", "covert": True}])
    if is_armed:
        site.arm()
    text = site.config_path.read_text()
    site.edit_config_file(text[: text.rindex("covert = true")])
    site.press_panic()
    assert inbox.get_titles("brother") == ["A device is in trouble", "Covert alarm"]


def test_k1_rejected_config_stays_rejected_after_the_shop_opens(start_site):
    site = start_site()
    site.arm()
    site.edit_config_file(site.config_path.read_text().partition("[[recipients]]")[0])
    site.disarm()
    site.restart()
    assert len(site.runtime.config.recipients) == 2


@pytest.mark.parametrize("url", ["", " "])
def test_k2_recipient_without_a_url_stops_neither_reloads_nor_a_start(start_site, url):
    site = start_site()
    config = site.config
    site.edit_config_file(config | {"recipients": [*config["recipients"], {"name": "new", "url": url}]})
    site.restart()
    site.advance(1)
    assert site.get_status()["troubles"]
    site.edit_config_file(config | {"name": "La Esquina"})
    assert site.runtime.config.name == "La Esquina"


def test_k3_any_zeroed_page_of_the_log_is_reported(start_site, inbox):
    site = start_site()
    site.arm()
    site.stop()
    path = site.data_directory / "events.sqlite3"
    content = path.read_bytes()
    for index, offset in enumerate(range(0, len(content), 4096)):
        for leftover in site.data_directory.glob("events.sqlite3*"):
            leftover.unlink()
        shutil.rmtree(site.data_directory / "last-good")
        path.write_bytes(content[:offset] + bytes(4096) + content[offset + 4096 :])
        site.start()
        site.advance(2)
        assert (site.state, len(inbox.messages["owner"])) == ("armed", index + 1)
        site.owner.call("GET", "/api/events", last=1000)
        site.stop()
