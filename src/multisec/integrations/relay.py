"""An outdoor siren, or anything else behind a relay, which follows the alarm's own siren."""

from collections.abc import Callable
from contextlib import suppress

from multisec.errors import MultisecError, get_fault
from multisec.events import Event, Siren
from multisec.plugins import HealthReporter
from multisec.runtime.scheduler import Scheduler

RETRY_DELAY_S = 2
REFRESH_INTERVAL_S = 10  # while it is on, in case the relay has restarted
START_DELAY_S = 0.5  # a restart may resume the siren
STOP_TIMEOUT_S = 5
TROUBLE_FAILURE_COUNT = 3


class RelayOutput:
    """It is switched off at the start, as a crash may have left it on, and at the end."""

    sees_covert = False

    def __init__(self, name: str, switch: Callable[[bool], None], scheduler: Scheduler, health: HealthReporter) -> None:
        self.name, self._switch, self._health = name, switch, health
        self._is_on, self._is_first_poll, self._failure_count = False, True, 0
        self._worker = scheduler.create_worker(f"relay {name}", self._update_relay, self._switch_off)
        self.start = self._worker.start

    def handle(self, event: Event) -> None:
        if isinstance(event, Siren):
            self._is_on = event.label == "on"
            self._worker.wake()

    def close(self) -> None:
        self._health.close()
        self._worker.stop(STOP_TIMEOUT_S)

    def _update_relay(self) -> float | None:
        is_on = self._is_on
        if self._is_first_poll:
            self._is_first_poll = False
            return 0 if is_on else START_DELAY_S
        try:
            self._switch(is_on)
        except Exception as error:  # whatever the cause, it is retried
            self._failure_count += 1
            if self._failure_count >= TROUBLE_FAILURE_COUNT:
                self._health.set(get_fault(error))
            return RETRY_DELAY_S
        self._failure_count = 0
        self._health.set("")
        return REFRESH_INTERVAL_S if is_on else None

    def _switch_off(self) -> None:
        if not self._is_first_poll:  # a relay that was never started belongs to a rejected config
            with suppress(MultisecError):
                self._switch(False)
