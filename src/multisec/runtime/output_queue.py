"""Feeds one output from a bounded queue on its own thread, so that a slow output delays nothing else."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from math import inf
from threading import Lock

from multisec.errors import get_fault
from multisec.events import Detection, Event, Siren, StateChange
from multisec.i18n.faults import Fault, FaultCode
from multisec.plugins import HealthReporter, Output
from multisec.runtime.scheduler import Scheduler

MAX_QUEUED_EVENTS = 1000
RECOVERY_TIMEOUT_S = 600  # without a failure


class OutputQueue:
    """`may_make_sound` is for a plug-in: during a covert hold its events are hidden, and its notices wait."""

    def __init__(
        self, output: Output, scheduler: Scheduler, health: HealthReporter, may_make_sound: bool = False
    ) -> None:
        self.output, self.may_make_sound = output, may_make_sound
        self._clock, self._health = scheduler.clock, health
        self._events: deque[Event] = deque()
        self._fault: Fault | None = None
        self._lock, self._has_overflowed, self._recovery_time = Lock(), False, inf
        self._worker = scheduler.create_worker(f"output {output.name}", self._handle_next_event, self._close_output)

    def start(self) -> None:
        if not self.may_make_sound and (start_output := getattr(self.output, "start", None)):
            start_output()
        self._worker.start()

    def put_events(self, events: Iterable[Event]) -> None:
        """When the queue is full, drop detections first, and the state and the siren last."""
        with self._lock:
            self._events.extend(event for event in events if self.output.sees_covert or not event.hidden)
            while len(self._events) > MAX_QUEUED_EVENTS:
                del self._events[min(enumerate(self._events), key=lambda pair: _get_importance(pair[1]))[0]]
                self._has_overflowed = True
            if self._events:
                self._worker.wake()

    def check_backlog(self) -> None:
        """Called from outside, as the output's own thread may be the one that hangs."""
        if self._has_overflowed:
            self._has_overflowed = False
            self._set_fault(Fault(FaultCode.OUTPUT_BACKLOG), hidden=False)

    def close(self, timeout_s: float) -> None:
        """Handle the queued events, and then close the output."""
        self._health.close()
        self._worker.stop(timeout_s)

    def _handle_next_event(self) -> float | None:
        with self._lock:
            event = self._events.popleft() if self._events else None
        if not event:
            if self._clock.now() >= self._recovery_time:
                self._fault, self._recovery_time = None, inf
                self._health.set("")
            return None if self._recovery_time == inf else self._recovery_time - self._clock.now()
        try:
            self.output.handle(event)
        except Exception as error:  # a plug-in may raise anything
            self._set_fault(get_fault(error), event.hidden)
        return 0

    def _set_fault(self, fault: Fault, hidden: bool) -> None:
        """Each report is an event for this output too, so a changing fault would loop. The first one stays."""
        self._fault, self._recovery_time = self._fault or fault, self._clock.now() + RECOVERY_TIMEOUT_S
        self._health.set(self._fault, hidden)

    def _close_output(self) -> None:
        while self._events:
            self._handle_next_event()
        with suppress(Exception):  # a plug-in may raise anything
            self.output.close()


def _get_importance(event: Event) -> int:
    return 0 if isinstance(event, Detection) else 2 if isinstance(event, Siren | StateChange) else 1
