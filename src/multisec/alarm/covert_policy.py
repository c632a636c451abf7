"""When a covert alarm keeps the shop quiet, and who must confirm it."""

from collections import deque
from dataclasses import dataclass, replace

from multisec.config import Config
from multisec.events import Alarm, Detection, Event, Notice, Siren, State

MAX_DEFERRED_NOTICES = 200


@dataclass(frozen=True, kw_only=True)
class SirenRequest(Event):
    """What the siren would have done without the covert hold. Displays in the shop show it as a `Siren`."""

    kind = "siren_request"


@dataclass
class CovertHold:
    """While it is active, the siren is off and messages to recipients who are not covert wait."""

    authenticated_until: float = 0
    """Set by a PIN or a button."""
    unauthenticated_until: float = 0
    """Set by a handgun or the public phrase, which a stranger can produce. It has no effect in a closed shop."""

    def extend(self, is_authenticated: bool, is_closed: bool, until: float) -> None:
        if is_authenticated:
            self.authenticated_until = until
        elif not is_closed:
            self.unauthenticated_until = until

    def is_active(self, is_closed: bool, now: float) -> bool:
        return now < self.authenticated_until or (not is_closed and now < self.unauthenticated_until)


def needs_confirmation(config: Config, rule_name: str, is_verified: bool) -> bool:
    """Whether the station, which may send the police, hears of this covert alarm only after a person confirms it."""
    if rule_name == "duress" or is_verified:
        return False
    is_combination = rule_name in config.rules and config.rules[rule_name].need > 1
    return is_combination or not config.station or config.station.confirm_handgun


def has_destination(config: Config, rule_name: str, is_verified: bool) -> bool:
    """Whether this covert alarm is sent to anyone. Otherwise a hold would only delay other alarms."""
    reaches_station = config.station is not None and not needs_confirmation(config, rule_name, is_verified)
    return reaches_station or any(recipient.covert for recipient in config.recipients)


class HoldFilter:
    """Adapts the engine's events for plug-ins and embedding programs, which may make a sound on any visible event."""

    def __init__(self) -> None:
        self._deferred: deque[Event] = deque(maxlen=MAX_DEFERRED_NOTICES)

    def filter_events(self, events: list[Event], is_held: bool) -> tuple[list[Event], list[Event]]:
        """Return `events`, marked `hidden` during a hold, and the deferred notices that the end of a hold releases."""
        events = [event for event in events if not isinstance(event, SirenRequest)]
        if not is_held:
            released = list(self._deferred)
            self._deferred.clear()
            return events, released
        self._deferred.extend(event for event in events if _must_wait(event) and isinstance(event, Notice))
        return [replace(event, hidden=True) if _must_wait(event) else event for event in events], []


class SirenControl:
    def __init__(self) -> None:
        self._is_requested = self._is_on = False

    def update(self, is_requested: bool, is_held: bool, now: float) -> list[Event]:
        """Return one plain `Siren` if the hold made no difference. Otherwise the request and the siren are separate."""
        is_on = is_requested and not is_held
        request_changed, siren_changed = is_requested != self._is_requested, is_on != self._is_on
        self._is_requested, self._is_on = is_requested, is_on
        events: list[Event] = []
        if siren_changed:
            events.append(
                Siren(source="alarm", t=now, label="on" if is_on else "off", follows_hold=not request_changed)
            )
        elif request_changed:
            events.append(SirenRequest(source="alarm", t=now, label="on" if is_requested else "off"))
        return events


def _must_wait(event: Event) -> bool:
    """A disarm is announced as usual, or its absence would reveal a duress PIN."""
    return isinstance(event, Detection | Alarm | Notice) and not event.hidden and event.label != State.DISARMED
