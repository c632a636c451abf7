"""Describes the sources and outputs that a config asks for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from multisec import extensions
from multisec.config import PHONE, Camera, Config, Input, Mqtt, Relay
from multisec.config.identities import DeviceKind, DeviceRegistry, get_key, make_id
from multisec.detectors.model import load_model, verifier_of
from multisec.errors import MultisecError
from multisec.events import AudioChunk, Frame
from multisec.integrations import heartbeat
from multisec.integrations.relay import RelayOutput
from multisec.integrations.webhook import call_webhook
from multisec.outputs.speaker import Speaker
from multisec.plugins import HealthReporter, Output
from multisec.runtime.components import ComponentSpec
from multisec.runtime.output_queue import OutputQueue
from multisec.runtime.scheduler import Scheduler
from multisec.runtime.source_worker import STARTUP_TIMEOUT_S, SourceWorker
from multisec.wiring import make_detectors, make_source

if TYPE_CHECKING:
    from multisec.integrations.mqtt.link import MqttLink

MQTT_ID, SPEAKER_ID = (make_id(DeviceKind.SYSTEM, name) for name in ("MQTT", "speaker"))
PAIRING_TIMEOUT_S = 600  # for the owner of a newly paired phone to allow its microphone and tap Start


@dataclass(frozen=True)
class ComponentFactory:
    scheduler: Scheduler
    submit: Callable[..., None]
    submit_pin: Callable[[str, str], object]
    get_mqtt_link: Callable[[], MqttLink | None]
    is_responsive: Callable[[], bool]
    data_directory: Path | None

    def create_source_specs(
        self, config: Config, registry: DeviceRegistry, known_ids: set[str] | None
    ) -> dict[str, ComponentSpec]:
        """A phone that is not among `known_ids` has just been paired. None means that the site is starting."""
        specs = {}
        for entry in config.inputs:
            source_id = registry.find_id(DeviceKind.SENSOR, entry.name)
            is_pairing = entry.device == PHONE and known_ids is not None and source_id not in known_ids
            own_settings = entry.model_dump(exclude={"name", "voice_control", "area"})
            settings = own_settings, config.sensitivity, config.frames_per_second, config.models, config.plugins
            specs[source_id] = ComponentSpec(
                settings, partial(self._create_source_worker, config, entry, source_id, is_pairing)
            )
        return specs

    def create_output_specs(self, config: Config, registry: DeviceRegistry) -> dict[str, ComponentSpec]:
        specs = {}

        def add_output(output_id: str, settings: object, create: Callable[[], Output], is_plugin: bool = False) -> None:
            specs[output_id] = ComponentSpec(settings, lambda: self.create_queue(create(), output_id, is_plugin))

        if config.speaker.enabled:
            add_output(
                SPEAKER_ID, config.speaker, partial(Speaker, config.speaker.device, self.submit, self.scheduler.clock)
            )
        if config.mqtt:
            add_output(MQTT_ID, config.mqtt, partial(self._create_mqtt_link, config.mqtt))
        for relay in config.relays:
            relay_id = registry.find_id(DeviceKind.RELAY, relay.name)
            add_output(relay_id, relay.model_dump(exclude={"name"}), partial(self._create_relay, relay, relay_id))
        for name, create in extensions.chosen("outputs", config).items():
            add_output(make_id(DeviceKind.SYSTEM, f"plugins.{name}"), config.plugins[name], create, is_plugin=True)
        if config.alive:
            create_heartbeat = partial(
                heartbeat.Heartbeat, config.alive, self.scheduler, self.submit, self.is_responsive
            )
            specs[make_id(DeviceKind.SYSTEM, heartbeat.NAME)] = ComponentSpec(config.alive, create_heartbeat)
        return specs

    def create_queue(self, output: Output, output_id: str, is_plugin: bool = False) -> OutputQueue:
        return OutputQueue(output, self.scheduler, HealthReporter(output.name, self.submit, output_id), is_plugin)

    def _create_source_worker(self, config: Config, entry: Input, source_id: str, is_pairing: bool) -> SourceWorker:
        camera = entry if isinstance(entry, Camera) else None
        # A camera's fixtures are stored under its id, so that they survive a rename.
        stable_camera = camera and camera.model_copy(update={"name": get_key(source_id)})
        # A network camera may have no microphone, but a phone has one.
        needs_audio = not camera or (camera.device == PHONE and camera.sound)
        return SourceWorker(
            source_id,
            make_source(config, entry),
            partial(make_detectors, config, stable_camera, self.data_directory, checks_labels=False),
            [Frame] * bool(camera) + [AudioChunk] * needs_audio,
            self.scheduler,
            self.submit,
            PAIRING_TIMEOUT_S if is_pairing else STARTUP_TIMEOUT_S,
        )

    def _create_mqtt_link(self, settings: Mqtt) -> Output:
        from multisec.integrations.mqtt.link import MqttLink  # paho is slow to import

        return MqttLink(settings, self.submit, self.submit_pin)

    def _create_relay(self, relay: Relay, relay_id: str) -> Output:
        def switch_relay(is_on: bool) -> None:
            if url := relay.on_url if is_on else relay.off_url:
                call_webhook(url, relay.method)
            elif link := self.get_mqtt_link():
                link.switch_relay(relay, is_on)

        return RelayOutput(relay.name, switch_relay, self.scheduler, HealthReporter(relay.name, self.submit, relay_id))


def remove_unusable_parts(config: Config) -> Config:
    """For a last good config whose own model or plug-in has since been damaged: guard with the shipped models."""
    models: dict[str, Path | None] = {name: None for name, _ in config.models}
    plugins = {}
    for name, path in config.models:
        with suppress(MultisecError):
            model = load_model(name, path)
            if name != "sounds":
                verifier_of(model)
            models[name] = path
    for name, settings in config.plugins.items():
        with suppress(MultisecError):
            for create_detector in extensions.chosen(
                "detectors", config.model_copy(update={"plugins": {name: settings}})
            ).values():
                create_detector()
            plugins[name] = settings
    return config.model_copy(update={"models": config.models.model_copy(update=models), "plugins": plugins})
