"""Background workers. Each is a `poll` function, so that a test can run all of them on a fake clock."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from threading import Event, Lock, Thread

from multisec.errors import MultisecError, get_fault
from multisec.plugins import HealthReporter
from multisec.priority import yield_to_others
from multisec.runtime.clock import Clock

MAX_QUEUED_TASKS = 500

type Poll = Callable[[], float | None]
"""Does one piece of work, and returns the seconds until the next. None means not until `wake` is called."""


class ShutdownError(MultisecError):
    """Ends a worker that was still busy when its site stopped."""

    def __init__(self) -> None:
        super().__init__("multisec is stopping")


class Worker:
    """Calls `poll` on a thread of its own, and `on_stop` there last."""

    def __init__(self, name: str, poll: Poll, on_stop: Callable[[], object], niceness: int) -> None:
        self._poll, self._on_stop, self._niceness = poll, on_stop, niceness
        self._wake_event, self._is_stopped = Event(), False
        self._thread = Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake_event.set()

    def stop(self, timeout_s: float) -> None:
        """A `poll` that blocks for longer than `timeout_s` is left to finish in the background."""
        self._is_stopped = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(timeout_s)
        elif self._thread.ident is None:
            self._on_stop()

    def _run(self) -> None:
        yield_to_others(self._niceness)
        with suppress(ShutdownError):
            while not self._is_stopped:
                delay_s = self._poll()
                if delay_s is None or delay_s > 0:
                    self._wake_event.wait(delay_s)
                    self._wake_event.clear()
            self._on_stop()


class Scheduler:
    def __init__(self, clock: Clock | None = None) -> None:
        self.clock = clock or Clock()

    def create_worker(
        self, name: str, poll: Poll, on_stop: Callable[[], object] = lambda: None, niceness: int = 0
    ) -> Worker:
        return Worker(name, poll, on_stop, niceness)


class TaskQueue:
    """Runs tasks one at a time, each when it is due. `close` runs the remaining ones at once."""

    def __init__(self, name: str, scheduler: Scheduler, health: HealthReporter, niceness: int = 0) -> None:
        self._clock, self._health = scheduler.clock, health
        self._tasks: list[tuple[float, int, Callable[[], object], bool]] = []
        self._sequence, self._lock = count(), Lock()
        self._worker = scheduler.create_worker(name, self._run_next_task, self._run_remaining_tasks, niceness)
        self._worker.start()

    def add(self, task: Callable[[], object], delay_s: float = 0, hidden: bool = False) -> bool:
        """Return False if the queue is full. The failure of a `hidden` task is hidden too."""
        with self._lock:
            if has_capacity := len(self._tasks) < MAX_QUEUED_TASKS:
                heapq.heappush(self._tasks, (self._clock.now() + delay_s, next(self._sequence), task, hidden))
        self._worker.wake()
        return has_capacity

    def close(self, timeout_s: float) -> None:
        self._worker.stop(timeout_s)

    def _run_next_task(self, ignore_due_time: bool = False) -> float | None:
        with self._lock:
            if not self._tasks:
                return None
            if (delay_s := self._tasks[0][0] - self._clock.now()) > 0 and not ignore_due_time:
                return delay_s
            *_, task, hidden = heapq.heappop(self._tasks)
        try:
            task()
        except Exception as error:  # one failed task must not stop the next
            self._health.set(get_fault(error), hidden)
        else:
            self._health.set("", hidden)
        return 0

    def _run_remaining_tasks(self) -> None:
        while self._run_next_task(ignore_due_time=True) is not None:
            pass
