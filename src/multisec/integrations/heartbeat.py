"""Calls the owner's "still alive" URL, so that a monitor notices a dead PC."""

from collections.abc import Callable

from multisec.config import Alive
from multisec.errors import MultisecError, get_fault
from multisec.integrations.webhook import call_webhook
from multisec.plugins import HealthReporter, Report
from multisec.runtime.scheduler import Scheduler

NAME = "still-alive address"


class Heartbeat:
    """The calls stop while `is_responsive` is False, so that the monitor notices a hung process too."""

    def __init__(
        self, settings: Alive, scheduler: Scheduler, report: Report, is_responsive: Callable[[], bool]
    ) -> None:
        self._settings, self._health, self._is_responsive = settings, HealthReporter(NAME, report), is_responsive
        self._worker = scheduler.create_worker(NAME, self._send_heartbeat)
        self.start = self._worker.start

    def close(self, timeout_s: float) -> None:
        self._health.close()
        self._worker.stop(timeout_s)

    def _send_heartbeat(self) -> float:
        if not self._is_responsive():
            return 1
        try:
            call_webhook(self._settings.url)
        except MultisecError as error:
            self._health.set(get_fault(error))
        else:
            self._health.set("")
        return self._settings.every_s
