"""Runs one shop from its config, and follows that config as it changes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING, Any, cast

from multisec.alarm.engine import AlarmEngine
from multisec.alarm.engine_state import EngineState
from multisec.auth.keypad import Keypad
from multisec.auth.limits import RateLimitError
from multisec.config import Config
from multisec.config.identities import DeviceKind, DeviceRegistry, get_key, has_kind, make_id
from multisec.errors import MultisecError, get_fault
from multisec.events import START_UP, Authority, Command, Detection, Event, Health, Notice
from multisec.incidents.models import create_incident_id
from multisec.notifications.delivery import DeliveryWorker
from multisec.outputs.speaker import Speaker
from multisec.plugins import HealthReporter, Output
from multisec.runtime.components import ComponentSet, ComponentSpec, close_components
from multisec.runtime.controller import SiteController
from multisec.runtime.data_directory import DataDirectory
from multisec.runtime.factories import MQTT_ID, SPEAKER_ID, ComponentFactory
from multisec.runtime.monitors import ClosingTimeMonitor, LoadMonitor
from multisec.runtime.output_queue import OutputQueue
from multisec.runtime.reporting import Reporting
from multisec.runtime.scheduler import Scheduler, TaskQueue
from multisec.runtime.source_worker import SourceWorker
from multisec.systemd import Watchdog

if TYPE_CHECKING:
    from multisec.integrations.mqtt.link import MqttLink

TICK_INTERVAL_S = 0.1
SAVE_INTERVAL_S = 15
MIN_UNGUARDED_S = 60  # a shorter downtime is a mere restart
MAX_TICK_AGE_S = 10
RELOAD_TIMEOUT_S, SHUTDOWN_TIMEOUT_S = 2, 8  # for replaced components to close


class SiteRuntime:
    """Call `apply_config`, and then `step` in a loop within `run`. Without `data` it stores and sends nothing."""

    def __init__(
        self,
        scheduler: Scheduler,
        displays: Sequence[Output] = (),
        data: DataDirectory | None = None,
        state: EngineState | None = None,
        get_authority: Callable[[str], Authority] | None = None,
    ) -> None:
        self.scheduler, self.clock, self._displays = scheduler, scheduler.clock, displays
        self._downtime_s = data.restored.downtime_s if data else 0
        engine = AlarmEngine(
            Config(),
            data.restored.state.engine if data else state,
            DeviceRegistry(data.restored.state.devices if data else ()),
            get_authority,
            lambda: create_incident_id(self.clock.get_wall_time()),
        )
        self.controller = SiteController(engine, self.clock)
        self.reporting = Reporting(data, self.controller, scheduler) if data else None
        self.keypad = Keypad(data.accounts, self.controller.submit, self.clock) if data else None
        self.reload_lock = RLock()
        self._components, self._is_running = ComponentSet(), False
        self._factory = ComponentFactory(
            scheduler,
            self.submit,
            self._submit_pin,
            self._get_mqtt_link,
            self._is_responsive,
            data.path if data else None,
        )
        self._pin_tasks = TaskQueue("PINs", scheduler, HealthReporter("keypad", self.submit))
        self._closing_time = ClosingTimeMonitor(self._get_local_time() - timedelta(seconds=self._downtime_s))
        self._load, self._watchdog = LoadMonitor(self.submit), Watchdog()
        self._tick_time = self._check_at = self._save_at = 0.0

    @property
    def config(self) -> Config:
        return self.controller.engine.config

    @property
    def registry(self) -> DeviceRegistry:
        return self.controller.engine.registry

    @property
    def sources(self) -> dict[str, SourceWorker]:
        """By name."""
        return {source.name: source for source in self._components.get_by_type(SourceWorker).values()}

    def submit(self, *events: Event) -> None:
        speaker = self._get_output(SPEAKER_ID)
        own_sounds = [
            event
            for event in events
            if isinstance(speaker, Speaker) and isinstance(event, Detection) and speaker.may_have_caused(event)
        ]
        self.controller.submit(*(event for event in events if event not in own_sounds))

    def submit_command(self, label: str, source: str, **fields: Any) -> None:
        """For a caller who has been authenticated."""
        self.submit(Command(source=source, t=0, label=label, authority=Authority.KEY, **fields))

    def apply_config(
        self, config: Config, persist: Callable[[], object] = lambda: None, skips_errors: bool = False
    ) -> None:
        """Build, `persist`, swap and close. If building or persisting raises, nothing has changed."""
        with self.reload_lock:
            registry, old = self.registry.reconcile(config), self._components
            new = old.build_successor(self._create_specs(config, registry), skips_errors)
            created, replaced = new.subtract(old), old.subtract(new)
            try:
                persist()
            except MultisecError:
                close_components(created.values(), 0)
                raise
            self.controller.call(
                lambda: self._swap_components(config, registry, new, set(replaced)), has_state_changed=True
            )
            close_components(replaced.values(), RELOAD_TIMEOUT_S)
            if link := self._get_mqtt_link():
                link.configure(config, registry)
            if self.reporting:
                with self.reporting.data.accounts.edit(must_persist=False) as accounts:
                    accounts.link_keys_to_sensors(registry)
            if self._is_running:
                self._clear_health({*replaced, *old.errors})
                self._start_components(created)

    @contextmanager
    def run(self) -> Iterator[None]:
        try:
            with self.reload_lock:
                self.controller.transaction, self._is_running = self.reporting, True
                self.controller.start()
                if self.reporting:
                    self.reporting.report_damage_at_start()
                if self._downtime_s > MIN_UNGUARDED_S:
                    self.submit(Notice(source=START_UP, t=0, label="unguarded", lasted_s=self._downtime_s))
                self.step()
                self._start_components(self._components.components)
            yield
        finally:
            with self.reload_lock:
                close_components(self._components.components.values(), SHUTDOWN_TIMEOUT_S)
                self._pin_tasks.close(RELOAD_TIMEOUT_S)
                if self.reporting:
                    self.reporting.close()
                self.controller.close()

    def step(self) -> None:
        """Run the timers and the periodic checks. Call it every `TICK_INTERVAL_S`."""
        self.controller.tick()
        now = self._tick_time = self.clock.now()
        sources = self.sources.values()
        for source in sources:
            source.check_health()
        if now >= self._check_at:
            self._check_at = now + 1
            # No thread can be stopped from outside, so only a restart recovers from a hung detector.
            if not any(runner.hangs for source in sources for runner in source.runners.values()):
                self._watchdog.ping()
            self.submit(
                *self._closing_time.check(self.config.hours, self.controller.view.state, self._get_local_time())
            )
            for queue in self._components.get_by_type(OutputQueue).values():
                queue.check_backlog()
            if link := self._get_mqtt_link():
                link.check_connection(now)
            if self.reporting:
                self.reporting.check_files()
        if now >= self._save_at:
            self._save_at = now + SAVE_INTERVAL_S
            self._load.check(sources)
            if self.reporting:
                self.reporting.save_and_expire()

    def _create_specs(self, config: Config, registry: DeviceRegistry) -> dict[str, ComponentSpec]:
        """In starting order: the outputs are ready before a source can alarm, and the sources close first."""
        specs = self.reporting.create_specs(config, registry) if self.reporting else {}
        for display in self._displays:
            display_id = make_id(DeviceKind.SYSTEM, display.name)
            specs[display_id] = ComponentSpec(None, partial(self._factory.create_queue, display, display_id))
        known_ids = set(self._components.components) if self._is_running else None
        return (
            specs
            | self._factory.create_output_specs(config, registry)
            | self._factory.create_source_specs(config, registry, known_ids)
        )

    def _swap_components(
        self, config: Config, registry: DeviceRegistry, components: ComponentSet, replaced_ids: set[str]
    ) -> None:
        for source_id, source in components.get_by_type(SourceWorker).items():
            source.name = registry.names_by_id[source_id]
        self._components = components
        self.controller.reconfigure(config, registry, replaced_ids, list(components.get_by_type(OutputQueue).values()))
        if self.reporting:
            buffers = {name: source.buffer for name, source in self.sources.items()}
            self.reporting.configure(buffers, components.get_by_type(DeliveryWorker))

    def _clear_health(self, component_ids: set[str]) -> None:
        """End the faults of replaced outputs, and of contacts that no longer use the broker. A source reports anew."""
        http_contact_ids = {
            self.registry.find_id(DeviceKind.SENSOR, contact.name)
            for contact in self.config.contacts
            if not contact.topic
        }
        stale_ids = {key for key in component_ids if not has_kind(key, DeviceKind.SENSOR)} | http_contact_ids
        records = (record for record in self.controller.view.faults if record.source_id in stale_ids)
        self.submit(
            *(
                replace(Health.of(record.source, 0, ""), source_id=record.source_id, hidden=record.hidden)
                for record in records
            )
        )

    def _start_components(self, components: dict[str, Any]) -> None:
        for component in components.values():
            component.start()
        for key, error in self._components.errors.items():
            HealthReporter(get_key(key), self.submit, key).set(get_fault(error))

    def _get_output(self, output_id: str) -> Output | None:
        queue = self._components.components.get(output_id)
        return queue.output if isinstance(queue, OutputQueue) else None

    def _get_mqtt_link(self) -> MqttLink | None:
        return cast("MqttLink | None", self._get_output(MQTT_ID))

    def _submit_pin(self, pin: str, link_name: str) -> None:
        """Hash it on another thread, so that a run of PINs cannot delay a panic button on the same link."""

        def enter_pin() -> None:
            with suppress(RateLimitError):
                assert self.keypad
                self.keypad.enter_pin(pin, link_name, link_name)

        self._pin_tasks.add(enter_pin)

    def _is_responsive(self) -> bool:
        return self.clock.now() - self._tick_time < MAX_TICK_AGE_S

    def _get_local_time(self) -> datetime:
        return datetime.fromtimestamp(self.clock.get_wall_time())
