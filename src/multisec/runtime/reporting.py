"""The stored and sent side of a site: its transaction, its incidents, and the workers that deliver its messages."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from multisec.config import Config, Recipient, Station
from multisec.config.identities import DeviceKind, DeviceRegistry, get_key
from multisec.errors import MultisecError
from multisec.events import Event, Notice
from multisec.i18n.faults import Fault, FaultCode
from multisec.incidents.recorder import EvidenceRecorder
from multisec.incidents.repository import IncidentRepository
from multisec.incidents.service import IncidentService
from multisec.integrations.station.router import STATION_ID, StationRouter
from multisec.media.ring_buffer import MediaRingBuffer
from multisec.notifications.delivery import DeliveryWorker
from multisec.notifications.outbox import Outbox, OutboxMessage, get_queue_name
from multisec.notifications.recipient_channel import ChannelContext, RecipientChannel
from multisec.notifications.router import NotificationRouter
from multisec.plugins import HealthReporter
from multisec.runtime.components import ComponentSpec
from multisec.runtime.controller import SiteController
from multisec.runtime.data_directory import DataDirectory
from multisec.runtime.monitors import find_disk_fault
from multisec.runtime.restore import OUTBOX_1_FILE_NAME
from multisec.runtime.scheduler import Scheduler
from multisec.runtime.stored_state import SERIALIZER, SiteState
from multisec.storage.event_log import create_row
from multisec.storage.files import quarantine_file
from multisec.storage.site_store import MAX_COPIED_MESSAGES, Json

PRUNE_INTERVAL_S = 3600
RECORDER_CLOSE_TIMEOUT_S = 10


class Reporting:
    def __init__(self, data: DataDirectory, controller: SiteController, scheduler: Scheduler) -> None:
        self.data, self.outbox = data, Outbox(data.restored.messages)
        self._controller, self._engine, self._scheduler, self._clock = (
            controller,
            controller.engine,
            scheduler,
            scheduler.clock,
        )
        self._station_state = data.restored.state.station
        repository = IncidentRepository(
            data.path / "incidents", self._clock, data.restored.state.get_unsaved_incidents()
        )
        self.incidents = IncidentService(repository, self._clock, lambda: self._engine.config)
        self.recorder = EvidenceRecorder(repository, scheduler, controller.submit, self._wake_workers, self._route_clip)
        self._router = NotificationRouter(self.outbox, self._clock)
        self._station_router = StationRouter(self._station_state, self.outbox, self.incidents, self._clock)
        self._workers: Mapping[str, DeliveryWorker] = {}
        self._disk_health = HealthReporter("disk", controller.submit)
        self._committed_state: Json | None = None
        self._changed_queue_names: set[str] = set()
        self._prune_at = 0.0
        self._log_checker = scheduler.create_worker("log check", self._check_log)
        self._channel_context = ChannelContext(
            clock=self._clock,
            incidents=self.incidents,
            get_config=lambda: self._engine.config,
            get_name=lambda source_id: self._engine.registry.names_by_id.get(source_id),
            is_held=lambda: self._engine.is_held(self._clock.now()),
            is_waiting_for_images=self.recorder.is_waiting_for_images,
            create_reply_code=self.create_reply_code,
        )

    def create_reply_code(self, incident_id: str, recipient_id: str, alarm_id: str) -> str:
        """The code lets one recipient acknowledge one alarm, or confirm its incident."""
        alarm_ids = [alarm_id] * bool(alarm_id)
        generation = self._engine.registry.generations.get(recipient_id, 0)
        recipient_key = f"{generation} {recipient_id}" if generation else get_key(recipient_id)
        return ".".join(
            [incident_id, *alarm_ids, self.data.accounts.sign("reply", incident_id, recipient_key, *alarm_ids)]
        )

    def create_specs(self, config: Config, registry: DeviceRegistry) -> dict[str, ComponentSpec]:
        specs = {}
        for recipient in config.recipients:
            target_id = registry.find_id(DeviceKind.RECIPIENT, recipient.name)
            for queue_name in (get_queue_name(target_id), get_queue_name(target_id, is_for_clips=True)):
                create = partial(self._create_recipient_worker, recipient, target_id, queue_name)
                specs[queue_name] = ComponentSpec((recipient.url, recipient.covert), create)
        if config.station:
            specs[STATION_ID] = ComponentSpec(config.station, partial(self._create_station_worker, config.station))
        return specs

    def configure(self, buffers_by_name: Mapping[str, MediaRingBuffer], workers: Mapping[str, DeliveryWorker]) -> None:
        """Call it on the controller's thread, after the engine has the new config."""
        self._router.configure(self._engine.config, self._engine.registry)
        self.recorder.configure(self._engine.config, buffers_by_name)
        self._workers = workers

    def commit(self, events: list[Event], has_state_changed: bool, covert_delay_s: float) -> list[Event]:
        if not (has_state_changed or self.outbox.has_changes):
            return events
        events = [self.incidents.record_event(event) for event in events]
        for event in events:
            self._router.route_event(event, covert_delay_s)
            self._station_router.route_event(event, self._engine.config, covert_delay_s)
        changes, wall_time = self.outbox.take_changes(), self._clock.get_wall_time()
        self._changed_queue_names = {message.queue_name for message in changes.values() if message}
        self._committed_state = self._serialize_state()
        self.data.store.commit(
            self._committed_state,
            wall_time,
            filter(None, (create_row(event, wall_time) for event in events)),
            {key: SERIALIZER.dump(message) for key, message in changes.items()},
            lambda: _serialize_messages(self.outbox),
        )
        return events

    def finish(self, events: list[Event], covert_delay_s: float) -> None:
        state, self._committed_state = self._committed_state, None
        if state is None:
            return
        for event in events:
            self.recorder.record_event(event, covert_delay_s)
        if state["unsaved_incidents"] and (not events or any(event.incident for event in events)):
            self.recorder.schedule_flush(covert_delay_s)
        urgent_messages = _serialize_messages(self.outbox.get_most_urgent(MAX_COPIED_MESSAGES))
        self.data.store.write_copy(state, self._clock.get_wall_time(), urgent_messages)
        for queue_name in self._changed_queue_names & set(self._workers):
            self._workers[queue_name].wake()

    def report_damage_at_start(self) -> None:
        """Call it after the first commit, which holds the messages of outbox format 1."""
        damage = self.data.restored.damage
        self._report_damage("saved state", damage)
        self._log_checker.start()
        with suppress(MultisecError, OSError):
            if FaultCode.OUTBOX_LOST in damage:
                quarantine_file(self.data.path / OUTBOX_1_FILE_NAME)
            elif self.data.store.is_writable:
                (self.data.path / OUTBOX_1_FILE_NAME).unlink(missing_ok=True)

    def check_files(self) -> None:
        """Call it about once a second."""
        self._report_damage("accounts", filter(None, [self.data.accounts.file.repair()]))
        if self.data.store.was_rebuilt:
            self.data.store.was_rebuilt = False
            self._report_damage("saved state", [FaultCode.STATE_RESTORED])

    def save_and_expire(self) -> None:
        target_ids = set(self._workers)
        self._controller.call(lambda: self.outbox.remove_expired(target_ids, self._clock.now()), has_state_changed=True)
        self._disk_health.set(find_disk_fault(self.data.path, self.data.store.is_writable))
        if self._clock.now() >= self._prune_at:
            self._prune_at = self._clock.now() + PRUNE_INTERVAL_S
            self.recorder.schedule_prune()

    def close(self) -> None:
        self._log_checker.stop(0)
        self.recorder.close(RECORDER_CLOSE_TIMEOUT_S)
        self._controller.call(lambda: None, has_state_changed=True)

    def _serialize_state(self) -> Json:
        unsaved = [incident.model_dump(mode="json") for incident in self.incidents.repository.get_unsaved()]
        devices = list(self._engine.registry.identities)
        state: Json = SERIALIZER.dump(SiteState(self._clock.now(), self._engine.state, self._station_state, devices))
        return state | {"unsaved_incidents": unsaved}

    def _check_log(self) -> None:
        """It reads every page, so it runs after the start, on its own thread."""
        if self.data.store.has_damaged_pages():
            self._controller.call(self.data.store.discard_database, has_state_changed=True)

    def _report_damage(self, source: str, codes: Iterable[FaultCode]) -> None:
        faults = map(Fault, codes)
        self._controller.submit(
            *(Notice(source=source, t=0, label="damaged", detail=str(fault), fault=fault) for fault in faults)
        )

    def _route_clip(self, event: Event, file: str) -> None:
        self._controller.call(lambda: self._router.route_clip(event, file))

    def _wake_workers(self) -> None:
        for worker in self._workers.values():
            worker.wake()

    def _create_recipient_worker(self, recipient: Recipient, target_id: str, queue_name: str) -> DeliveryWorker:
        channel, health_id = RecipientChannel(recipient, self._channel_context), target_id * (queue_name == target_id)
        return DeliveryWorker(queue_name, channel, self.outbox, self._controller, self._scheduler, health_id)

    def _create_station_worker(self, station: Station) -> DeliveryWorker:
        from multisec.integrations.station.channel import StationChannel  # cryptography is slow to import

        channel = StationChannel(station, self._clock, lambda source_id: self._engine.registry.get_zone(source_id))
        return DeliveryWorker(STATION_ID, channel, self.outbox, self._controller, self._scheduler, STATION_ID)


def _serialize_messages(messages: Iterable[OutboxMessage]) -> dict[str, Json]:
    return {message.key: SERIALIZER.dump(message) for message in messages}
