"""The alarm engine: events go in, and events come out, with those that would reveal a covert alarm marked hidden."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from itertools import count
from math import inf

from multisec.alarm.contacts import ContactReport, is_duress_button
from multisec.alarm.covert_policy import SirenControl
from multisec.alarm.engine_state import EngineState
from multisec.alarm.grammar import SAME_COMMAND_S, Grammar
from multisec.alarm.responses import Responder
from multisec.alarm.rules import DEFAULT_THRESHOLD, RuleEngine, RuleMatch
from multisec.config import Config, Contact
from multisec.config.identities import DeviceKind, DeviceRegistry, get_key, has_kind, make_id
from multisec.events import Authority, Command, Detection, Event, Health, Notice, State, StateChange, Word
from multisec.i18n.faults import Fault, FaultCode, as_fault

TEST_DURATION_S = 300
TEST_MODE_DETAIL = "test mode"
MAX_REFUSED_VOICES = 3
PERSON_WINDOW_S = 60  # sabotage that begins within this time of a person's detection is an intrusion

# These bypass the rule engine, so that no rule setting can stop them.
DURESS_MATCH = RuleMatch("duress", frozenset({"covert"}), frozenset({"covert"}))
SABOTAGE_MATCH = RuleMatch("sabotage", frozenset({"intrusion"}), frozenset({"intrusion"}))


class AlarmEngine:
    """Call `tick` several times a second, and `handle` for each input.

    `get_authority` maps a microphone's name to its authority, in place of the config's `voice_control`.
    `create_incident_id` replaces the default numbering of incidents.
    """

    def __init__(
        self,
        config: Config,
        state: EngineState | None = None,
        registry: DeviceRegistry | None = None,
        get_authority: Callable[[str], Authority] | None = None,
        create_incident_id: Callable[[], str] | None = None,
    ) -> None:
        self.config, self.state = config, state or EngineState()
        self.registry = registry or DeviceRegistry().reconcile(config)
        self.test_until = -inf
        """When the test mode ends. A restart does not resume it."""
        self._machine = self.state.machine
        self._parser = Grammar(get_authority or self._get_authority)
        self._rules = RuleEngine(config.rules)
        self._responder = Responder(self.state, config, create_incident_id or map(str, count(1)).__next__)
        self._siren = SirenControl()
        self._person_time = self._duress_detection_time = -inf

    def reconfigure(self, config: Config, registry: DeviceRegistry, replaced_ids: Collection[str] = ()) -> None:
        """`replaced_ids` are the devices whose settings changed."""
        self.config = self._responder.config = config
        self.registry = registry
        self._rules.set_rules(config.rules)
        retired_ids = {identity.id for identity in registry.identities if identity.is_retired}
        self.state.bypassed_ids -= retired_ids
        self.state.faults.remove_records(lambda record: record.source_id in retired_ids)
        for record in self.state.faults.records:
            record.source = registry.names_by_id.get(record.source_id, record.source)
        for source_id in replaced_ids:
            self.state.faults.reset_notifications(source_id)
            self.state.throttle.reset(source_id)

    def is_held(self, now: float) -> bool:
        return self.state.hold.is_active(self._machine.state.closed, now)

    def get_open_contact_names(self) -> list[str]:
        return [
            contact.name
            for contact in self.config.contacts
            if self.state.contacts.is_open(
                self._get_sensor_id(contact.name), contact, is_duress_button(contact, self.config)
            )
        ]

    def tick(self, now: float) -> list[Event]:
        events: list[Event] = []
        while change := self._machine.advance_timer(self.config.timing, now):
            events += self._expand_state_changes([change])
        for command in self._parser.tick(now):
            events += self._apply_voice_command(command, now)
        if self._machine.state is State.PENDING:
            self._responder.incidents.extend(self._machine.incident_id, now)
        return events + self._finish_step(now)

    def handle(self, event: Event, now: float) -> list[Event]:
        events, event = self.tick(now), self._identify_source(event)
        match event:
            case Detection():
                events += self._process_detection(event, now)
            case ContactReport():
                events += self._process_contact_report(event, now)
            case Command():
                events += self._apply_command(event, now)
            case Health():
                events += self._process_health(event, now)
            case _:
                events.append(event)
        return events + self._finish_step(now)

    def _identify_source(self, event: Event) -> Event:
        """Give a sensor's event its id, and any device's event the device's current name."""
        if not event.source_id and isinstance(event, Detection | ContactReport | Health):
            return replace(event, source_id=self._get_sensor_id(event.source))
        name = self.registry.names_by_id.get(event.source_id, event.source)
        return event if name == event.source else replace(event, source=name)

    def _get_sensor_id(self, name: str) -> str:
        """`scan` and embedding programs use sources that no config names."""
        return self.registry.find_id(DeviceKind.SENSOR, name) or make_id(DeviceKind.SENSOR, name)

    def _get_authority(self, name: str) -> Authority:
        has_voice_control = any(entry.name == name and entry.voice_control for entry in self.config.inputs)
        is_bypassed = self._get_sensor_id(name) in self.state.bypassed_ids
        return Authority.VOICE if has_voice_control and not is_bypassed else Authority.NONE

    def _find_contact(self, name: str) -> Contact | None:
        return next((contact for contact in self.config.contacts if contact.name == name), None)

    def _is_muted(self, source_id: str, now: float) -> bool:
        is_tested = now < self.test_until and has_kind(source_id, DeviceKind.SENSOR)
        return is_tested or source_id in self.state.bypassed_ids

    def _process_contact_report(self, report: ContactReport, now: float) -> list[Event]:
        contact = self._find_contact(report.source)
        if not contact or not self.state.contacts.update(report, contact, is_duress_button(contact, self.config)):
            return []
        detection = Detection(
            source=report.source, source_id=report.source_id, t=report.t, label=contact.label, score=1
        )
        return self._process_detection(detection, now)

    def _process_detection(self, detection: Detection, now: float) -> list[Event]:
        contact = self._find_contact(detection.source)
        is_button = bool(contact and contact.label == detection.label and is_duress_button(contact, self.config))
        if is_button or detection.label == "duress":
            return self._process_duress_detection(detection, is_button, now)
        # A frame that was captured during the exit delay shows the owner, however late it arrives.
        is_closed = self._machine.state.closed and detection.t >= self._machine.closed_at
        is_muted = self._is_muted(detection.source_id, now)
        matches = [] if is_muted else self._rules.evaluate_detection(detection, is_closed)
        responses = [self._responder.respond(match, detection, now) for match in matches]
        events = self._expand_state_changes([event for own_events in responses for event in own_events])
        if self._rules.passes_threshold(detection):
            if detection.label == "person" and is_closed and not is_muted:
                self._person_time = detection.t
            is_hidden = detection.label == Word.DURESS or self._rules.is_covert_label(detection.label)
            # An intrusion that swinger shutdown suppressed leaves no alarm in the log, so its detection is logged.
            is_logged = any(
                "log" in match.new_responses or ("intrusion" in match.new_responses and not own_events)
                for match, own_events in zip(matches, responses, strict=True)
            )
            events.insert(0, replace(detection, hidden=is_hidden, logged=is_logged))
        for command in self._parser.hear(detection):
            events += self._apply_voice_command(command, now)
        return events

    def _process_duress_detection(self, detection: Detection, is_button: bool, now: float) -> list[Event]:
        """Each press of a button alarms. A plug-in's detector may report one utterance in several windows."""
        if not is_button:
            if detection.score < DEFAULT_THRESHOLD or abs(detection.t - self._duress_detection_time) < SAME_COMMAND_S:
                return []
            self._duress_detection_time = detection.t
        return [replace(detection, hidden=True), *self._responder.respond(DURESS_MATCH, detection, now, is_button)]

    def _process_health(self, health: Health, now: float) -> list[Event]:
        if health.label != "ok" and not health.fault:
            health = replace(health, fault=as_fault(health.detail or health.label))
        if health.fault and health.source_id in self.state.contacts.active:
            self.state.contacts.stale_ids.add(health.source_id)
        has_changed = self.state.faults.update(health, self._machine.state, now)
        is_input = has_kind(health.source_id, DeviceKind.SENSOR) and not self._find_contact(health.source)
        return [health] if has_changed or is_input else []  # a camera's first `ok` ends its `starting` status

    def _apply_voice_command(self, command: Command, now: float) -> list[Event]:
        return self._apply_command(replace(command, source_id=self._get_sensor_id(command.source)), now)

    def _apply_command(self, command: Command, now: float) -> list[Event]:
        is_authenticated = command.authority is Authority.KEY
        if not is_authenticated and now < self.test_until:
            return [replace(command, detail=TEST_MODE_DETAIL, hidden=command.label == "duress")]
        match command.label:
            case "duress":
                return [
                    replace(command, hidden=True),
                    *self._responder.respond(DURESS_MATCH, command, now, is_authenticated),
                ]
            case "arm" | "disarm":
                if code := self._get_refusal(command):
                    return [command, *self._refuse_command(command, Fault(code), now)]
                changes = self._machine.apply_command(command.label, command.source, self.config.timing, now)
                return [command, *self._expand_state_changes(list(changes))]
            case "test" if self._machine.state is State.DISARMED:
                self.test_until = now + TEST_DURATION_S
            case "end_test":
                self.test_until = -inf
            case "bypass":
                self.state.bypassed_ids.add(self._get_sensor_id(command.detail))
            case "unbypass":
                self.state.bypassed_ids.discard(self._get_sensor_id(command.detail))
            case "dismiss":
                self._responder.incidents.close(command.incident)
                self._responder.covert_incidents.close(command.incident)
        return [command]

    def _get_refusal(self, command: Command) -> FaultCode | None:
        if command.authority is Authority.NONE:
            return FaultCode.NO_VOICE_CONTROL
        if command.authority is Authority.KEY or command.label == "arm" or self._machine.state is State.DISARMED:
            return None
        return FaultCode.PIN_REQUIRED if self._machine.state is State.TRIGGERED else FaultCode.VOICE_NOT_ENROLLED

    def _refuse_command(self, command: Command, fault: Fault, now: float) -> list[Event]:
        notice = Notice(source=command.source, source_id=command.source_id, t=command.t, label="refused")
        events: list[Event] = [self._responder.throttle_notice(replace(notice, detail=str(fault), fault=fault), now)]
        if command.label == "disarm" and self._machine.state is not State.DISARMED:
            self.state.refused_voice_count += 1
            if self.state.refused_voice_count == MAX_REFUSED_VOICES:
                events.append(
                    replace(notice, label="voice_lockout", incident=self._responder.incidents.open_or_extend(now))
                )
        return events

    def _expand_state_changes(self, events: list[Event]) -> list[Event]:
        """Apply each state change's side effects, and insert its notices after it."""
        return [
            result
            for event in events
            for result in (event, *(self._process_state_change(event) if isinstance(event, StateChange) else ()))
        ]

    def _process_state_change(self, change: StateChange) -> list[Notice]:
        self.test_until = -inf
        notice = Notice(source=change.source, t=change.t, label=change.label.value)
        if change.commanded:
            self.state.throttle.reset()
        match change.label:
            case State.ARMED:
                self._rules.reset_intrusions()
                return self._report_open_contacts(notice) if change.t == self._machine.closed_at else []
            case State.TRIGGERED:
                return [self._describe_trigger(notice)]
            case State.DISARMED:
                self.state.bypassed_ids.clear()
                self.state.refused_voice_count, self._person_time = 0, -inf
                self._responder.incidents.clear_notifications()
                return [replace(notice, suppressed=self.state.throttle.take_summary())]
        return []

    def _report_open_contacts(self, notice: Notice) -> list[Notice]:
        """A contact that is open when the exit delay ends cannot trip."""
        names = [
            name for name in self.get_open_contact_names() if self._get_sensor_id(name) not in self.state.bypassed_ids
        ]
        return [replace(notice, source="", label="open_at_arming", detail=", ".join(names))] if names else []

    def _describe_trigger(self, notice: Notice) -> Notice:
        trips = self._machine.trips
        notice = replace(
            notice, incident=self._machine.incident_id or self._responder.incidents.open_or_extend(notice.t)
        )
        if not (trips and all(trip.is_last for trip in trips)):
            return notice
        names = dict.fromkeys(self.registry.names_by_id.get(trip.source_id, get_key(trip.source_id)) for trip in trips)
        fault = Fault(FaultCode.SWINGER_SHUTDOWN, {"sensors": ", ".join(names)})
        return replace(notice, detail=str(fault), fault=fault, is_last=True)

    def _process_fault_notice(self, notice: Notice, now: float) -> list[Event]:
        if notice.label != "sabotage":
            return [notice]
        events: list[Event] = [
            replace(notice, incident=self._responder.incidents.open_or_extend(now)) if notice.news else notice
        ]
        if self._person_time >= notice.t - PERSON_WINDOW_S:
            events += self._expand_state_changes(self._responder.respond(SABOTAGE_MATCH, notice, now))
        return events

    def _finish_step(self, now: float) -> list[Event]:
        throttle, is_muted = self.state.throttle, partial(self._is_muted, now=now)
        notices = self.state.faults.collect_notices(self._machine.state, is_muted, throttle, now)
        events = [event for notice in notices for event in self._process_fault_notice(notice, now)]
        if throttle.is_summary_due(now):
            events.append(Notice(source="", t=now, label="summary", suppressed=throttle.take_summary()))
        return events + self._siren.update(self._machine.requests_siren, self.is_held(now), now)
