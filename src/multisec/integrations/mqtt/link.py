"""The connection to an MQTT broker: the state and the sensors go out, and commands and contacts come in."""

import json
from collections.abc import Callable
from contextlib import suppress
from math import inf
from threading import RLock
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from multisec.config import Config, Mqtt, Relay
from multisec.config.identities import DeviceKind, DeviceRegistry
from multisec.errors import MultisecError
from multisec.events import Alarm, Authority, Command, Detection, Event, Health, State, StateChange
from multisec.i18n.faults import Fault, FaultCode
from multisec.integrations.mqtt.contacts import ContactMonitor
from multisec.integrations.mqtt.discovery import DETECTION_S, entities, shown_labels, slug
from multisec.integrations.mqtt.payloads import parse_command
from multisec.plugins import HealthReporter

NAME = "MQTT"
CONNECT_TIMEOUT_S = 5


def create_client(settings: Mqtt, client_id: str = "") -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id)
    if settings.user:
        client.username_pw_set(settings.user, settings.password.get_secret_value() if settings.password else None)
    if settings.tls:
        client.tls_set()
    return client


def check_broker(settings: Mqtt) -> None:
    client, reasons = create_client(settings), list[ReasonCode]()
    client.on_connect = lambda client, data, flags, reason, properties: reasons.append(reason)
    with suppress(OSError, ValueError):
        client.connect(settings.host, settings.port)
        for _ in range(5):
            client.loop(0 if reasons else 1)
        client.disconnect()
    if not reasons or reasons[0].is_failure:
        raise MultisecError(Fault(FaultCode.BROKER_REFUSED if reasons else FaultCode.BROKER_UNREACHABLE))


class MqttLink:
    """Call `configure`, and then `start`. `submit_pin` takes a PIN and this link's name, and must not block."""

    name = NAME

    def __init__(self, settings: Mqtt, submit: Callable[..., object], submit_pin: Callable[[str, str], object]) -> None:
        self.sees_covert = settings.covert
        self._settings, self._submit, self._submit_pin = settings, submit, submit_pin
        self._health, self._contacts, self._lock = HealthReporter(NAME, submit), ContactMonitor(), RLock()
        self._entities: dict[str, dict[str, Any]] = {}
        self._labels: set[str] = set()
        self._trouble_paths: dict[str, str] = {}  # by sensor id
        self._retained_values: dict[str, str] = {}  # by sensor id, and "" for the state
        self._detection_times: dict[str, float] = {}
        self._subscribed_topics: set[str] = set()
        self._connected_time = inf
        client = self._client = create_client(settings, f"multisec-{slug(settings.topic)}")
        client.suppress_exceptions = True  # otherwise one in a callback ends the client's thread
        client.will_set(self._get_topic("availability"), "offline", 1, retain=True)
        client.reconnect_delay_set(1, 8)
        client.max_queued_messages_set(1000)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._set_fault(Fault(FaultCode.BROKER_UNREACHABLE))

    def configure(self, config: Config, registry: DeviceRegistry) -> None:
        """Keep the connection, so that no button press falls into a gap."""
        with self._lock:
            old_topics = {*self._entities, *map(self._get_topic, self._trouble_paths.values())}
            self._entities, self._labels = entities(config, self._settings, registry), set(shown_labels(config))
            sensor_ids = {zone.name: registry.find_id(DeviceKind.SENSOR, zone.name) for zone in config.zones}
            self._trouble_paths = {sensor_id: f"trouble/{slug(name)}" for name, sensor_id in sensor_ids.items()}
            for contact in config.contacts:
                self._retained_values.setdefault(sensor_ids[contact.name], "OFF")
            self._contacts.configure(config, sensor_ids)
            if self._client.is_connected():
                for topic in old_topics - {*self._entities, *map(self._get_topic, self._trouble_paths.values())}:
                    self._client.publish(topic, "", retain=True)
                self._subscribe()
                self._publish_discovery()

    def start(self) -> None:
        self._client.connect_async(self._settings.host, self._settings.port, keepalive=15)
        self._client.loop_start()

    def check_connection(self, now: float) -> None:
        """paho reports no failure for a port that accepts connections but does not answer as a broker."""
        with self._lock:
            self._connected_time = now if self._client.is_connected() else min(self._connected_time, now)
            if now - self._connected_time > CONNECT_TIMEOUT_S and not self._health.problem:
                self._set_fault(Fault(FaultCode.BROKER_UNREACHABLE))

    def handle(self, event: Event) -> None:
        match event:
            case Alarm(covert=True):
                payload = {"label": event.label, "source": event.source, "incident": event.incident}
                self._client.publish(self._get_topic("covert"), json.dumps(payload), 1)
            case _ if event.hidden:
                pass
            case StateChange():
                self._publish_retained("", "armed_away" if event.label is State.ARMED else event.label.value)
            case Health():
                self._publish_retained(event.source_id, "OFF" if event.label == "ok" else "ON")
            case Detection() if event.label in self._labels:
                if event.t - self._detection_times.get(event.label, -inf) > DETECTION_S / 2:
                    self._detection_times[event.label] = event.t
                    self._client.publish(self._get_topic(f"detection/{slug(event.label)}"), "ON")

    def switch_relay(self, relay: Relay, is_on: bool) -> None:
        """Never queued: a late "on" would sound after the alarm is over."""
        assert relay.topic
        if not self._client.is_connected() or self._client.publish(relay.topic, relay.on if is_on else relay.off).rc:
            raise MultisecError(Fault(FaultCode.BROKER_UNREACHABLE))

    def close(self) -> None:
        self._health.close()
        self._submit = lambda *events: None
        self._client.publish(self._get_topic("availability"), "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _get_topic(self, path: str) -> str:
        return f"{self._settings.topic}/{path}"

    def _publish_retained(self, sensor_id: str, value: str) -> None:
        with self._lock:
            self._retained_values[sensor_id] = value
            if path := self._trouble_paths.get(sensor_id) if sensor_id else "state":
                self._client.publish(self._get_topic(path), value, retain=True)

    def _set_fault(self, fault: Fault | str) -> None:
        self._health.set(fault)
        self._submit(*self._contacts.set_broker_fault(fault))

    def _on_connect(self, client: Client, data: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        with self._lock:
            self._set_fault(Fault(FaultCode.BROKER_REFUSED) if reason.is_failure else "")
            if not reason.is_failure:
                self._subscribed_topics = set()
                self._subscribe()
                self._publish_discovery()

    def _subscribe(self) -> None:
        prefix, node = self._settings.discovery, slug(self._settings.topic)
        topics = {
            self._get_topic("command"),
            f"{prefix}/status",
            f"{prefix}/+/{node}/+/config",
            *self._contacts.get_topics(),
        }
        if new_topics := topics - self._subscribed_topics:
            self._client.subscribe([(topic, 1) for topic in new_topics])
            self._subscribed_topics |= new_topics

    def _publish_discovery(self) -> None:
        with self._lock:
            for topic, entity in self._entities.items():
                self._client.publish(topic, json.dumps(entity), retain=True)
            for sensor_id, value in list(self._retained_values.items()):
                self._publish_retained(sensor_id, value)
            self._client.publish(self._get_topic("availability"), "online", retain=True)

    def _on_message(self, client: Client, data: Any, message: MQTTMessage) -> None:
        topic, payload = message.topic, bytes(message.payload)
        if events := self._contacts.process_message(topic, payload, bool(message.retain)):
            self._submit(*events)
        if topic == self._get_topic("command"):
            match None if message.retain else parse_command(payload):
                case ("arm", _):
                    self._submit(Command(source=NAME, t=0, label="arm", authority=Authority.KEY))
                case (_, pin):
                    self._submit_pin(pin, NAME)
        elif topic == f"{self._settings.discovery}/status":
            if payload == b"online":
                self._publish_discovery()
        elif (
            topic.startswith(f"{self._settings.discovery}/")
            and topic.endswith("/config")
            and payload
            and topic not in self._entities
        ):
            client.publish(topic, "", retain=True)  # an entity of this site that no longer exists
