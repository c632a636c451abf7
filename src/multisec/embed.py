"""The pipeline, for your own program: feed it frames and sound, and it returns events."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from multisec.alarm.covert_policy import HoldFilter
from multisec.alarm.engine import AlarmEngine
from multisec.alarm.engine_state import EngineState
from multisec.alarm.state_machine import AlarmStateMachine
from multisec.config import Config
from multisec.events import Authority, Detection, Event, Frame, Health, Media, State
from multisec.plugins import Detector, find_trouble
from multisec.wiring import make_detectors


class Pipeline:
    """Runs on the caller's thread and on the media's own times, from 0. It stores and sends nothing.

    The events include the `hidden` ones, which must not show in the shop. A source that the config names has its
    settings; `detectors_for` and `authority_of` override those, by a source's name.

        pipeline = Pipeline()
        for event in pipeline.feed(Frame("till", t, image)):
            ...
    """

    def __init__(
        self,
        config: Config | None = None,
        armed: bool = False,
        detectors_for: Callable[[str], Sequence[Detector]] | None = None,
        authority_of: Callable[[str], Authority] | None = None,
    ) -> None:
        settings = config or Config()
        cameras = {each.name: each for each in settings.cameras}
        self._detectors_for = detectors_for or (lambda source: make_detectors(settings, cameras.get(source)))
        self._detectors: dict[str, Sequence[Detector]] = {}
        self._troubles: dict[str, str] = {}
        machine = AlarmStateMachine(State.ARMED if armed else State.DISARMED)
        self._engine = AlarmEngine(settings, EngineState(machine), get_authority=authority_of)
        self._hold_filter, self._t = HoldFilter(), 0.0

    @property
    def state(self) -> State:
        return self._engine.state.machine.state

    def feed(self, media: Media) -> list[Event]:
        events = self._advance_time(media.t)
        if media.source not in self._detectors:
            self._detectors[media.source] = self._detectors_for(media.source)
        detectors = self._detectors[media.source]
        events += self._handle_detections(
            detector.feed(media) for detector in detectors if isinstance(media, detector.takes)
        )
        trouble, onset_time = find_trouble(detectors)
        if isinstance(media, Frame) and self._troubles.get(media.source, "") != str(trouble):
            self._troubles[media.source] = str(trouble)
            lasted_s = 0 if onset_time is None else media.t - onset_time
            events += self._run_engine(replace(Health.of(media.source, media.t, trouble), lasted_s=lasted_s))
        return events

    def handle(self, event: Event) -> list[Event]:
        """Give it a `Command`, or a `Detection` of your own."""
        return self._advance_time(event.t) + self._run_engine(event)

    def flush(self) -> list[Event]:
        """The media has ended, and what is left of it still counts."""
        return self._handle_detections(detector.flush() for own in self._detectors.values() for detector in own)

    def _advance_time(self, t: float) -> list[Event]:
        self._t = max(self._t, t)
        return self._run_engine(None)

    def _handle_detections(self, batches: Iterable[Iterable[Detection]]) -> list[Event]:
        detections = sorted((detection for batch in batches for detection in batch), key=lambda detection: detection.t)
        return [event for detection in detections for event in self._run_engine(detection)]

    def _run_engine(self, event: Event | None) -> list[Event]:
        events = self._engine.handle(event, self._t) if event else self._engine.tick(self._t)
        filtered, released = self._hold_filter.filter_events(events, self._engine.is_held(self._t))
        return released + filtered
