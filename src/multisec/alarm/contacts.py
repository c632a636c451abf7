"""Turns the messages of doors, motion sensors and buttons into trips."""

from dataclasses import dataclass, field

from multisec.config import Config, Contact
from multisec.events import Event

DOOR_STATE_KEY, BUTTON_KEY = "contact", "action"  # in Zigbee2MQTT's JSON


@dataclass(frozen=True, kw_only=True)
class ContactReport(Event):
    """One MQTT message of a contact. It is an input only."""

    kind = "contact"
    is_active: bool
    is_retained: bool = False
    """The broker replayed it on subscription, so it states a condition and is not a new event."""


def is_duress_button(contact: Contact, config: Config) -> bool:
    rule = config.rules["duress"]
    return contact.label == "duress" or (contact.label in rule.labels and rule.is_covert)


@dataclass
class ContactStates:
    active: dict[str, bool] = field(default_factory=dict)
    """The last reported value, by source id."""
    releasing_ids: set[str] = field(default_factory=set)
    """The contacts that have ever reported an inactive value."""
    momentary_ids: set[str] = field(default_factory=set)
    """The contacts that have repeated an active value, and never reported an inactive one."""
    stale_ids: set[str] = field(default_factory=set)
    """The contacts whose release may have been missed, during a restart or an outage."""

    def update(self, report: ContactReport, contact: Contact, is_duress: bool) -> bool:
        """Return whether `report` trips the contact.

        Buttons and radio sensors may never send a release, so each of their live messages trips. A door that does
        send one, and may repeat its state beside its battery level, trips only on a change.
        """
        source_id = report.source_id
        was_active, was_stale = self.active.get(source_id, report.is_retained), source_id in self.stale_ids
        self.active[source_id] = report.is_active
        self.stale_ids.discard(source_id)
        if not report.is_active:
            self.releasing_ids.add(source_id)
            self.momentary_ids.discard(source_id)
            return False
        if report.is_retained or not was_active:
            return not was_active
        if source_id not in self.releasing_ids and contact.key != DOOR_STATE_KEY:
            self.momentary_ids.add(source_id)
        return was_stale or self._is_momentary(source_id, contact, is_duress)

    def is_open(self, source_id: str, contact: Contact, is_duress: bool) -> bool:
        is_active = self.active.get(source_id, False) and source_id not in self.stale_ids
        return is_active and not self._is_momentary(source_id, contact, is_duress)

    def _is_momentary(self, source_id: str, contact: Contact, is_duress: bool) -> bool:
        return is_duress or contact.key == BUTTON_KEY or source_id in self.momentary_ids
