"""Plays sound to the detectors and the alarm that `scan` runs."""

from collections import Counter
from dataclasses import dataclass

from multisec.alarm.engine import AlarmEngine
from multisec.alarm.engine_state import EngineState
from multisec.alarm.state_machine import AlarmStateMachine
from multisec.config import Config
from multisec.detectors.impulses import ImpulseDetector
from multisec.detectors.model import MIN_SCORE, load_model
from multisec.detectors.sounds import SoundDetector
from multisec.events import SAMPLE_RATE, Alarm, AudioChunk, Notice, Samples, State
from multisec.plugins import Detector


@dataclass(frozen=True)
class Heard:
    seconds: float
    scores: dict[str, float]
    """The highest of each label."""
    messages: dict[str, Counter[str]]
    """The rules that would send one, with the shop `open` and `closed`."""
    alarms: set[str]
    """With the shop closed."""

    def has(self, label: str) -> bool:
        return self.scores.get(label, 0) >= 0.5


def listen(config: Config, samples: Samples) -> Heard:
    detectors: list[Detector] = [SoundDetector(load_model("sounds", config.models.sounds), 0), ImpulseDetector()]
    seconds = len(samples) / SAMPLE_RATE
    chunk = AudioChunk("", seconds, samples)
    found = sorted((one for each in detectors for one in (*each.feed(chunk), *each.flush())), key=lambda one: one.t)
    scores = {each.label: each.score for each in sorted(found, key=lambda each: each.score)}
    events = {}
    for name, state in (("open", State.DISARMED), ("closed", State.ARMED)):
        engine = AlarmEngine(config, EngineState(AlarmStateMachine(state)))
        events[name] = [event for each in found if each.score >= MIN_SCORE for event in engine.handle(each, each.t)]
    messages = {
        name: Counter(each.label for each in told if isinstance(each, Alarm | Notice) and each.label in config.rules)
        for name, told in events.items()
    }
    return Heard(seconds, scores, messages, {each.label for each in events["closed"] if isinstance(each, Alarm)})
