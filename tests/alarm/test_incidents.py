from datetime import datetime, timedelta

import pytest
from helpers.engine import FakeShop

from multisec.config import Hours
from multisec.events import Alarm, Notice, State
from multisec.runtime.monitors import ClosingTimeMonitor

MONDAY = datetime(2027, 1, 4)


def told(shop):
    return [each for each in shop.events if isinstance(each, Alarm | Notice) and each.news and each.incident]


def test_an_incident_ends_after_a_quiet_minute():
    shop = FakeShop()
    for gap_s, source in ((0, "till"), (40, "door"), (40, "till"), (61, "door")):
        shop.wait(gap_s)
        shop.detect("glass_break", source=source)
    assert [each.incident for each in told(shop)] == ["1", "2"]


@pytest.mark.parametrize(
    ("labels", "news"), [(["loud_noise", "glass_break", "person"], 3), (["person", "glass_break", "loud_noise"], 1)]
)
def test_only_what_is_graver_is_news(labels, news):
    shop = FakeShop(State.ARMED)
    for label in labels:
        shop.detect(label, times=3)
    assert len([each for each in told(shop) if each.kind == "notice"]) == news


@pytest.mark.parametrize(("unarmed", "acts"), [("remind", ["unarmed"]), ("arm", ["arm", "auto_armed"])])
def test_closing_time_acts_once_even_if_the_clock_jumps_an_hour_each_way(unarmed, acts):
    hours, closing = Hours(mon="09:00-14:00, 16:00-02:00", unarmed=unarmed, grace_min=150), ClosingTimeMonitor(MONDAY)
    found = {
        hour: [each.label for each in events]
        for hour in (9, 14, 16.6, 26, 28.4, 28.5, 27.5, 28.6, 29.6, 40)
        if (events := closing.check(hours, State.DISARMED, MONDAY + timedelta(hours=hour)))
    }
    assert found == {28.5: acts}
    assert ClosingTimeMonitor(MONDAY).check(hours, State.ARMED, MONDAY + timedelta(hours=29)) == []


def test_a_doubtful_sound_is_logged_in_the_open_shop_and_is_an_intrusion_in_the_closed_one():
    shop, closed = FakeShop(), FakeShop(State.ARMED)
    for each in (shop, closed):
        each.detect("glass_break", score=0.6)
    assert (told(shop), shop.events[-1].logged, closed.state) == ([], True, State.PENDING)
    shop.detect("glass_break", score=0.9)
    assert [each.label for each in told(shop)] == ["glass_break"]


@pytest.mark.parametrize("source", ["till", "door"])
def test_a_false_handgun_alarm_does_not_swallow_the_real_one(source):
    shop = FakeShop()
    shop.detect("handgun", times=3, track=0)
    shop.wait(15)
    shop.detect("handgun", source=source, times=3, track=1)
    assert [(each.source, each.incident) for each in told(shop)] == [("till", "1"), (source, "1")]


def test_nor_does_a_look_alike_that_stays_in_view():
    shop = FakeShop()
    for frame in range(180):
        shop.wait(1 / 3)
        for track in (0, 1) if frame >= 90 else (0,):
            shop.detect("handgun", track=track)
    assert [round(each.t) for each in told(shop)] == [1, 31]


def test_a_handgun_that_two_cameras_keep_losing_and_finding_is_one_message():
    shop = FakeShop()
    for track in range(20):
        for source in ("till", "door"):
            shop.detect("handgun", source=source, times=4, track=track)
        shop.wait(4)
    assert len(told(shop)) == 1
