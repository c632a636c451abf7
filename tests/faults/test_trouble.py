"""Every failure is heard of."""

import json
import socket
from http.server import BaseHTTPRequestHandler

import pytest
from helpers.live_site import NO_DELAYS
from helpers.system import find_free_port, run_multisec, wait_until

from multisec.alarm.contacts import ContactReport
from multisec.errors import MultisecError
from multisec.events import Health
from multisec.i18n.faults import Fault, FaultCode

TROUBLE_TITLE = "A device is in trouble"


def get_trouble_names(site):
    return [trouble["name"] for trouble in site.get_status()["troubles"]]


def get_trouble_messages(inbox, path):
    return [message["message"] for message in inbox.messages.get(path, []) if message["title"] == TROUBLE_TITLE]


def test_e1_corrected_recipient_recovers_and_its_next_failure_is_sent(start_site, inbox):
    site, failing_paths = start_site(), {"/brother"}
    inbox.accepts = lambda path: path not in failing_paths
    site.detect("smoke_alarm")
    site.advance(10)
    assert get_trouble_names(site) == ["brother"]
    site.owner.call("PATCH", "/api/settings/recipients", {"url": f"{inbox.url}/corrected"}, name="brother")
    site.advance(1)
    assert (get_trouble_names(site), inbox.get_titles("corrected")) == ([], ["Smoke alarm"])
    failing_paths.add("/corrected")
    site.detect("glass_break")
    site.advance(10)
    assert len(get_trouble_messages(inbox, "owner")) == 2


def test_e1_corrected_or_removed_station_recovers(start_site, station):
    site = start_site(station=station)
    for correction in ({"port": station.port}, None):
        site.owner.call("PATCH", "/api/settings", {"station": {"port": find_free_port()}})
        site.advance(10)
        assert get_trouble_names(site) == ["monitoring station"]
        site.owner.call("PATCH", "/api/settings", {"station": correction})
        assert get_trouble_names(site) == []


def test_e1_corrected_broker_recovers(shop, broker):
    live = shop(
        f"contacts = [{{name = 'door', topic = 'door'}}]\nmqtt = {{host = '127.0.0.1', port = {find_free_port()}}}"
    )
    wait_until(lambda: "MQTT" in get_trouble_names(live))
    live.sign_in_owner().call("PATCH", "/api/settings", {"mqtt": {"port": broker.port}})
    wait_until(lambda: get_trouble_names(live) == [])


def test_e2_recipient_is_told_of_a_sensor_with_their_name(start_site, inbox):
    site = start_site(recipients=[{"name": "till", "url": f"{inbox.url}/till"}])
    site.offline_names.add("till")
    site.advance(15)
    assert inbox.get_titles("till") == [TROUBLE_TITLE]


def test_e3_slow_pairing_is_no_trouble_and_a_later_failure_is(start_site, inbox):
    site = start_site()
    site.offline_names.add("old phone")
    site.owner.pair_device("sensor", "old phone")
    site.advance(120)
    assert inbox.attempts == []
    site.offline_names.clear()
    site.advance(10)
    site.offline_names.add("old phone")
    site.advance(15)
    assert inbox.get_titles("owner") == [TROUBLE_TITLE]


def test_e3_each_new_cause_is_sent(start_site, inbox):
    site = start_site()
    for is_offline in (True, False, True, False):
        site.offline_names = {"till"} if is_offline else set()
        site.advance(15)
    site.submit(Health.of("till", 0, Fault(FaultCode.COVERED)))
    lost, covered = get_trouble_messages(inbox, "owner")
    assert "nothing arrives" in lost and "blocked" in covered


def test_e4_reload_with_a_failing_output_changes_nothing(start_site, monkeypatch):
    def create_output():
        raise MultisecError("The plug-in `diary` cannot start.")

    monkeypatch.setattr(
        "multisec.extensions.chosen",
        lambda kind, config: {name: create_output for name in config.plugins if kind == "outputs"},
    )
    site = start_site()
    site.edit_config_file(
        site.config | {"timing": {"exit_delay_s": 0, "siren_s": 7}, "plugins": {"diary": {}}, "name": "New"}
    )
    assert get_trouble_names(site) == ["config"]
    settings = site.owner.call("GET", "/api/settings")
    assert (settings["name"], settings["timing"]["siren_s"]) == ("multisec", 180)


def test_e5_door_that_is_open_at_arming_is_named_and_does_not_trip_on_a_status_report(shop, broker, inbox):
    contact = "contacts = [{name = 'patio', topic = 'z/patio', key = 'contact', active = ['false']}]"
    broker.publish("z/patio", '{"contact": false}', retain=True)
    live = shop(f"{NO_DELAYS}{contact}\nrecipients = [{{name = 'a', url = '{inbox.url}/a'}}]\n{broker.config}")
    wait_until(lambda: live.get_status()["contacts"][0]["open"])
    assert "patio is open" in run_multisec("arm", "--data-dir", live.data_directory).stdout
    assert "patio" in wait_until(lambda: inbox.messages.get("a"))[0]["message"]
    for payload in ({"contact": False, "battery": 80}, {"contact": True}):
        broker.publish("z/patio", json.dumps(payload))
    wait_until(lambda: not live.get_status()["contacts"][0]["open"])
    assert live.state == "armed"
    broker.publish("z/patio", '{"contact": false}')
    wait_until(lambda: live.state == "triggered")


@pytest.mark.parametrize(
    ("topic", "offline", "online"),
    [
        ("z/door", "unavailable", "off"),
        ("z/door/availability", '{"state":"offline"}', "online"),
        ("z/bridge/state", "offline", "online"),
    ],
)
def test_e5_unavailable_contact_is_trouble(shop, broker, topic, offline, online):
    live = shop("contacts = [{name = 'door', topic = 'z/door'}]\n" + broker.config)
    broker.wait_for_payload("multisec/availability", "online")
    broker.publish(topic, offline)
    wait_until(lambda: get_trouble_names(live) == ["door"] and live.get_logged_labels("notice") == ["trouble"], 10)
    broker.wait_for_payload("multisec/trouble/door", "ON")
    broker.publish(topic, online)
    wait_until(lambda: get_trouble_names(live) == [])


def test_e6_undelivered_covert_alarm_shows_with_threats_only(start_site, inbox):
    site, inbox.accepts = start_site(), lambda path: False
    site.press_panic()
    site.advance(10)
    assert site.owner.call("GET", "/api/live")["troubles"] == []
    (trouble,) = site.owner.call("GET", "/api/live", threats=True)["troubles"]
    assert (trouble["name"], "covert alarm has not been delivered" in trouble["detail"]) == ("brother", True)
    inbox.accepts = lambda path: True
    site.advance(30)
    assert site.owner.call("GET", "/api/live", threats=True)["troubles"] == []


def test_e7_refused_password_is_retried_after_minutes(start_site, inbox, http_server):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            server.login_count += "Authorization" in self.headers
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()

    server = http_server(Camera)
    server.login_count = 0
    site = start_site(
        microphones=[], cameras=[{"name": "yard", "url": f"http://admin:wrong@127.0.0.1:{server.server_port}/"}]
    )
    site.offline_names.add("yard")
    site.scheduler.runs_sources = True
    site.advance(1800, step_s=5)
    assert 2 <= server.login_count < 7
    (message,) = get_trouble_messages(inbox, "owner")
    assert "password" in message and "minutes" in message


def report_contact(site, is_active):
    site.submit(ContactReport(source="door", t=0, label="door_open", is_active=is_active))


@pytest.mark.parametrize("gap", ["restart", "outage"])
def test_door_that_closed_unobserved_still_trips(start_site, inbox, gap):
    site = start_site()
    report_contact(site, False)
    report_contact(site, True)
    if gap == "restart":
        site.restart()
    else:
        site.submit(Health.of("door", 0, Fault(FaultCode.BROKER_UNREACHABLE)), Health.of("door", 0, ""))
    site.advance(40)
    site.arm()
    assert not site.get_status()["contacts"][0]["open"]
    report_contact(site, True)
    assert site.state == "pending"


@pytest.mark.parametrize("settings", [{}, {"key": "motion"}])
def test_sensor_that_sends_no_release_trips_after_every_arming(start_site, settings):
    site = start_site(
        contacts=[{"name": "door", "topic": "rf/door", **settings}],
        mqtt={"host": "127.0.0.1", "port": find_free_port()},
    )
    for _ in range(3):
        site.arm()
        report_contact(site, True)
        assert site.state == "pending"
        site.disarm()
    assert not site.get_status()["contacts"][0]["open"]


def test_port_that_is_no_broker_is_trouble(shop):
    with socket.create_server(("127.0.0.1", 0)) as server:
        mqtt = f"mqtt = {{host = '127.0.0.1', port = {server.getsockname()[1]}}}"
        live = shop(f"contacts = [{{name = 'button', topic = 'z/button', label = 'duress'}}]\n{mqtt}")
        wait_until(lambda: set(get_trouble_names(live)) == {"MQTT", "button"}, 15)
