"""Groups rule matches from all sources into incidents, and distinguishes an escalation from a repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from multisec.alarm.rules import MAX_EPISODE_S

INCIDENT_TIMEOUT_S = 60
# In ascending severity. One of these is sent only if nothing more severe was. Any other rule is sent once an incident.
RANKED_RULES = ("loud_noise", "door_slam", "drone", "door_open", "glass_break", "scream", "person")


@dataclass
class _Notification:
    start_time: float
    last_time: float


class IncidentTracker:
    """Covert and visible matches each use their own tracker, so that neither changes the other's incidents."""

    def __init__(self, create_id: Callable[[], str]) -> None:
        self._create_id, self._incident_id = create_id, ""
        self._start_time = self._last_time = -inf
        self._notifications: dict[tuple[str, str], _Notification] = {}  # by rule name and response

    def open_or_extend(self, now: float) -> str:
        """Return the id of the incident that evidence at `now` belongs to."""
        if now - self._last_time > INCIDENT_TIMEOUT_S or now - self._start_time > MAX_EPISODE_S:
            self._incident_id, self._start_time = self._create_id(), now
        self._last_time = now
        return self._incident_id

    def extend(self, incident_id: str, now: float) -> None:
        if incident_id == self._incident_id:
            self._last_time = now

    def close(self, incident_id: str) -> None:
        """After a false-alarm verdict, the next match opens a new incident and is sent."""
        if incident_id == self._incident_id:
            self._incident_id, self._last_time = "", -inf
            self.clear_notifications()

    def record_match(self, rule_name: str, response: str, now: float) -> bool:
        """Call on every match. Return whether it adds to what the recipients have been sent."""
        self._notifications = {
            key: sent
            for key, sent in self._notifications.items()
            if now - sent.last_time <= INCIDENT_TIMEOUT_S and now - sent.start_time <= MAX_EPISODE_S
        }
        if earlier := self._notifications.get((rule_name, response)):
            earlier.last_time = now
            return False
        severity = _get_severity(rule_name, response)
        is_outranked = rule_name in RANKED_RULES and any(_get_severity(*key) > severity for key in self._notifications)
        self._notifications[rule_name, response] = _Notification(now, now)
        return not is_outranked

    def clear_notifications(self) -> None:
        self._notifications = {}


def _get_severity(rule_name: str, response: str) -> tuple[bool, int]:
    """A rule that is not ranked outranks no other."""
    return (response == "intrusion", RANKED_RULES.index(rule_name)) if rule_name in RANKED_RULES else (False, -1)
