import pytest
from helpers.engine import FakeShop

from multisec.events import State


@pytest.mark.parametrize(
    ("words", "gap_s", "commands"),
    [
        ("wake_word arm_word", 0.5, ["arm"]),
        ("wake_word disarm_word", 4, ["disarm"]),
        ("wake_word disarm_word", 5, []),
        ("duress_word duress_word", 4, ["duress"]),
        ("duress_word duress_word", 5, []),
        ("duress_word duress_word duress_word", 1, ["duress"]),
        ("duress_word wake_word duress_word disarm_word", 1, ["duress", "disarm"]),
        ("wake_word arm_word disarm_word", 1, ["arm"]),
        ("wake_word wake_word arm_word", 3, ["arm"]),
        ("disarm_word wake_word", 1, []),
        ("disarm_word disarm_word", 1, []),
        ("duress_word", 1, []),
        ("", 1, []),
    ],
)
def test_words_make_commands(words, gap_s, commands):
    shop = FakeShop()
    shop.say(*words.split(), gap_s=gap_s)
    assert shop.labels("command") == commands


def test_one_word_heard_by_two_microphones_is_not_two_words():
    shop = FakeShop()
    shop.say("duress_word")
    shop.say("duress_word", source="door")
    assert shop.labels("command") == []


@pytest.mark.parametrize("order", [("till", "door"), ("door", "till")])
@pytest.mark.parametrize(("phrase", "command"), [("wake_word arm_word", "arm"), ("duress_word duress_word", "duress")])
def test_two_microphones_hearing_one_command_count_once(order, phrase, command):
    shop = FakeShop()
    for word in phrase.split():
        for source in order:
            shop.say(word, source=source, gap_s=0.4)
    shop.wait(5)
    assert shop.labels("command") == [command]
    assert shop.state is (State.ARMING if command == "arm" else State.DISARMED)
    assert "refused" not in shop.labels("notice")


def test_a_microphone_without_voice_control_is_refused_with_the_reason_but_hears_duress():
    shop = FakeShop(State.ARMED)
    shop.say("wake_word", "disarm_word", "duress_word", "duress_word", source="door", gap_s=2.5)
    assert shop.state is State.ARMED
    assert "voice_control" in next(event.detail for event in shop.events if event.label == "refused")
    assert shop.labels("alarm") == ["duress"]


def test_a_near_miss_is_no_word():
    shop = FakeShop()
    shop.say("duress_word")
    shop.detect("duress_word", score=0.45, source="till")
    assert shop.labels("command") == []


@pytest.mark.parametrize(
    ("words", "commands"),
    [
        ([("wake_word", 0.68), ("disarm_word", 0.6)], []),
        ([("wake_word", 0.55), ("disarm_word", 0.95)], ["disarm"]),
        ([("wake_word", 0.6), ("disarm_word", 0.55), ("arm_word", 0.95)], ["arm"]),
        ([("duress_word", 0.5), ("duress_word", 0.5)], ["duress"]),
    ],
)
def test_two_doubtful_words_neither_arm_nor_disarm_but_do_call_for_help(words, commands):
    shop = FakeShop()
    for word, score in words:
        shop.wait(1)
        shop.detect(word, score)
    assert shop.labels("command") == commands
