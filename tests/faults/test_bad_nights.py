"""A bad night sends a few messages and a summary, and masks no real intrusion."""

import pytest

from multisec.events import Notice

NIGHT_S, STEP_S = 8 * 3600, 10


def trip_door(site, elapsed_s):
    if elapsed_s % 20 == 0:
        site.detect("door_open", "door")


def make_camera_outage(period_s, outage_s):
    def drop_camera(site, elapsed_s):
        site.offline_names = {"till"} if elapsed_s % period_s < outage_s else set()

    return drop_camera


def make_bang(label, period_s=90):
    def bang(site, elapsed_s):
        if elapsed_s % period_s == 0:
            site.detect(label)

    return bang


NIGHTS = {
    "door every 20 s": trip_door,
    "camera out every 5 minutes": make_camera_outage(300, 60),
    "camera out after every 5 good minutes": make_camera_outage(380, 60),
    "loud noise every 90 s": make_bang("loud_noise"),
    "shot every 90 s": make_bang("gunshot"),
    "glass every 15 minutes": make_bang("glass_break", 900),
}


def assert_intrusion_gets_through(site, inbox):
    message_count = len(inbox.messages["owner"])
    site.trip("back")
    site.advance(31)
    assert site.siren.is_on
    assert {"Intrusion", "Alarm triggered"} <= set(inbox.get_titles("owner")[message_count:])


@pytest.mark.parametrize("disturb", NIGHTS.values(), ids=NIGHTS)
def test_k8_bad_night_sends_at_most_10_messages(start_site, inbox, station, disturb):
    site = start_site(station=station)
    site.arm()
    for elapsed_s in range(0, NIGHT_S, STEP_S):
        disturb(site, elapsed_s)
        site.advance(STEP_S, STEP_S)
        if elapsed_s == NIGHT_S // 2:
            site.restart()
    titles = inbox.get_titles("owner")
    assert len(titles) <= 10 and len(station.reports) <= 10 and site.siren.on_count <= 2, titles
    assert "Summary of repeated alerts" in titles
    assert_intrusion_gets_through(site, inbox)


@pytest.mark.parametrize("is_armed", [True, False])
def test_k8_64_cameras_lost_at_once_share_a_message(start_site, inbox, is_armed):
    names = [f"camera {number}" for number in range(64)]
    site = start_site(cameras=[{"name": name, "device": "phone", "sound": False} for name in names])
    if is_armed:
        site.arm()
    for name in names:
        site.offline_names.add(name)
        site.advance(0.1)
    site.advance(60)
    assert len(inbox.messages["owner"]) <= 10
    assert any("(+52)" in message["message"] for message in inbox.messages["owner"])
    site.offline_names.clear()
    site.advance(330, step_s=5)
    assert len(inbox.messages["owner"]) <= 10
    site.arm()
    assert_intrusion_gets_through(site, inbox)


def test_swinger_shutdown_spares_other_rules_and_ends_at_the_disarm(start_site, inbox):
    site = start_site()
    site.arm()
    for _ in range(3):
        site.detect("glass_break", "till")
        site.advance(220, step_s=5)
    assert site.siren.on_count == 2
    site.detect("person", "till", times=3)
    assert site.state == "pending"
    site.disarm()
    assert "Breaking glass · till: 1" in inbox.messages["owner"][-1]["message"]
    site.arm()
    site.detect("glass_break", "till")
    assert site.state == "pending"


def test_camera_that_fails_for_good_after_many_outages_is_still_reported(start_site, inbox):
    site = start_site()
    site.arm()
    for elapsed_s in range(0, 1500, STEP_S):
        NIGHTS["camera out every 5 minutes"](site, elapsed_s)
        site.advance(STEP_S, STEP_S)
    assert inbox.get_titles("owner").count("Sabotage") == 2
    site.offline_names = {"till"}
    site.advance(620, STEP_S)
    assert inbox.get_titles("owner").count("Sabotage") == 3


@pytest.mark.parametrize(("label", "title"), [("smoke_alarm", "Smoke alarm"), ("gunshot", "Gunshot")])
def test_k9_trouble_notices_evict_no_alarm(start_site, inbox, label, title):
    site, inbox.accepts = start_site(recipients=[{"name": "owner", "url": f"{inbox.url}/owner"}]), lambda path: False
    site.detect(label)
    site.submit(*(Notice(source=f"relay {number}", t=0, label="trouble") for number in range(600)))
    inbox.accepts = lambda path: True
    site.advance(1)
    assert title in inbox.get_titles("owner")[:2]
    assert len(inbox.messages["owner"]) == 501


@pytest.mark.parametrize("false_alarm_count", [1, 2])
def test_k8_intrusion_during_a_false_alarms_siren_sounds_and_is_sent(start_site, inbox, station, false_alarm_count):
    site = start_site(station=station, timing={"exit_delay_s": 0, "entry_delay_s": 0, "siren_s": 30})
    site.arm()
    for _ in range(false_alarm_count):
        site.advance(5)
        site.trip("door")
        site.advance(28)
    site.trip("back")
    site.advance(25)
    assert site.siren.is_on and "BA005" in station.reports
    assert any(message["title"] == "Intrusion" and "back" in message["message"] for message in inbox.messages["owner"])
