import pytest
from helpers.engine import FakeShop

from multisec.events import Detection, Health, State


def test_a_night_with_a_burglar():
    shop = FakeShop()
    shop.say("wake_word", "arm_word")
    shop.detect("person", times=5)  # the owner, leaving
    shop.wait(58)
    assert (shop.state, shop.labels("alarm")) == (State.ARMING, [])
    shop.wait(1)
    shop.detect("glass_break")
    shop.wait(29)
    assert (shop.state, shop.siren, shop.labels("notice")) == (State.PENDING, False, ["intrusion"])
    shop.wait(2)
    assert (shop.state, shop.siren) == (State.TRIGGERED, True)
    shop.wait(180)
    assert not shop.siren
    assert shop.labels("state") == ["arming", "armed", "pending", "triggered", "armed"]


def test_pin_disarms_in_the_entry_delay_and_that_is_announced():
    shop = FakeShop(State.ARMED)
    shop.detect("person", times=3)
    shop.type("disarm")
    shop.wait(100)
    assert (shop.labels("state"), shop.labels("siren")) == (["pending", "disarmed"], [])
    assert [(e.label, e.source) for e in shop.events if e.kind == "notice"][-1] == ("disarmed", "command line")


def test_only_a_key_ends_a_triggered_alarm():
    shop = FakeShop(State.ARMED)
    shop.detect("glass_break")
    shop.wait(30)
    shop.say("wake_word", "disarm_word", "wake_word", "arm_word")
    assert (shop.state, shop.siren, shop.labels("notice")[-1]) == (State.TRIGGERED, True, "refused")
    shop.type("disarm")
    assert (shop.state, shop.siren) == (State.DISARMED, False)


def outcome(shop, label):
    kinds = {"covert" if event.covert else "" for event in shop.events if event.kind == "alarm"}
    kinds |= {"intrusion" if shop.state is State.PENDING else "", "notice" if label in shop.labels("notice") else ""}
    kinds |= {"log" for event in shop.events if event.kind == "detection" and event.logged}
    return " ".join(sorted(kinds - {""}))


@pytest.mark.parametrize(
    ("labels", "when_open", "when_closed"),
    [
        ("handgun", "covert", "covert intrusion"),
        ("person", "", "intrusion"),
        ("glass_break scream gunshot drone", "notice", "intrusion"),
        ("smoke_alarm explosion", "notice", "notice"),
        ("door_slam loud_noise", "log", "notice"),
        ("knife siren baby_cry dog_bark car_horn doorbell", "log", "log"),
    ],
)
def test_the_default_rules(labels, when_open, when_closed):
    for label in labels.split():
        for state, expected in ((State.DISARMED, when_open), (State.ARMED, when_closed)):
            shop = FakeShop(state)
            shop.detect(label, times=5, every_s=0.5)
            assert outcome(shop, label) == expected, (label, state)


@pytest.mark.parametrize(
    ("label", "times", "every_s", "score"),
    [
        ("handgun", 2, 0.3, 0.9),
        ("handgun", 9, 0, 0.9),
        ("handgun", 9, 2, 0.9),
        ("handgun", 9, 0.3, 0.49),
        ("drone", 2, 0.5, 1),
    ],
)
def test_fleeting_or_weak_evidence_raises_nothing(label, times, every_s, score):
    shop = FakeShop(State.ARMED)
    shop.detect(label, score, times=times, every_s=every_s)
    assert (shop.labels("alarm"), shop.state) == ([], State.ARMED)
    assert len(shop.labels("detection")) == (times if score >= 0.5 else 0)


@pytest.mark.parametrize(("gap_s", "alarms"), [(9, ["holdup"]), (11, [])])
def test_two_weak_signs_from_different_sources_make_a_verified_holdup(gap_s, alarms):
    shop = FakeShop()
    shop.detect("handgun", 0.45, source="camera")
    shop.wait(gap_s)
    shop.detect("scream", 0.45)
    assert shop.labels("alarm") == alarms
    assert all(event.verified and event.covert for event in shop.events)


def test_a_sound_that_may_be_the_street_needs_a_second_kind_for_the_siren():
    shop = FakeShop(State.ARMED)
    shop.detect("scream", times=3)
    shop.detect("loud_noise")
    shop.wait(200)
    assert (shop.state, shop.siren) == (State.TRIGGERED, False)
    shop.detect("drone", times=4)
    shop.wait(170)
    assert shop.siren


def test_a_rule_fires_once_an_incident_even_after_another_rule():
    shop = FakeShop(State.ARMED)
    shop.detect("person", times=30)
    shop.detect("handgun", times=30)
    assert shop.labels("alarm") == ["person", "handgun"]
    shop.wait(31)
    shop.detect("handgun", times=3)
    assert shop.labels("alarm") == ["person", "handgun", "handgun"]


def test_an_intruder_who_outstays_the_siren_triggers_it_again():
    shop = FakeShop(State.ARMED)
    shop.detect("person", times=250, every_s=1)
    assert shop.labels("siren") == ["on", "off", "on"]


def test_button_holds_the_siren_for_ten_minutes_even_through_a_disarm():
    shop = FakeShop(timing={"exit_delay_s": 0, "entry_delay_s": 0})
    for command in ("duress", "arm", "disarm", "arm"):
        shop.type(command)
    shop.wait(590)
    shop.detect("glass_break")
    assert (shop.state, shop.siren) == (State.TRIGGERED, False)
    shop.wait(11)
    assert shop.siren


def test_person_captured_during_the_exit_delay_is_no_intruder_however_late_the_frames_arrive():
    shop = FakeShop(State.ARMING)
    shop.wait(63)
    for capture_time in (58, 58.3, 58.6):
        shop.send(Detection(source="till", t=capture_time, label="person", score=0.9))
    assert shop.state is State.ARMED


def test_an_open_covert_alarm_does_not_swallow_the_next():
    shop = FakeShop()
    shop.say(*["duress_word"] * 4)
    assert shop.labels("alarm") == ["duress", "duress"]


def test_with_nobody_to_tell_the_public_phrase_does_not_silence_a_burglary():
    shop = FakeShop(State.ARMED, covert_recipient=False)
    shop.say("duress_word", "duress_word")
    shop.detect("glass_break")
    shop.wait(30)
    assert shop.siren
    assert shop.labels("alarm", visible_only=True) == ["glass_break"]


def test_a_rule_of_the_owners_own_keeps_to_its_sources():
    shop = FakeShop(
        State.ARMED, rules={"guard_dog": {"labels": ["dog_bark"], "sources": ["door"], "closed": ["intrusion"]}}
    )
    shop.detect("dog_bark")
    assert shop.labels("alarm") == []
    shop.detect("dog_bark", source="door")
    assert shop.labels("alarm") == ["guard_dog"]


def test_a_sensor_that_comes_and_goes_sends_one_notice_until_it_settles():
    shop = FakeShop()
    for label in ("ok", "trouble") * 10 + ("ok",):
        shop.wait(20)
        shop.send(Health(source="door", t=shop.now, label=label))
    assert shop.labels("notice") == ["trouble"]
    shop.wait(300)
    assert shop.labels("notice") == ["trouble", "recovered"]


def test_three_different_things_are_not_one_confirmed_handgun():
    shop = FakeShop()
    for track in (1, 2, 3, 1, 2):
        shop.wait(0.3)
        shop.detect("handgun", track=track)
    assert shop.labels("alarm") == []
    shop.wait(0.3)
    shop.detect("handgun", track=1)
    assert shop.labels("alarm") == ["handgun"]
