"""pysiaalarm, an independent receiver, is the monitoring station."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from helpers.fake_time import FakeClock
from helpers.live_site import NO_DELAYS, get_fault_text
from helpers.panel import DURESS_PIN, PIN
from helpers.servers import serve_station
from helpers.system import find_free_port, wait_until

from multisec.config import Station
from multisec.errors import MultisecError
from multisec.i18n.faults import FaultCode
from multisec.integrations.station import dc09
from multisec.integrations.station.channel import StationChannel

KEY = "0123456789canary"


@pytest.fixture
def linked(shop, monkeypatch):
    monkeypatch.setattr("multisec.integrations.station.router.CANCEL_DELAY_S", 0.3)
    with ExitStack() as stack:

        def start(settings="", key=None):
            events = stack.enter_context(serve_station(port := find_free_port(), key))
            text = f'{NO_DELAYS}contacts = [{{name = "door"}}, {{name = "till"}}]\n[station]\nhost = "127.0.0.1"\n'
            live = shop(f'{text}port = {port}\naccount = "a123"\n{settings}\n' + f'key_text = "{key}"' * bool(key))
            live.events, live.codes = events, lambda: [each.code for each in events if "NULL" not in each.full_message]
            live.settled = lambda: wait_until(lambda: not live.get_waiting_messages()) and live.codes()
            return live

        yield start


@pytest.mark.parametrize("key", [None, KEY])
@pytest.mark.parametrize(("form", "burglary"), [("sia", "BA002"), ("contact_id", "1130 01 002")])
def test_a_night_with_a_burglary_and_a_cancel(linked, form, burglary, key):
    live = linked(f'format = "{form}"\nabort_window_s = 0\nheartbeat_s = 1', key)
    live.send_command("arm")
    wait_until(live.codes)
    live.detect("glass_break")
    wait_until(lambda: "BA" in live.codes())
    live.send_command("disarm")
    wait_until(lambda: len(live.settled()) == 4)
    assert live.codes() == ["CL", "BA", "OP", "BC" if form == "sia" else "OC"]  # the receiver's name for 406
    assert any(burglary in (each.content or "") for each in live.events)
    assert all(bool(each.encrypted) == bool(key) and each.valid_timestamp for each in live.events)
    wait_until(lambda: sum("NULL" in each.full_message for each in live.events) > 1)


def test_a_disarm_in_the_abort_window_reports_no_burglary(linked):
    live = linked()
    live.send_command("arm")
    live.detect("glass_break", "door")
    live.detect("glass_break", "till")
    assert live.state == "triggered"
    live.send_command("disarm")
    assert live.settled() == ["CL", "OP"]


def test_a_duress_pin_goes_at_once_and_no_cancel_follows(linked):
    live = linked("abort_window_s = 0")
    owner = live.sign_in_owner()
    live.send_command("arm")
    live.detect("glass_break")
    wait_until(lambda: "BA" in live.codes())
    owner.call("POST", "/api/disarm", {"pin": DURESS_PIN})
    assert sorted(live.settled()) == ["BA", "CL", "HA", "OP"]
    owner.call("POST", "/api/arm")
    owner.call("POST", "/api/disarm", {"pin": PIN})
    assert live.settled()[4:] == ["CL", "OP"]


@pytest.mark.parametrize(("labels", "code"), [(("scream", "gunshot"), "HA"), (("door_open", "glass_break"), "BV")])
def test_a_verified_alarm_does_not_wait_for_the_abort_window(linked, labels, code):
    live = linked('[rules.break_in]\nlabels = ["door_open", "glass_break"]\nneed = 2\nclosed = ["intrusion"]')
    live.send_command("arm")
    for label, source in zip(labels, ("door", "till"), strict=True):
        live.detect(label, source)
    wait_until(lambda: code in live.codes(), 20)
    assert "BA" not in live.codes()


def test_a_lone_handgun_waits_for_someone_to_confirm_it(linked):
    live = linked()
    owner = live.sign_in_owner()
    live.detect("handgun", times=3)
    assert (live.get_logged_labels("alarm"), live.settled()) == (["handgun"], [])
    for _ in range(2):
        owner.call("POST", f"/api/incidents/{live.incidents[0].id}/confirm")
    assert live.settled() == ["HA"]


def test_or_it_goes_at_once_if_the_config_says_so(linked):
    live = linked("confirm_handgun = false")
    live.detect("handgun", times=3)
    assert live.settled() == ["HA"]


def test_a_clock_that_is_an_hour_out_is_corrected_and_a_wrong_key_is_named():
    def tell(key, port):
        settings = Station(host="127.0.0.1", port=port, account="A123", key=key.encode().hex())
        StationChannel(settings, FakeClock(time.time() - 3600)).send_report(dc09.Report("duress", 1))

    with serve_station(port := find_free_port(), KEY) as events:
        tell(KEY, port)
        assert wait_until(lambda: [each.code for each in events]) == ["HA"]
        with pytest.raises(MultisecError, match=get_fault_text(FaultCode.STATION_REFUSED)):
            tell(KEY[::-1], port)
    with pytest.raises(MultisecError, match=get_fault_text(FaultCode.STATION_UNREACHABLE)):
        tell(KEY, port)


@pytest.mark.parametrize("key", [None, KEY])
@pytest.mark.parametrize("report_format", ["sia", "contact_id"])
def test_receiver_parses_the_time_of_occurrence(report_format, key):
    with serve_station(port := find_free_port(), key) as events:
        settings = Station(host="127.0.0.1", port=port, account="A123", key_text=key, format=report_format)
        report = dc09.Report("burglary", 1, datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC))
        StationChannel(settings, FakeClock(time.time())).send_report(report)
        (event,) = wait_until(lambda: events)
    assert (event.code, [(block.identifier, block.value) for block in event.extended_data]) == (
        "BA",
        [("H", "03:04:05,01-02-2027")],
    )


def test_the_length_field_which_that_receiver_does_not_check():
    sent = dc09.encode_frame(
        Station(host="a", port=1, account="1234"), 7, dc09.Report("burglary", 1), datetime(2027, 1, 2, 3, 4, 5)
    )
    assert sent[9:] == b'"SIA-DCS"0007L0#1234[#1234|Nri1/BA001]_03:04:05,01-02-2027\r'
    assert (int(sent[5:9], 16), dc09.compute_crc("123456789")) == (len(sent) - 10, 0xBB3D)
