"""The parsers that this project wrote take anything, and give a result or an error that names its cause."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from helpers.system import ROOT
from hypothesis import given
from hypothesis import strategies as st

from multisec.config import Contact, Hours, Station
from multisec.config_file import parse_config
from multisec.errors import MultisecError
from multisec.integrations.mqtt.payloads import parse_availability, parse_command, parse_contact_value
from multisec.integrations.station import dc09
from multisec.sources import brands, onvif
from multisec.sources.stream import escape_credentials

STATION = Station(host="a", port=1, account="1234", key_text="0123456789abcdef")
SIGNS = st.text(st.sampled_from("\"'[]{}<>=#:/@%&|\\,.-_ \n\r\x000179aeñ"), max_size=8)


def damaged(sample):
    """The sample, with a few stretches replaced."""

    def apply(edits):
        text = sample
        for at, length, new in edits:
            text = text[:at] + new + text[at + length :]
        return text

    return st.lists(st.tuples(st.integers(0, len(sample)), st.integers(0, 6), SIGNS), max_size=3).map(apply)


@given(damaged("\n".join(e for e in (ROOT / "config.example.toml").read_text("utf-8").splitlines() if e[:1] != "#")))
def test_a_config(text):
    try:
        assert parse_config(text, Path("shop.toml")).rules
    except MultisecError as error:
        assert "shop.toml" in str(error) and "secret" not in str(error)


@given(damaged("09:00-14:00, 16:00-24:00"), st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)))
def test_opening_hours(text, now):
    with suppress(ValueError):  # which is how pydantic refuses
        hours = Hours(mon=text)
        assert (hours.due(now) or now) <= now


@given(damaged('"*ACK"0001L0#1234[' + "AB" * 32) | damaged('"NAK"0000R0L0A0[]_10:00:00,01-02-2027'), st.booleans())
def test_a_stations_reply(body, is_intact):
    reply = dc09.parse_reply(STATION, f"\n{dc09.compute_crc(body) ^ (not is_intact):04X}0000{body}\r".encode())
    assert reply is None or (is_intact and (dc09.parse_reply_time(reply) or datetime.now(UTC)).tzinfo)


@given(damaged('{"action": "DISARM", "code": "1234", "contact": false}').map(str.encode) | st.binary())
def test_an_mqtt_message(payload):
    assert (parse_command(payload) or ["arm"])[0] in ("arm", "disarm")
    assert parse_contact_value(Contact(name="a", key="contact"), payload, True) in (None, True, False)
    assert parse_availability(payload, "state") in (None, True, False)


@given(damaged('<?xml version="1.0" encoding="utf-8"?><a><Scopes>a/b</Scopes><XAddrs>http://[::1]:80/</XAddrs></a>'))
def test_an_onvif_answer(text):
    assert all(each.address.startswith("host:") for each in onvif.parse_match(text.encode(), "host"))


@given(st.sampled_from([*brands.PATHS, "url"]), damaged("rtsp://192.168.1.50:554/a"), SIGNS)
def test_a_cameras_address(brand, address, password):
    with suppress(MultisecError):
        assert all("://" in escape_credentials(each) for each in brands.stream_urls(brand, address, "admin", password))
