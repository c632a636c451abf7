"""What must hold after any sequence of events."""

import json

from helpers.engine import FakeShop
from hypothesis import given
from hypothesis import strategies as st

from multisec.alarm.engine_state import EngineState
from multisec.config import DEFAULT_RULES
from multisec.events import Health, State
from multisec.runtime.stored_state import SERIALIZER

SECRET = {"duress", "duress_word", "handgun", "holdup"}
LABELS = sorted(set(DEFAULT_RULES) - {"duress", "holdup"})
sources = st.sampled_from(["till", "door"])
words = st.sampled_from(["wake_word", "arm_word", "disarm_word", "duress_word"])
phrases = st.sampled_from([("wake_word", "arm_word"), ("wake_word", "disarm_word"), ("duress_word", "duress_word")])
scripts = st.lists(
    st.one_of(
        st.tuples(st.just("wait"), st.sampled_from([0.5, 3, 11, 31, 61, 181, 601])),
        st.tuples(st.just("say"), phrases | st.tuples(words), sources),
        st.tuples(
            st.just("detect"),
            st.sampled_from(LABELS) | st.sampled_from(["handgun", "scream", "gunshot", "glass_break"]),
            st.sampled_from([0.2, 0.45, 0.9]),
            sources,
            st.sampled_from([1, 4]),
        ),
        st.tuples(st.just("type"), st.sampled_from(["arm", "disarm", "duress"])),
        st.tuples(st.just("health"), st.sampled_from(["ok", "trouble"]), sources),
    ),
    min_size=8,
    max_size=40,
)
states = st.sampled_from(State)


def act(shop, step, calm=False):
    """With `calm`, the duress word and handguns are left out; their time still passes."""
    match step:
        case ("say", phrase, source):
            shop.say(*("" if calm and word == "duress_word" else word for word in phrase), source=source)
        case ("detect", label, score, source, times):
            for _ in range(times):
                shop.wait(1 / 3)
                if not (calm and label == "handgun"):
                    shop.detect(label, score, source)
        case ("health", label, source):
            shop.send(Health(source=source, t=shop.now, label=label))
        case ("type", "duress") if calm:
            shop.wait(0)
        case (method, argument):
            getattr(shop, method)(argument)


def play(script, state, covert_recipient=True, calm=False):
    shop = FakeShop(state, covert_recipient)
    for step in script:
        act(shop, step, calm)
    return shop


def visible(shop):
    """As the log shows them without "Show threats". Incident ids are left out of the comparison of events."""
    shown = (
        event for event in shop.events if not event.hidden and event.label and not getattr(event, "follows_hold", False)
    )
    return [(event.label, event.t) if event.kind.startswith("siren") else event for event in shown]


@given(scripts, states, st.booleans())
def test_nothing_visible_names_a_covert_alarm_or_its_evidence(script, state, covert_recipient):
    for event in visible(play(script, state, covert_recipient)):
        assert not any(secret in repr(event) for secret in SECRET)
        assert not getattr(event, "covert", False)


@given(scripts, states)
def test_siren_is_silent_for_ten_minutes_after_a_button(script, state):
    shop, quiet_until = FakeShop(state), -1
    for step in script:
        act(shop, step)
        if step == ("type", "duress"):
            quiet_until = shop.now + 600
        assert not (shop.siren and shop.now < quiet_until)


@given(scripts, states)
def test_phrase_and_handgun_never_hold_the_siren(script, state):
    shop = FakeShop(state)
    for step in (step for step in script if step != ("type", "duress")):
        act(shop, step)
        assert shop.siren == shop.engine.state.machine.requests_siren or not shop.events


@given(scripts, states, st.booleans())
def test_duress_changes_no_visible_event(script, state, covert_recipient):
    script = [step for step in script if step[1] != "handgun"]
    alarmed, calm = (visible(play(script, state, covert_recipient, calm)) for calm in (False, True))
    assert alarmed == calm


@given(scripts, st.booleans())
def test_a_handgun_in_the_open_shop_adds_nothing_visible(script, covert_recipient):
    script = [step for step in script if step[1] != "arm" and "arm_word" not in str(step[1])]
    alarmed, calm = (visible(play(script, State.DISARMED, covert_recipient, calm)) for calm in (False, True))
    assert alarmed == calm


@given(scripts, states, st.booleans())
def test_nothing_disarms_without_authority(script, state, covert_recipient):
    shop = play(script, state, covert_recipient)
    for event in (event for event in shop.events if event.kind == "state"):
        assert event.label is not State.DISARMED or event.source == "command line"
        assert event.label is not State.ARMING or state is State.DISARMED  # arming again would open the shop
        state = event.label
    assert shop.state is state


@given(scripts, states)
def test_a_restart_resumes_the_state_the_siren_and_the_hold(script, state):
    shop = play(script, state)
    stored = json.loads(json.dumps(SERIALIZER.dump(shop.engine.state)))
    restarted = FakeShop(engine_state=SERIALIZER.load(EngineState, stored))
    restarted.now = shop.now
    assert restarted.engine.state == shop.engine.state
    for seconds in (0, 25.01, 45, 200):
        shop.wait(seconds)
        restarted.wait(seconds)
        assert (restarted.state, restarted.siren) == (shop.state, shop.siren)
