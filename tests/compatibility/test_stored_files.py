"""Files that the release ed2eee8 wrote open whole. scripts/record_release.py describes their contents."""

import json
import re
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers.panel import DURESS_PIN, PASSWORD, PanelClient
from helpers.process import start_service
from helpers.servers import serve_station
from helpers.system import find_free_port, get_labels, parse_json_lines, run_ffmpeg, run_multisec, wait_until

RELEASE_DIRECTORY = Path(__file__).parent / "ed2eee8"
EXPECTED = json.loads((RELEASE_DIRECTORY / "expected.json").read_text("utf-8"))


def shift_stored_times(data_directory):
    """Make the recorded shop an hour old: its covert hold is over, and its links and messages have not expired."""
    (incident_path,) = data_directory.glob("incidents/*/incident.json")
    incident, shifted_time = json.loads(incident_path.read_bytes()), time.time() - 3600
    incident_path.write_text(json.dumps(incident | {"time": shifted_time}))
    with closing(sqlite3.connect(data_directory / "events.sqlite3")) as database, database:
        database.execute("UPDATE state SET time = ?", [shifted_time])
    with closing(sqlite3.connect(data_directory / "outbox.sqlite3")) as database, database:
        database.execute("UPDATE letters SET due = ?1, letter = json_set(letter, '$.time', ?1)", [shifted_time])
        return incident, [json.loads(row[0]) for row in database.execute("SELECT letter FROM letters")]


@pytest.fixture
def upgraded(tmp_path, inbox):
    directory = shutil.copytree(RELEASE_DIRECTORY, tmp_path / "shop")
    incident, waiting_messages = shift_stored_times(directory / "data")
    config_path, station_port = directory / "shop.toml", find_free_port()
    config = config_path.read_text("utf-8").replace(f":{EXPECTED['inbox_port']}/", f":{inbox.server_port}/")
    config_path.write_text(config.replace(f"= {EXPECTED['station_port']}", f"= {station_port}"), "utf-8")
    with ExitStack() as stack:
        station_events = stack.enter_context(serve_station(station_port))
        service = stack.enter_context(start_service(directory / "data", "--config", config_path))
        clients = {name: PanelClient(service.get_status()["panel"]) for name in EXPECTED["cookies"]}
        for name, client in clients.items():
            client.cookies.update(EXPECTED["cookies"][name])
        yield SimpleNamespace(
            service=service,
            incident=incident,
            waiting_messages=waiting_messages,
            station_events=station_events,
            **clients,
        )


def assert_contains(actual, expected):
    """`actual` may have more keys than `expected`, at any depth."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def test_state_log_and_config(upgraded):
    status = upgraded.service.get_status()
    assert (status["state"], status["bypassed"]) == ("triggered", ["bodega"])
    assert 1700 < status["remaining_s"] < 1800
    assert [sensor["name"] for sensor in status["sensors"]] == ["póster", "mostrador"]
    expected_events = [event | {"time": None} for event in EXPECTED["events"]]  # formatted in the local time zone
    events = [event | {"time": None} for event in upgraded.service.read_events()]
    assert events[: len(expected_events)] == expected_events
    query = f"/api/events?threats=1&before={EXPECTED['spanish_events'][0]['id'] + 1}"
    assert_contains(upgraded.owner.get(query, headers={"Accept-Language": "es"}).json(), EXPECTED["spanish_events"])


def test_waiting_messages_are_delivered(upgraded, inbox):
    for queue_suffix, path in ((":hermano", "brother"), (":dueña", "owner")):
        expected = {message["id"] for message in upgraded.waiting_messages if message["lane"].endswith(queue_suffix)}
        assert expected

        def get_references(path=path):
            return {re.search(r"Ref\. (\w+)", message["message"])[1] for message in inbox.messages.get(path, [])}

        wait_until(lambda expected=expected: expected <= get_references())
    assert "Alarma silenciosa" in inbox.get_titles("brother")
    assert "Alarma silenciosa" not in inbox.get_titles("owner")
    assert any("la grabación terminó" in message["message"] for message in inbox.messages["brother"])
    assert any(message["attachments"] for message in inbox.messages["brother"] if message["title"] == "Grabación")
    wait_until(lambda: {"CL000", "BA003", "HA000", "UT001"} <= get_station_reports(upgraded.station_events))


def get_station_reports(events):
    return set(re.findall(r"/([A-Z]{2}\d{3})", "".join(event.content or "" for event in events)))


def test_accounts(upgraded):
    owner = upgraded.owner
    assert_contains(owner.call("GET", "/api/keys"), EXPECTED["keys"])
    assert [person["name"] for person in owner.call("GET", "/api/people")] == ["Ana", "Luis"]
    assert upgraded.phone.call("GET", "/api/phone")["name"] == "mostrador"
    PanelClient(owner.origin, EXPECTED["contact_token"]).call("POST", "/api/contact")
    PanelClient(owner.origin).call("POST", "/api/signin", {"password": PASSWORD})
    duress_count = upgraded.service.get_logged_labels("alarm").count("duress")
    assert upgraded.staff.call("POST", "/api/disarm", {"pin": DURESS_PIN})["state"] == "disarmed"
    assert upgraded.service.get_logged_labels("alarm").count("duress") == duress_count + 1


def test_incident_its_files_and_its_reply_link(upgraded):
    incident, owner = upgraded.incident, upgraded.owner
    path = f"/api/incidents/{incident['id']}"
    assert_contains(owner.call("GET", path), {key: value for key, value in incident.items() if key != "time"})
    for item in incident["items"]:
        stored = (RELEASE_DIRECTORY / "data/incidents" / incident["id"] / item["file"]).read_bytes()
        assert owner.get(f"{path}/files/{item['file']}").content == stored
    reply = {"code": EXPECTED["reply_code"], "action": "acknowledge"}
    assert PanelClient(owner.origin).call("POST", "/api/reply", reply)["acknowledged"]
    assert owner.call("GET", path)["acknowledged_by"] == "hermano"


def test_scenery_suppresses_the_known_poster(upgraded):
    wait_until(lambda: upgraded.service.get_sensor_health()["póster"] == "trouble")  # the recording has ended
    assert get_labels(EXPECTED["events"], "alarm").count("handgun") == 1
    assert upgraded.service.get_logged_labels("alarm").count("handgun") == 1


def test_user_model(tmp_path):
    model_path = RELEASE_DIRECTORY / "sounds.onnx"
    (tmp_path / "shop.toml").write_text(f"models.sounds = '{model_path}'\nrules.beep.closed = ['intrusion']")
    for frequency_hz, expected in ((2000, ["beep"]), (700, [])):
        run_ffmpeg("-f", "lavfi", "-i", f"sine={frequency_hz}:d=3", tmp_path / "tone.wav")
        scan = run_multisec("scan", "--json", "--armed", "--config", tmp_path / "shop.toml", tmp_path / "tone.wav")
        assert get_labels(parse_json_lines(scan), "alarm") == expected
