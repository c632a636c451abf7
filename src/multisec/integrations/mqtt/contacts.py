"""Reads the contacts that report over MQTT, and supervises them."""

from collections.abc import Mapping
from dataclasses import replace

from multisec.alarm.contacts import ContactReport, is_duress_button
from multisec.config import Config, Contact
from multisec.events import Event, Health
from multisec.i18n.faults import Fault, FaultCode
from multisec.integrations.mqtt.payloads import parse_availability, parse_contact_value


def get_availability_topics(contact: Contact) -> tuple[str, str]:
    """Zigbee2MQTT's topics for the device and for its own bridge."""
    topic = contact.topic or ""
    return f"{topic}/availability", f"{topic.partition('/')[0]}/bridge/state"


class ContactMonitor:
    """Its methods return the events to submit."""

    def __init__(self) -> None:
        self._config, self._contacts = Config(), dict[str, Contact]()  # by source id
        self._offline_topics: set[str] = set()
        self._broker_fault: Fault | str = ""

    def configure(self, config: Config, ids_by_name: Mapping[str, str]) -> None:
        self._config = config
        self._contacts = {ids_by_name[contact.name]: contact for contact in config.contacts if contact.topic}

    def get_topics(self) -> set[str]:
        return {
            topic
            for contact in self._contacts.values()
            for topic in (str(contact.topic), *get_availability_topics(contact))
        }

    def set_broker_fault(self, fault: Fault | str) -> list[Event]:
        """Without the broker, no contact can report."""
        self._broker_fault = fault
        return [self._get_health(source_id, contact) for source_id, contact in self._contacts.items()]

    def process_message(self, topic: str, payload: bytes, is_retained: bool) -> list[Event]:
        events: list[Event] = []
        for source_id, contact in self._contacts.items():
            if topic == contact.topic:
                is_duress = is_duress_button(contact, self._config)
                if (is_active := parse_contact_value(contact, payload, is_duress)) is not None:
                    report = ContactReport(source=contact.name, t=0, label=contact.label, is_active=is_active)
                    events.append(replace(report, source_id=source_id, is_retained=is_retained))
                    if is_duress and is_active:  # a press must not change the visible health
                        continue
                is_online = True if is_active is not None else parse_availability(payload, contact.key)
            elif topic in get_availability_topics(contact):
                is_online = parse_availability(payload, "state")
            else:
                continue
            if is_online is not None:
                (self._offline_topics.discard if is_online else self._offline_topics.add)(topic)
                events.append(self._get_health(source_id, contact))
        return events

    def _get_health(self, source_id: str, contact: Contact) -> Health:
        is_offline = not self._offline_topics.isdisjoint((contact.topic, *get_availability_topics(contact)))
        fault = self._broker_fault or (Fault(FaultCode.CONTACT_OFFLINE) if is_offline else "")
        return replace(Health.of(contact.name, 0, fault), source_id=source_id)
