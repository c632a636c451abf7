"""A clock that only a test advances, and a scheduler that runs its workers on the test's thread."""

from math import inf

from multisec.runtime.clock import Clock
from multisec.runtime.scheduler import Scheduler

START_WALL_TIME = 1_799_000_000.0


class FakeClock(Clock):
    def __init__(self, wall_time=START_WALL_TIME):
        self.wall_time, self._monotonic_time = wall_time, 0.0
        super().__init__()

    def advance(self, duration_s):
        self.wall_time += duration_s
        self._monotonic_time += duration_s

    def get_wall_time(self):
        return self.wall_time

    def sleep(self, duration_s):
        self.advance(max(0, duration_s))

    def _read_monotonic(self):
        return self._monotonic_time


class ManualWorker:
    def __init__(self, scheduler, name, poll, on_stop):
        self.name, self.poll, self.due_at = name, poll, inf
        self._scheduler, self._on_stop = scheduler, on_stop

    def start(self):
        self._scheduler.workers.append(self)
        self.wake()

    def wake(self):
        self.due_at = -inf

    def stop(self, timeout_s):
        if self in self._scheduler.workers:
            self._scheduler.workers.remove(self)
        self._on_stop()


class ManualScheduler(Scheduler):
    """A source's worker blocks while it reads, so it runs only if `runs_sources` is set."""

    def __init__(self, clock=None):
        super().__init__(clock or FakeClock())
        self.workers, self.runs_sources = [], False

    def create_worker(self, name, poll, on_stop=lambda: None, niceness=0):
        return ManualWorker(self, name, poll, on_stop)

    def run_due_workers(self):
        while due := [worker for worker in self.workers if self._is_due(worker)]:
            for worker in (worker for worker in due if worker in self.workers):
                worker.due_at = inf
                if (delay_s := worker.poll()) is not None:
                    worker.due_at = min(worker.due_at, self.clock.now() + delay_s)

    def _is_due(self, worker):
        return worker.due_at <= self.clock.now() and (self.runs_sources or not worker.name.startswith("source "))
