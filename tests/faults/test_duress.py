"""Every duress input reaches someone."""

import re
import shutil
import sqlite3
from unittest.mock import patch

import pytest
from helpers.panel import DURESS_PIN, PIN
from helpers.system import wait_until

from multisec.integrations.mqtt.link import MqttLink

COVERT_TITLE = "Covert alarm"


def count_covert_alarms(inbox):
    messages = inbox.messages.get("brother", [])
    return len(
        {re.search(r"Ref\. (\w+)", message["message"])[1] for message in messages if message["title"] == COVERT_TITLE}
    )


@pytest.mark.parametrize(
    ("settings", "payload"),
    [
        ("key = 'action', active = ['single']", '{"action":"single"}'),
        ("area = ''", "ON"),
        ("area = ''", '{"action":"hold"}'),
    ],
)
def test_a1_mqtt_button_without_release_alarms_on_every_press(shop, broker, settings, payload):
    broker.publish("button", payload, retain=True)  # a press from before the start
    live = shop(f"contacts = [{{name = 'button', label = 'duress', topic = 'button', {settings}}}]\n{broker.config}")
    broker.wait_for_payload("multisec/availability", "online")
    for _ in range(3):
        broker.publish("button", payload)
    broker.publish("multisec/command", "ARM_AWAY")
    wait_until(lambda: live.state == "arming")
    assert live.get_logged_labels("alarm") == ["duress"] * 3


@pytest.mark.parametrize(
    ("path", "body"), [("/api/test", {"on": True}), ("/api/bypass", {"name": "button", "on": True}), ("/api/arm", None)]
)
def test_a2_duress_contact_alarms_on_every_trip(start_site, inbox, path, body):
    site = start_site()
    site.owner.call("POST", path, body)
    for _ in range(2):
        site.trip("button")
    assert count_covert_alarms(inbox) == 2


def test_a2_panic_button_alarms_on_every_press(start_site, inbox):
    site = start_site()
    for _ in range(12):
        site.press_panic()
    assert count_covert_alarms(inbox) == 12


@pytest.mark.parametrize(
    "rule", [{"sources": ["till"]}, {"hits": 2}, {"labels": ["scream"]}, {"threshold": 1, "hits": 9}]
)
def test_a3_no_rule_setting_stops_duress(start_site, inbox, rule):
    site = start_site(rules={"duress": rule})
    site.disarm(DURESS_PIN)
    assert count_covert_alarms(inbox) == 1
    site.say("duress_word", "duress_word")
    site.trip("button")
    assert count_covert_alarms(inbox) == 3


def test_a4_duress_pin_alarms_during_the_backoff_with_the_same_reply(start_site, inbox):
    site = start_site()
    site.arm()
    for _ in range(5):
        site.owner.post("/api/disarm", json={"pin": "0000"})
    replies = [site.owner.post("/api/disarm", json={"pin": pin}) for pin in ("0000", PIN, DURESS_PIN)]
    site.advance(1)
    assert {(reply.status_code, re.sub(r"\d", "", reply.text)) for reply in replies} == {
        (429, re.sub(r"\d", "", replies[0].text))
    }
    assert (site.state, count_covert_alarms(inbox)) == ("armed", 1)


def test_a5_changing_a_pin_keeps_the_duress_pin(start_site, inbox):
    site = start_site()
    site.owner.call("PUT", "/api/people", {"name": "Ana", "pin": "4444", "duress_pin": ""})
    site.disarm(DURESS_PIN)
    assert count_covert_alarms(inbox) == 1
    assert site.owner.put("/api/people", json={"name": "Ana", "pin": DURESS_PIN}).status_code == 409
    site.owner.call("PATCH", "/api/people", {"name": "Ana María"}, name="Ana")
    site.disarm(DURESS_PIN)
    assert "Ana María" in inbox.messages["brother"][-1]["message"]
    site.owner.call("PATCH", "/api/people", {"duress_pin": None}, name="Ana María")
    assert site.owner.post("/api/disarm", json={"pin": DURESS_PIN}).status_code == 403


@pytest.mark.parametrize("name", ["Ana", "ana ", "ÁNA"])
def test_a5_second_person_of_the_same_name_is_refused(start_site, name):
    assert start_site().owner.post("/api/people", json={"name": name, "pin": "4444"}).status_code == 409


@pytest.mark.parametrize("method", ["panel", "file", "file while stopped"])
def test_a7_renamed_recipient_gets_the_waiting_alarm_and_keeps_their_links(start_site, inbox, method):
    site = start_site()
    site.press_panic()
    code = re.search(r"/reply#(\S+)", inbox.messages["brother"][0]["message"])[1]
    inbox.accepts = lambda path: False
    site.press_panic()
    site.config["recipients"][0]["name"] = "Pedro"
    if method == "panel":
        site.owner.call("PATCH", "/api/settings/recipients", {"name": "Pedro"}, name="brother")
    elif method == "file":
        site.edit_config_file(site.config)
    else:
        site.stop()
        site.write_config(site.config)
        site.start()
    inbox.accepts = lambda path: True
    site.advance(30)
    assert count_covert_alarms(inbox) == 2
    assert site.owner.create_client().call("POST", "/api/reply", {"code": code, "action": "acknowledge"})[
        "acknowledged"
    ]


def test_a8_crash_after_the_commit_loses_no_message_log_row_or_incident(start_site, inbox):
    site = start_site()
    with patch.object(site, "run_workers"):
        site.press_panic()
        site.kill()
    assert count_covert_alarms(inbox) == 0
    site.start()
    assert (count_covert_alarms(inbox), site.get_logged_labels("alarm")) == (1, ["duress"])
    assert len(site.owner.call("GET", "/api/live", threats=True)["covert"]) == 1


def test_a8_crash_before_any_sql_statement_keeps_all_of_the_alarm_or_none(start_site, inbox, tmp_path, monkeypatch):
    snapshots, is_recording, connect = [], False, sqlite3.connect

    def save_snapshot(_statement=None):
        if is_recording:
            snapshots.append(shutil.copytree(site.data_directory, tmp_path / f"snapshot {len(snapshots)}"))

    def connect_with_trace(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(save_snapshot)
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_with_trace)
    site, is_recording = start_site(), True
    with patch.object(site, "run_workers"):
        site.press_panic()
    save_snapshot()
    outcomes, is_recording = set(), False
    for snapshot in snapshots:
        site.kill()
        shutil.rmtree(site.data_directory)
        snapshot.rename(site.data_directory)
        inbox.messages.clear()
        site.start()
        site.detect("smoke_alarm")
        is_held = "Smoke alarm" not in inbox.get_titles("owner")
        outcomes.add((is_held, count_covert_alarms(inbox), len(site.get_logged_labels("alarm"))))
    assert outcomes == {(False, 0, 0), (True, 1, 1)}


@pytest.mark.parametrize("first_label", ["glass_break", "duress"])
def test_a9_each_alarm_has_its_own_acknowledgement(start_site, inbox, first_label):
    site = start_site()
    site.press_panic() if first_label == "duress" else site.detect("glass_break")
    (incident,) = site.owner.call("GET", "/api/incidents", threats=True)
    site.owner.call("POST", f"/api/incidents/{incident['id']}/acknowledge")
    site.advance(20)
    site.press_panic()
    sent_count = inbox.get_titles("brother").count(COVERT_TITLE)
    assert len(site.owner.call("GET", "/api/live", threats=True)["covert"]) == 1
    site.advance(125)
    assert inbox.get_titles("brother").count(COVERT_TITLE) == sent_count + 1


def test_a9_link_does_not_acknowledge_a_later_alarm(start_site, inbox):
    site = start_site()
    for _ in range(3):
        site.press_panic()
    code = re.search(r"/reply#(\S+)", inbox.messages["brother"][1]["message"])[1]
    site.owner.call("POST", "/api/reply", {"code": code, "action": "acknowledge"})
    site.advance(125)
    references = [message["message"][-8:] for message in inbox.messages["brother"] if message["title"] == COVERT_TITLE]
    assert references[3:] == [references[2]]


def test_a10_no_hold_starts_if_the_alarm_reaches_nobody(start_site, inbox, station):
    site = start_site(station=station, recipients=[{"name": "owner", "url": f"{inbox.url}/owner"}])
    site.detect("handgun", "till", times=3)
    site.detect("smoke_alarm")
    assert inbox.get_titles("owner") == ["Smoke alarm"]


def test_a10_hold_delays_and_never_drops(start_site, inbox):
    site = start_site()
    site.arm()
    site.press_panic()
    site.detect("smoke_alarm")
    site.trip("door")
    site.advance(590, step_s=5)
    expected = {"Smoke alarm", "Intrusion", "Alarm triggered"}
    assert expected <= set(inbox.get_titles("brother"))
    assert (inbox.get_titles("owner"), site.siren.on_count) == ([], 0)
    site.restart()
    site.advance(15)
    assert expected <= set(inbox.get_titles("owner"))
    assert not any("Do not phone" in message["message"] for message in inbox.messages["owner"])


@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize("delay_s", [5, 3600])
def test_a11_station_gets_no_cancel_after_duress(start_site, station, delay_s, is_restarted):
    site = start_site(station=station)
    site.arm()
    site.trip("door")
    site.advance(65)
    site.press_panic()
    site.advance(delay_s, step_s=5)
    if is_restarted:
        site.restart()
    site.disarm()
    site.advance(10)
    assert station.reports == ["CL000", "BA004", "HA000", "OP000"]


def test_a12_unsupported_report_is_set_aside_and_reported(start_site, inbox, station):
    station.get_reply = lambda frame: "DUH" if "/BA" in frame else "ACK"
    site = start_site(station=station)
    site.arm()
    site.trip("door")
    site.advance(120)
    site.disarm()
    site.advance(10)
    assert sum("/BA" in frame for frame in station.frames) == 1
    assert "OP000" in station.reports
    assert any("report BA for zone 4" in message["message"] for message in inbox.messages["owner"])


@pytest.mark.parametrize("reply", ["NAK", None])
def test_a12_report_that_is_never_accepted_blocks_no_other(start_site, station, reply):
    station.get_reply = lambda frame: reply if "/BA" in frame else "ACK"
    site = start_site(station=station)
    site.arm()
    site.trip("door")
    site.advance(120)
    site.disarm()
    site.advance(60)
    assert "OP000" in station.reports


def test_a7_link_ends_when_one_edit_replaces_both_the_name_and_the_address(start_site, inbox):
    site = start_site(recipients=[{"name": "Luis", "url": f"{inbox.url}/luis", "covert": True}])
    site.press_panic()
    site.advance(3)
    code = inbox.messages["luis"][0]["message"].split("#")[1].split()[0]
    site.edit_config_file(
        site.config | {"recipients": [{"name": "Marta", "url": f"{inbox.url}/marta", "covert": True}]}
    )
    assert site.owner.post("/api/reply", json={"code": code}).is_client_error
    site.advance(130)
    code = inbox.messages["marta"][inbox.get_titles("marta").index("Covert alarm")]["message"].split("#")[1].split()[0]
    assert site.owner.post("/api/reply", json={"code": code}).is_success


def test_a7_button_alarms_while_its_link_still_has_the_former_name(shop, broker):
    live = shop("contacts = [{name = 'first', topic = 'z/button', label = 'duress'}]\n" + broker.config)
    broker.wait_for_payload("multisec/availability", "online")
    owner = live.sign_in_owner()
    owner.call("PATCH", "/api/settings/contacts", {"name": "second"}, name="first")
    with patch.object(MqttLink, "configure"):
        owner.call("PATCH", "/api/settings/contacts", {"name": "third"}, name="second")
    broker.publish("z/button", "ON")
    wait_until(lambda: live.get_logged_labels("alarm") == ["duress"], 10)


def test_a12_unsupported_duress_report_shows_with_threats_only(start_site, station):
    station.get_reply = lambda frame: "DUH" if "/HA" in frame else "ACK"
    site = start_site(station=station, recipients=[])
    site.press_panic()
    site.arm()
    site.advance(60)
    assert site.owner.call("GET", "/api/live")["troubles"] == []
    assert [trouble["name"] for trouble in site.owner.call("GET", "/api/live", threats=True)["troubles"]] == [
        "monitoring station"
    ]
