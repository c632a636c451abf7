"""A stranger cannot silence, disarm or blind the alarm."""

import pytest
from helpers.panel import DURESS_PIN

from multisec.events import Health
from multisec.i18n.faults import Fault, FaultCode

DURESS_PHRASE, DISARM_PHRASE = ("duress_word", "duress_word"), ("wake_word", "disarm_word")


@pytest.mark.parametrize("trick", ["phrase", "phrase before arming", "handgun"])
def test_b1_stranger_cannot_hold_the_siren(start_site, inbox, trick):
    site = start_site()
    if trick == "phrase before arming":
        site.say(*DURESS_PHRASE)
    site.arm()
    if trick == "phrase":
        site.say(*DURESS_PHRASE, source="store")
    elif trick == "handgun":
        site.detect("handgun", "till", times=3)
    site.detect("glass_break")
    site.advance(31)
    assert site.siren.is_on
    assert {"Intrusion", "Alarm triggered"} <= set(inbox.get_titles("owner"))
    assert "Covert alarm" in inbox.get_titles("brother")
    assert "Covert alarm" not in inbox.get_titles("owner")


def test_button_stops_a_siren_that_is_sounding(start_site):
    site = start_site()
    site.arm()
    site.trip("door")
    site.advance(31)
    assert site.siren.is_on
    site.trip("button")
    assert not site.siren.is_on


@pytest.mark.parametrize("state", ["arming", "armed", "pending"])
def test_b2_voice_arms_and_does_not_disarm(start_site, inbox, state):
    site = start_site(timing={"exit_delay_s": 60 * (state == "arming")})
    site.say("wake_word", "arm_word")
    if state == "pending":
        site.detect("glass_break")
    site.say(*DISARM_PHRASE)
    assert site.state == state
    assert "use a PIN" in inbox.messages["owner"][-1]["message"]


def test_b2_third_refused_voice_sends_the_recording(start_site, inbox):
    site = start_site(cameras=[])
    site.arm()
    for _ in range(6):
        site.say(*DISARM_PHRASE)
    site.advance(15)
    assert inbox.get_titles("owner") == [
        *["Voice command refused"] * 2,
        "Three attempts to disarm by voice",
        "Recording",
    ]
    assert inbox.messages["owner"][-1]["attachments"][0]["filename"].endswith(".m4a")


def test_b3_cut_cable_is_an_alarm_with_the_last_seconds(start_site, inbox):
    site = start_site()
    site.advance(12)
    site.arm()
    site.offline_names.add("till")
    site.advance(28)
    assert inbox.get_titles("owner") == []
    site.advance(4)
    alarm, clip = inbox.messages["owner"]
    assert (alarm["title"], "/reply#" in alarm["message"], site.state) == ("Sabotage", True, "armed")
    assert [message["attachments"][0]["mimetype"] for message in (alarm, clip)] == ["image/jpeg", "video/mp4"]


def test_b3_sabotage_after_a_person_was_seen_is_an_intrusion(start_site):
    site = start_site()
    site.arm()
    site.detect("person", "till")  # one frame, too few for its own rule
    site.offline_names.add("till")
    site.advance(62)
    assert (site.state, site.siren.is_on) == ("triggered", True)


@pytest.mark.parametrize(
    ("code", "is_armed", "title"),
    [
        *((code, True, "Sabotage") for code in (FaultCode.COVERED, FaultCode.TURNED, FaultCode.NO_SIGNAL)),
        *((code, True, "A device is in trouble") for code in (FaultCode.DARK, FaultCode.FROZEN)),
        (FaultCode.COVERED, False, "A device is in trouble"),
    ],
)
def test_blind_camera_is_sabotage_only_while_closed_and_darkness_never(start_site, inbox, code, is_armed, title):
    site = start_site()
    if is_armed:
        site.arm()
    site.submit(Health.of("till", 0, Fault(code)))
    assert inbox.get_titles("owner")[0] == title


def test_camera_that_was_dead_before_arming_is_no_sabotage(start_site, inbox):
    site = start_site()
    site.offline_names.add("till")
    site.advance(15)
    site.arm()
    site.advance(60)
    site.restart()
    site.advance(60)
    assert inbox.get_titles("owner") == ["A device is in trouble"]


@pytest.mark.parametrize("confirm_handgun", [True, False])
def test_b4_one_microphone_is_not_verified_until_a_person_confirms(start_site, inbox, station, confirm_handgun):
    site = start_site(station=station)
    site.owner.call("PATCH", "/api/settings", {"station": {"confirm_handgun": confirm_handgun}})
    site.detect("scream")
    site.detect("gunshot")
    assert "Covert alarm" in inbox.get_titles("brother")
    assert station.reports == []
    (incident_id,) = site.owner.call("GET", "/api/live", threats=True)["covert"]
    assert site.owner.call("GET", f"/api/incidents/{incident_id}")["to_confirm"]
    site.owner.call("POST", f"/api/incidents/{incident_id}/confirm")
    assert station.reports == ["HA002"]


@pytest.mark.parametrize(("label", "source"), [("handgun", "counter"), ("gunshot", "store")])
def test_independent_evidence_verifies_a_holdup_that_was_not(start_site, station, label, source):
    site = start_site(station=station)
    site.detect("scream")
    site.detect("gunshot")
    site.detect(label, source)
    assert [report[:2] for report in station.reports] == ["HA"]


@pytest.mark.parametrize(("device_name", "options"), [("Luis", {}), ("luis ", {}), ("Moto G", {"person": "Luis"})])
def test_b5_removed_person_loses_their_phone(start_site, device_name, options):
    site = start_site()
    site.owner.call("PUT", "/api/people", {"name": "Luis", "pin": "1111"})
    phone, other_phone = site.owner.pair_device("staff", device_name, **options), site.owner.pair_device("staff", "Ana")
    link = site.owner.call("POST", "/api/invitations", {"role": "staff", "name": device_name, **options})["link"]
    (key,) = (key for key in site.owner.call("GET", "/api/keys") if key["name"] == device_name)
    site.owner.call("PATCH", f"/api/keys/{key['id']}", {"name": "a blue phone"})
    site.owner.call("DELETE", "/api/people", name="Luis")
    assert [phone.get("/api/state").status_code, phone.post("/api/panic").status_code] == [401, 401]
    assert phone.post("/api/pair", json={"code": link.partition("#")[2]}).status_code == 401
    assert other_phone.call("POST", "/api/disarm", {"pin": DURESS_PIN})["state"] == "disarmed"
