"""Home Assistant's side of a real mosquitto, and relays and pings over HTTP."""

import json
from http.server import BaseHTTPRequestHandler

import pytest
from helpers.live_site import NO_DELAYS, get_fault_text
from helpers.panel import DURESS_PIN, PIN, PanelClient
from helpers.system import wait_until

from multisec.i18n.faults import FaultCode


@pytest.fixture
def device(http_server):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.calls.append(self.path)
            self.send_response(200)
            self.end_headers()

    server = http_server(Handler)
    server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}"
    return server


def test_home_assistant_finds_the_panel_arms_it_and_needs_a_pin_to_disarm(shop, broker):
    broker.publish("multisec/command", "ARM_AWAY", retain=True)
    live = shop(NO_DELAYS + 'microphones = [{name = "caja ñ", device = "phone"}]\n' + broker.config)
    live.sign_in_owner()
    broker.wait_for_payload("multisec/availability", "online")
    broker.wait_for_payload("multisec/state", "disarmed")
    entities = [json.loads(payload) for topic, payload in broker.messages if topic.endswith("/config")]
    assert {"Vidrio roto", "caja ñ"} <= {each["name"] for each in entities}
    assert not any(word in str(broker.messages) for word in ("handgun", "duress", "covert"))
    broker.send_panel_command("ARM_AWAY")
    broker.wait_for_payload("multisec/state", "armed_away")
    for code in (None, "0000"):
        broker.send_panel_command("DISARM", code)
    broker.publish("multisec/command", "DISARM")
    live.detect("glass_break")
    broker.wait_for_payload("multisec/detection/glass_break", "ON")
    broker.wait_for_payload("multisec/state", "triggered")
    assert live.get_logged_labels("state") == ["disarmed", "armed", "triggered"]
    broker.send_panel_command("DISARM", PIN)
    broker.wait_for_payload("multisec/state", "disarmed")
    broker.messages.clear()
    broker.publish("homeassistant/status", "online")
    wait_until(lambda: broker.get_payloads("homeassistant/alarm_control_panel/multisec/state/config"))


def test_a_duress_disarm_and_a_handgun_look_like_a_plain_disarm(shop, broker):
    live = shop(NO_DELAYS + broker.config)
    live.sign_in_owner()
    broker.wait_for_payload("multisec/availability", "online")
    stories = []
    for pin in (PIN, DURESS_PIN):
        broker.send_panel_command("ARM_AWAY")
        broker.wait_for_payload("multisec/state", "armed_away")
        start = len(broker.messages)
        broker.send_panel_command("DISARM", pin)
        broker.wait_for_payload("multisec/state", "disarmed")
        live.detect("handgun", times=3 * (pin == DURESS_PIN))
        broker.send_panel_command("ARM_AWAY")
        broker.wait_for_payload("multisec/state", "armed_away")
        stories.append([each for each in broker.messages[start:] if each[0] != "multisec/command"])
    assert stories[0] == stories[1]
    assert live.get_logged_labels("alarm") == ["duress", "handgun"]


def test_covert_alarms_have_a_topic_of_their_own_when_asked_for(shop, broker):
    live = shop(broker.config + "covert = true")
    broker.wait_for_payload("multisec/availability", "online")
    live.send_command("duress")
    assert json.loads(wait_until(lambda: broker.get_payloads("multisec/covert"))[0])["label"] == "duress"
    assert set(broker.get_payloads("multisec/state")) == {"disarmed"}


def test_a_broker_that_restarts_is_trouble_and_is_told_all_again_and_a_killed_pc_goes_offline(run, broker):
    service = run("speaker.enabled = false\n" + broker.config)
    broker.wait_for_payload("multisec/availability", "online")
    broker.stop()
    wait_until(
        lambda: (
            service.get_status()["troubles"]
            == [{"name": "MQTT", "detail": get_fault_text(FaultCode.BROKER_UNREACHABLE)}]
        )
    )
    broker.messages.clear()
    broker.start()
    broker.wait_for_payload("multisec/state", "disarmed")
    broker.wait_for_payload("multisec/availability", "online")
    service.process.kill()
    broker.wait_for_payload("multisec/availability", "offline")


def test_a_door_contact_trips_the_alarm_and_both_kinds_of_relay_follow_the_siren(shop, broker, device):
    live = shop(f"""{NO_DELAYS}
        contacts = [{{name = "door", topic = "zigbee/door", key = "contact", active = ["false"]}}, {{name = "back"}}]
        relays = [
            {{name = "a", topic = "horn"}}, {{name = "b", on_url = "{device.url}/on", off_url = "{device.url}/off"}},
        ]
        {broker.config}""")
    broker.wait_for_payload("horn", "OFF")
    live.send_command("arm")
    broker.publish("zigbee/door", '{"contact": true}')
    broker.publish("zigbee/door", '{"battery": 5}')
    assert live.state == "armed"
    broker.publish("zigbee/door", '{"contact": false}')
    broker.wait_for_payload("horn", "ON")
    wait_until(lambda: device.calls[-1:] == ["/on"])
    live.send_command("disarm")
    broker.wait_for_payload("horn", "OFF")
    wait_until(lambda: device.calls[-1:] == ["/off"])

    token = live.sign_in_owner().call("POST", "/api/tokens", {"name": "back", "role": "sensor"})["token"]
    (contact := PanelClient(live.site.origin)).headers["Authorization"] = f"Bearer {token}"
    live.send_command("arm")
    assert contact.post("/api/contact?name=door").status_code == 404
    contact.call("POST", "/api/contact")
    assert (live.state, live.get_logged_labels("alarm")) == ("triggered", ["door_open"] * 2)


def test_the_still_alive_address_is_called_until_the_service_stops(shop, device):
    live = shop(f'alive = {{url = "{device.url}/ping", every_s = 1}}')
    wait_until(lambda: device.calls[:2] == ["/ping"] * 2)
    device.shutdown()
    device.server_close()
    wait_until(
        lambda: (
            live.get_status()["troubles"]
            == [{"name": "still-alive address", "detail": get_fault_text(FaultCode.TIMEOUT)}]
        )
    )
