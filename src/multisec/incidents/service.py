"""Records alarms in their incidents, with an acknowledgement for each."""

import secrets
from collections.abc import Callable
from dataclasses import replace

from multisec.config import Config
from multisec.events import Alarm, Command, Event, Notice, State
from multisec.incidents.models import AlarmRecord, Incident
from multisec.incidents.repository import DAY_S, IncidentRepository
from multisec.runtime.clock import Clock

MAX_ALARM_COUNT = 100  # in one incident. The oldest records are dropped.


def get_evidence_label(event: Event) -> str | None:
    """Return the label under which `event` adds evidence to its incident, or None if it adds none."""
    if not event.incident or event.label == State.TRIGGERED:
        return None
    if isinstance(event, Notice):
        return event.detail if event.label == "intrusion" and event.detail else event.label
    return event.label if isinstance(event, Alarm) and event.covert else None


class IncidentService:
    def __init__(self, repository: IncidentRepository, clock: Clock, get_config: Callable[[], Config]) -> None:
        self.repository, self._clock, self._get_config = repository, clock, get_config

    def record_event(self, event: Event) -> Event:
        """Return `event`, with an `alarm_id` if it is to be sent. Call it on the controller's thread."""
        if isinstance(event, Command) and event.incident:
            self._record_response(event)
        elif (label := get_evidence_label(event)) or (event.incident and isinstance(event, Notice)):
            with self.repository.edit(event.incident) as incident:
                incident.covert = event.hidden
                if label or not incident.labels:
                    incident.labels = [*dict.fromkeys([*incident.labels, label or event.label])]
                    incident.sources = [*dict.fromkeys([*incident.sources, event.source])]
                if event.news:
                    event = replace(event, alarm_id=secrets.token_hex(4))
                    alarm = AlarmRecord(
                        id=event.alarm_id,
                        label=label or event.label,
                        source=event.source,
                        source_id=event.source_id,
                        time=self._clock.to_wall_time(event.t),
                    )
                    incident.alarms, incident.acknowledged_by = [*incident.alarms, alarm][-MAX_ALARM_COUNT:], ""
        return event

    def mark_reported(self, incident_id: str) -> bool:
        """Return False if the station already has a hold-up report for this incident."""
        with self.repository.edit(incident_id) as incident:
            is_first, incident.reported = not incident.reported, True
        return is_first

    def is_recent(self, incident: Incident) -> bool:
        """Whether a response to it can still be of use."""
        return self.repository.get_age_s(incident) < DAY_S

    def awaits_confirmation(self, incident: Incident) -> bool:
        return bool(
            incident.covert and self._get_config().station and not incident.reported and self.is_recent(incident)
        )

    def _record_response(self, command: Command) -> None:
        with self.repository.edit(command.incident) as incident:
            for alarm in incident.alarms:
                if not command.alarm_ids or alarm.id in command.alarm_ids:
                    alarm.acknowledged_by = alarm.acknowledged_by or command.source
            if all(alarm.acknowledged_by for alarm in incident.alarms):
                incident.acknowledged_by = incident.acknowledged_by or command.source
            if command.label == "confirm":
                incident.confirmed_by = incident.confirmed_by or command.source
            elif command.label == "dismiss":
                incident.verdict = "false"
