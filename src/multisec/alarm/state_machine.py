"""The alarm's states and timers: disarmed, arming, armed, pending, triggered."""

from dataclasses import dataclass, field

from multisec.config import Timing
from multisec.events import State, StateChange

NEXT_STATE_ON_TIMEOUT = {State.ARMING: State.ARMED, State.PENDING: State.TRIGGERED, State.TRIGGERED: State.ARMED}


@dataclass
class Trip:
    """One rule's intrusion on one sensor, during the current entry delay or siren time."""

    rule_name: str
    source_id: str
    is_last: bool = False
    """It reached the swinger limit, so it will not start the next entry delay."""


@dataclass
class AlarmStateMachine:
    state: State = State.DISARMED
    deadline: float | None = None
    """When the current delay ends. A later change of `Timing` does not move it."""
    closed_at: float = 0
    """When the last exit delay ended."""
    trips: list[Trip] = field(default_factory=list)
    is_audible: bool = False
    incident_id: str = ""
    """The incident of the first trip."""

    @property
    def requests_siren(self) -> bool:
        return self.state is State.TRIGGERED and self.is_audible

    def apply_command(self, label: str, source: str, timing: Timing, now: float) -> list[StateChange]:
        target = {"arm": State.ARMING, "disarm": State.DISARMED}[label]
        if (self.state is State.DISARMED) == (target is State.DISARMED):
            return []
        return [self._enter_state(target, source, timing, now, commanded=True)]

    def add_trip(self, trip: Trip, siren_alone: bool, source: str, timing: Timing, now: float) -> list[StateChange]:
        is_new_source, was_audible = trip.source_id not in {known.source_id for known in self.trips}, self.is_audible
        if trip not in self.trips:
            self.trips.append(trip)
        self.is_audible |= siren_alone or len({known.rule_name for known in self.trips}) > 1
        if self.state is State.TRIGGERED and (is_new_source or self.is_audible != was_audible):
            self.deadline = now + timing.siren_s  # the earlier trips may be false, so this one gets the full time
        return [self._enter_state(State.PENDING, source, timing, now)] if self.state is State.ARMED else []

    def is_confirming_source(self, source_id: str) -> bool:
        """Whether a trip of `source_id` adds a sensor to an alarm that the recipients may take for a false one."""
        source_ids = {trip.source_id for trip in self.trips}
        is_second_source = self.state is State.TRIGGERED and len(source_ids) == 1
        return source_id not in source_ids and (is_second_source or all(trip.is_last for trip in self.trips))

    def advance_timer(self, timing: Timing, now: float) -> StateChange | None:
        """Perform the next transition that is due, if any."""
        if self.deadline is None or now < self.deadline:
            return None
        return self._enter_state(NEXT_STATE_ON_TIMEOUT[self.state], "timer", timing, self.deadline)

    def _enter_state(
        self, state: State, source: str, timing: Timing, now: float, commanded: bool = False
    ) -> StateChange:
        durations_s = {
            State.ARMING: timing.exit_delay_s,
            State.PENDING: timing.entry_delay_s,
            State.TRIGGERED: timing.siren_s,
        }
        was_closed = self.state.closed
        self.state = NEXT_STATE_ON_TIMEOUT[state] if durations_s.get(state) == 0 else state
        self.deadline = now + durations_s[self.state] if self.state in durations_s else None
        if self.state.closed and not was_closed:
            self.closed_at = now
        if self.state not in (State.PENDING, State.TRIGGERED):
            self.trips, self.is_audible, self.incident_id = [], False, ""
        return StateChange(source=source, t=now, label=self.state, commanded=commanded)
