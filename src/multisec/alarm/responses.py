"""Turns rule matches into alarms, notices and trips."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

from multisec.alarm.covert_policy import has_destination
from multisec.alarm.engine_state import EngineState
from multisec.alarm.incident_tracker import IncidentTracker
from multisec.alarm.rules import MAX_EPISODE_S, NEW_OBJECT_GAP_S, VERIFIED, RuleMatch
from multisec.alarm.state_machine import Trip
from multisec.alarm.throttle import ThrottleKey
from multisec.config import Config
from multisec.events import Alarm, Event, Notice, State

LIFE_SAFETY_RULES = frozenset({"smoke_alarm"})


class Responder:
    """The visible events that it returns never depend on an earlier covert alarm."""

    def __init__(self, state: EngineState, config: Config, create_incident_id: Callable[[], str]) -> None:
        self.config, self._state = config, state
        self.incidents = IncidentTracker(create_incident_id)
        self.covert_incidents = IncidentTracker(create_incident_id)
        self._covert_times: dict[tuple[str, bool], float] = {}  # by rule name and whether it was verified

    def respond(self, match: RuleMatch, cause: Event, now: float, is_authenticated: bool = False) -> list[Event]:
        """`is_authenticated` is for duress from a PIN or a button."""
        is_covert, is_verified = "covert" in match.responses, VERIFIED in match.responses
        is_intrusion = "intrusion" in match.responses and not self._is_shut_down(match, cause, now)
        notice = Notice(source=cause.source, source_id=cause.source_id, t=cause.t, label=match.name, score=cause.score)
        is_new_trip = is_intrusion and "intrusion" in match.new_responses
        notices = self._create_rule_notice(match, notice, now) if "notice" in match.responses else []
        incident_id, is_news, trip_events = "", False, list[Event]()
        if is_intrusion:
            incident_id, is_news, trip_events = self._trip(match, notice, now)
        if is_covert:
            incident_id, is_news = self._raise_covert(match, is_authenticated, now)
        is_new = is_new_trip or bool(match.new_responses & {"covert", VERIFIED})
        if not (is_new and (is_covert or is_intrusion)):
            return notices
        flags = {"covert": is_covert, "intrusion": is_intrusion, "verified": is_verified}
        alarm = Alarm(
            source=cause.source,
            source_id=cause.source_id,
            t=cause.t,
            label=match.name,
            score=cause.score,
            detail=", ".join(name for name, is_set in flags.items() if is_set),
            hidden=is_covert,
            incident=incident_id,
            news=is_news,
            covert=is_covert,
            intrusion=is_intrusion,
            verified=is_verified,
        )
        return [alarm, *notices, *trip_events]

    def throttle_notice(self, notice: Notice, now: float) -> Notice:
        """Limit a notice by its label alone, as several microphones may take turns to report one noise."""
        key, throttle = ThrottleKey("notice", notice.label), self._state.throttle
        if throttle.is_exhausted(key, now):
            throttle.record_suppressed(key, notice.label, notice.source, now)
            return replace(notice, news=False)
        return replace(notice, is_last=throttle.record_sent(key, now))

    def _raise_covert(self, match: RuleMatch, is_authenticated: bool, now: float) -> tuple[str, bool]:
        """Return the covert incident's id, and whether the alarm is to be sent."""
        is_verified = VERIFIED in match.responses
        if has_destination(self.config, match.name, is_verified):
            until = now + self.config.timing.covert_hold_s
            self._state.hold.extend(is_authenticated, self._state.machine.state.closed, until)
        # Only what another source finds at the same time is the same alarm.
        is_duplicate = now - self._covert_times.get((match.name, is_verified), -inf) < NEW_OBJECT_GAP_S
        is_news = match.name == "duress" or (bool(match.new_responses & {"covert", VERIFIED}) and not is_duplicate)
        if is_news:
            self._covert_times[match.name, is_verified] = now
        return self.covert_incidents.open_or_extend(now), is_news

    def _create_rule_notice(self, match: RuleMatch, notice: Notice, now: float) -> list[Event]:
        is_covert = "covert" in match.responses
        incidents = self.covert_incidents if is_covert else self.incidents
        notice = replace(notice, hidden=is_covert, news=incidents.record_match(match.name, "notice", now))
        is_new = "notice" in match.new_responses
        # In an open shop a third scream may be the real one, so only a closed shop's notices are limited.
        if self._state.machine.state.closed and not is_covert and match.name not in LIFE_SAFETY_RULES:
            is_exhausted = self._state.throttle.is_exhausted(ThrottleKey("notice", match.name), now)
            if is_exhausted or (is_new and notice.news):
                notice = self.throttle_notice(notice, now)
            if is_exhausted:
                return [notice] * is_new
        return [replace(notice, incident=incidents.open_or_extend(now))] * is_new

    def _is_shut_down(self, match: RuleMatch, cause: Event, now: float) -> bool:
        """Swinger shutdown: after two alarms, one rule on one sensor causes no more, and is counted for a summary."""
        key, throttle = ThrottleKey("intrusion", match.name, cause.source_id), self._state.throttle
        if self._find_trip(match.name, cause.source_id) or not throttle.is_exhausted(key, now):
            return False
        throttle.record_suppressed(key, None if "covert" in match.responses else match.name, cause.source, now)
        return True

    def _trip(self, match: RuleMatch, notice: Notice, now: float) -> tuple[str, bool, list[Event]]:
        """Return the visible incident's id, whether the intrusion is to be sent, and its events."""
        machine, is_covert = self._state.machine, "covert" in match.responses
        # A covert rule's intrusion is anonymous, and shows only if it is what starts the entry delay.
        is_shown = not is_covert or machine.state is State.ARMED
        incident_id = self.incidents.open_or_extend(now) if is_shown else machine.incident_id
        is_news = is_shown and self.incidents.record_match(match.name, "intrusion", now)
        if "intrusion" not in match.new_responses:
            return incident_id, False, []
        if trip := self._find_trip(match.name, notice.source_id):
            is_news = False
        else:
            key, throttle = ThrottleKey("intrusion", match.name, notice.source_id), self._state.throttle
            # A second trip soon after the first is announced only when it triggers.
            is_repeat = throttle.was_sent_since(key, now - MAX_EPISODE_S)
            is_news = not is_repeat and (is_news or (is_shown and machine.is_confirming_source(notice.source_id)))
            trip = Trip(match.name, notice.source_id, is_last=throttle.record_sent(key, now))
        machine.incident_id = machine.incident_id or incident_id
        detail = "" if is_covert else match.name
        notice = replace(notice, label="intrusion", score=None, detail=detail, incident=incident_id, news=is_news)
        changes = machine.add_trip(trip, match.siren_alone, notice.source, self.config.timing, now)
        return incident_id, is_news, [*[notice] * is_shown, *changes]

    def _find_trip(self, rule_name: str, source_id: str) -> Trip | None:
        trips = self._state.machine.trips
        return next((trip for trip in trips if (trip.rule_name, trip.source_id) == (rule_name, source_id)), None)
