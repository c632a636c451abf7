"""The one consumer of a site's inputs. Each step runs the engine, commits, and then feeds the outputs' queues."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Lock
from typing import Protocol

from multisec.alarm.contacts import ContactReport
from multisec.alarm.covert_policy import HoldFilter
from multisec.alarm.engine import TEST_MODE_DETAIL, AlarmEngine
from multisec.alarm.fault_tracker import FaultRecord
from multisec.config import Config
from multisec.config.identities import DeviceRegistry
from multisec.events import START_UP, Command, Detection, Event, Health, Siren, State, StateChange
from multisec.runtime.clock import Clock
from multisec.runtime.output_queue import OutputQueue
from multisec.runtime.scheduler import ShutdownError


class Transaction(Protocol):
    """What a step stores and sends. Both methods run on the controller's thread."""

    def commit(self, events: list[Event], has_state_changed: bool, covert_delay_s: float) -> list[Event]:
        """Return `events`, with their alarm ids."""

    def finish(self, events: list[Event], covert_delay_s: float) -> None:
        """Do what need not delay the siren."""


@dataclass(frozen=True)
class SiteView:
    """The engine's state after the last step. Reading it takes no lock, so a step cannot show in a reply's timing."""

    state: State
    deadline: float | None
    test_until: float
    bypassed_names: list[str]
    open_contact_names: list[str]
    faults: list[FaultRecord]


class SiteController:
    """Any other thread may call its methods, which return when the step has been committed."""

    def __init__(self, engine: AlarmEngine, clock: Clock) -> None:
        self.engine, self.clock = engine, clock
        self.transaction: Transaction | None = None
        self.view = self._create_view()
        self.tested_commands: dict[tuple[str, str], Command] = {}
        """The last voice command of each label and source that the test mode intercepted."""
        self._queues: Sequence[OutputQueue] = ()
        self._current_events: dict[tuple[str, str], Event] = {}
        """The state, the siren and each device's health, which a new output is sent first."""
        self._hold_filter = HoldFilter()
        self._executor, self._submit_lock, self._is_closed = ThreadPoolExecutor(1, "controller"), Lock(), False

    def start(self) -> None:
        change = StateChange(source=START_UP, t=self.clock.now(), label=self.view.state)
        self._run_on_consumer(lambda: self._finish_step([change]))

    def submit(self, *events: Event, covert_delay_s: float = 0) -> None:
        """Handle `events` in one step. A `t` of 0 means now. `covert_delay_s` postpones their covert side effects."""

        def run_step() -> None:
            now = self.clock.now()
            inputs = [event if event.t else replace(event, t=now) for event in events]
            outputs = [output for event in inputs for output in self.engine.handle(event, now)]
            self._finish_step(outputs, any(isinstance(event, ContactReport) for event in inputs), covert_delay_s)

        if events:
            self._run_on_consumer(run_step)

    def tick(self) -> None:
        self._run_on_consumer(lambda: self._finish_step(self.engine.tick(self.clock.now())))

    def call[Result](self, function: Callable[[], Result], has_state_changed: bool = False) -> Result:
        """Run `function` as a step, and commit what it changes in the outbox."""

        def run_step() -> Result:
            result = function()
            self._finish_step([], has_state_changed)
            return result

        return self._run_on_consumer(run_step)

    def reconfigure(
        self, config: Config, registry: DeviceRegistry, replaced_ids: Collection[str], queues: Sequence[OutputQueue]
    ) -> None:
        """Call it within `call`."""
        self.engine.reconfigure(config, registry, replaced_ids)
        for queue in (queue for queue in queues if queue not in self._queues):
            queue.put_events(self._current_events.values())
        self._queues = queues

    def close(self) -> None:
        with self._submit_lock:
            self._is_closed = True
        self._executor.shutdown()

    def _run_on_consumer[Result](self, function: Callable[[], Result]) -> Result:
        with self._submit_lock:
            if self._is_closed:
                raise ShutdownError
            future = self._executor.submit(function)
        return future.result()

    def _finish_step(self, events: list[Event], has_state_changed: bool = False, covert_delay_s: float = 0) -> None:
        has_state_changed |= any(not isinstance(event, Detection) or event.logged for event in events)
        try:
            if self.transaction:
                events = self.transaction.commit(events, has_state_changed, covert_delay_s)
        finally:  # a defect in storage or routing must not stop the siren
            self._feed_outputs(events)
            if has_state_changed:
                self.view = self._create_view()
        if self.transaction:
            self.transaction.finish(events, covert_delay_s)

    def _feed_outputs(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, StateChange):
                self._current_events[event.kind, ""] = replace(event, commanded=False)
            elif isinstance(event, Siren | Health) and not event.hidden:
                self._current_events[event.kind, event.source_id] = event
            elif isinstance(event, Command) and event.detail == TEST_MODE_DETAIL:
                self.tested_commands = self.tested_commands | {(event.label, event.source): event}
        filtered, released = self._hold_filter.filter_events(events, self.engine.is_held(self.clock.now()))
        for queue in self._queues if events or released else ():
            if queue.may_make_sound:
                queue.put_events(filtered if queue.output.sees_covert else [*released, *filtered])
            else:
                queue.put_events(events)

    def _create_view(self) -> SiteView:
        engine, state = self.engine, self.engine.state
        return SiteView(
            state=state.machine.state,
            deadline=state.machine.deadline,
            test_until=engine.test_until,
            bypassed_names=sorted(
                name for key, name in engine.registry.names_by_id.items() if key in state.bypassed_ids
            ),
            open_contact_names=engine.get_open_contact_names(),
            faults=[replace(record) for record in state.faults.get_active_records()],
        )
