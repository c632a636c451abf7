"""The alarm engine alone, on a fake clock."""

from multisec.alarm.engine import AlarmEngine
from multisec.alarm.engine_state import EngineState
from multisec.alarm.state_machine import AlarmStateMachine
from multisec.config import Config
from multisec.events import Authority, Command, Detection, State


class FakeShop:
    """`till` has voice control; `door` has none."""

    def __init__(self, state=State.DISARMED, covert_recipient=True, engine_state=None, **settings):
        microphones = [{"name": "till", "device": 0, "voice_control": True}, {"name": "door", "device": 1}]
        recipients = [{"name": "brother", "url": "json://127.0.0.1", "covert": covert_recipient}]
        config = Config.model_validate({"microphones": microphones, "recipients": recipients, **settings})
        deadline = {State.ARMING: 60, State.PENDING: 30, State.TRIGGERED: 180}.get(state)
        machine = AlarmStateMachine(state, deadline, is_audible=state in (State.PENDING, State.TRIGGERED))
        self.engine, self.now, self.events = AlarmEngine(config, engine_state or EngineState(machine)), 0.0, []

    @property
    def state(self):
        return self.engine.state.machine.state

    @property
    def siren(self):
        return self.labels("siren")[-1:] == ["on"]

    def labels(self, kind, visible_only=False):
        return [event.label for event in self.events if event.kind == kind and not (visible_only and event.hidden)]

    def send(self, event):
        self.events += self.engine.handle(event, self.now)

    def wait(self, seconds):
        self.now += seconds
        self.events += self.engine.tick(self.now)

    def detect(self, label, score=0.9, source="till", times=1, every_s=1 / 3, track=None):
        for number in range(times):
            self.wait(every_s if number else 0)
            self.send(Detection(source=source, t=self.now, label=label, score=score, track=track))

    def say(self, *words, source="till", gap_s=1):
        for word in words:
            self.wait(gap_s)
            self.detect(word, source=source)

    def type(self, label):
        self.send(Command(source="command line", t=self.now, label=label, authority=Authority.KEY))
