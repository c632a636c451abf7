"""Decides what the monitoring station is told, and when."""

from dataclasses import dataclass

from multisec.alarm.covert_policy import needs_confirmation
from multisec.config import Config
from multisec.config.identities import DeviceKind, has_kind, make_id
from multisec.events import START_UP, Alarm, Command, Event, Notice, State, StateChange
from multisec.incidents.service import IncidentService
from multisec.notifications.outbox import Outbox, OutboxMessage, Priority
from multisec.runtime.clock import Clock

STATION_ID = make_id(DeviceKind.SYSTEM, "station")
CANCEL_DELAY_S = 2  # a covert alarm within this time of the disarm withdraws the cancel
PRIORITIES = {
    **dict.fromkeys(("duress", "panic"), Priority.COVERT),
    **dict.fromkeys(("burglary", "verified"), Priority.ALARM),
    **dict.fromkeys(("opening", "closing", "cancel"), Priority.NOTICE),
    **dict.fromkeys(("trouble", "recovered"), Priority.ROUTINE),
}


@dataclass
class StationState:
    """What the station has been told. It is stored, so that a restart changes no report."""

    is_closed: bool = False
    burglary_count: int = 0
    """Reports since the shop was armed."""
    intruder_source_id: str = ""
    """The first sensor of the current entry delay."""
    is_verified: bool = False
    covert_until: float = 0
    """Until then, a covert alarm makes a cancel unsafe."""
    had_covert_alarm: bool = False
    """Since the shop was armed."""
    is_triggered: bool = False
    abort_until: float = 0
    """The end of the abort window. Reports of further sensors wait for it too."""


class StationRouter:
    def __init__(self, state: StationState, outbox: Outbox, incidents: IncidentService, clock: Clock) -> None:
        self._state, self._outbox, self._incidents, self._clock = state, outbox, incidents, clock

    def route_event(self, event: Event, config: Config, covert_delay_s: float = 0) -> None:
        if not config.station:
            return
        match event:
            case Alarm():
                self._route_alarm(event, config, covert_delay_s)
            case StateChange():
                self._route_state_change(event, config.station.abort_window_s)
            case Command(label="confirm") if self._incidents.mark_reported(event.incident):
                incident = self._incidents.repository.get(event.incident)
                self._add_report("panic", event.t, incident.alarms[0].source_id if incident and incident.alarms else "")
                self._forbid_cancel(config)
            case Notice(label="trouble" | "sabotage" | "recovered", news=True) if has_kind(
                event.source_id, DeviceKind.SENSOR
            ):
                self._add_report("recovered" if event.label == "recovered" else "trouble", event.t, event.source_id)

    def _route_alarm(self, alarm: Alarm, config: Config, covert_delay_s: float) -> None:
        state, is_reported = self._state, False
        if alarm.covert:
            self._forbid_cancel(config)
            if is_reported := alarm.news and not needs_confirmation(config, alarm.label, alarm.verified):
                self._incidents.mark_reported(alarm.incident)
                self._add_report(
                    "duress" if alarm.label == "duress" else "panic", alarm.t, alarm.source_id, covert_delay_s
                )
        if alarm.intrusion:
            if alarm.verified and not (state.is_verified or is_reported):
                state.burglary_count += 1
                self._add_report("verified", alarm.t, alarm.source_id)
            elif state.is_triggered and alarm.news and not alarm.covert and alarm.source_id != state.intruder_source_id:
                state.burglary_count += 1
                self._add_report("burglary", alarm.t, alarm.source_id, max(0, state.abort_until - self._clock.now()))
            state.intruder_source_id = state.intruder_source_id or alarm.source_id
            state.is_verified |= alarm.verified

    def _route_state_change(self, change: StateChange, abort_window_s: float) -> None:
        state = self._state
        state.is_triggered = change.label is State.TRIGGERED
        if change.source == START_UP:
            state.is_closed = change.label.closed
        elif change.label is State.TRIGGERED:
            state.burglary_count += 1
            state.abort_until = self._clock.now() + abort_window_s
            label, delay_s = ("verified", 0.0) if state.is_verified else ("burglary", abort_window_s)
            self._add_report(label, change.t, state.intruder_source_id, delay_s)
        elif change.label is State.ARMED:
            if not state.is_closed:
                self._add_report("closing", change.t)
            state.is_closed, state.intruder_source_id, state.is_verified = True, "", False
        elif change.label is State.DISARMED:
            now = self._clock.now()
            aborted = self._outbox.remove_matching(
                lambda message: (message.target_id, message.label) == (STATION_ID, "burglary") and message.due_at > now
            )
            if state.burglary_count > len(aborted) and not state.had_covert_alarm and now >= state.covert_until:
                self._add_report("cancel", change.t, delay_s=CANCEL_DELAY_S)
            if state.is_closed:
                self._add_report("opening", change.t)
            state.is_closed = state.is_verified = state.had_covert_alarm = False
            state.burglary_count, state.intruder_source_id = 0, ""

    def _forbid_cancel(self, config: Config) -> None:
        """A cancel says that all is well, but the disarm before or after a covert alarm may be forced."""
        self._state.covert_until = self._clock.now() + config.timing.covert_hold_s
        self._state.had_covert_alarm |= self._state.is_closed
        self._outbox.remove_matching(lambda message: (message.target_id, message.label) == (STATION_ID, "cancel"))

    def _add_report(self, label: str, event_time: float, source_id: str = "", delay_s: float = 0) -> None:
        self._outbox.add(
            OutboxMessage(
                target_id=STATION_ID,
                priority=PRIORITIES[label],
                label=label,
                source=source_id,
                source_id=source_id,
                event_time=event_time,
                wall_time=self._clock.to_wall_time(event_time),
                due_at=self._clock.now() + delay_s,
                hidden=PRIORITIES[label] is Priority.COVERT,
            )
        )
