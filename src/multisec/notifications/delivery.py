"""Delivers one queue of the outbox. Each queue has its own worker, so that no target delays another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from multisec.errors import MultisecError, get_fault
from multisec.events import Event, Notice
from multisec.i18n.faults import Fault
from multisec.notifications.outbox import Outbox, OutboxMessage, Priority
from multisec.plugins import HealthReporter
from multisec.runtime.scheduler import Scheduler

RETRY_DELAYS_S = (0.5, 1, 2, 5, 10, 20)  # the last one repeats
MAX_CLIP_RETRY_DELAY_S = 600
REPEAT_DELAYS_S = (120, 300, 900)
TROUBLE_FAILURE_COUNT = 3
BLOCKED_POLL_S = 0.5


class DeliveryError(MultisecError):
    """`was_answered` is False for an outage, and True if the target may object to this one message."""

    def __init__(self, fault: Fault, was_answered: bool, is_permanent: bool = False) -> None:
        super().__init__(fault)
        self.was_answered, self.is_permanent = was_answered, is_permanent


class Channel(Protocol):
    name: str
    standing_fault: Fault | str
    """A fault of its settings, which a delivered message does not clear."""
    heartbeat_interval_s: float | None

    def is_ready(self, message: OutboxMessage) -> bool:
        """Called on the controller's thread, so it must not block."""

    def send(self, message: OutboxMessage | None) -> None:
        """Send `message`, or a heartbeat for None. Raise `DeliveryError` if it did not arrive."""


class Controller(Protocol):
    def call[Result](self, function: Callable[[], Result]) -> Result: ...

    def submit(self, *events: Event) -> None: ...


@dataclass
class _Backoff:
    failure_count: int = 0
    retry_at: float = 0
    was_answered: bool = False
    attempt_times: dict[str, float] = field(default_factory=dict)
    """By message key, since the last success."""


class DeliveryWorker:
    def __init__(
        self,
        queue_name: str,
        channel: Channel,
        outbox: Outbox,
        controller: Controller,
        scheduler: Scheduler,
        health_id: str = "",
    ) -> None:
        """Failures are reported as the health of `health_id`, if it is given."""
        self._queue_name, self._channel, self._outbox, self._controller = queue_name, channel, outbox, controller
        self._clock = scheduler.clock
        # Both by `hidden`: a failing covert alarm must not change when visible trouble is reported.
        self._backoffs = {False: _Backoff(), True: _Backoff()}
        self._health = {
            hidden: HealthReporter(channel.name, controller.submit, health_id) for hidden in (False, True) if health_id
        }
        self._heartbeat_at, self._is_first_poll, self._has_hidden_messages = 0.0, True, False
        self._probed_key = self._refused_key = ""
        # A covert report that was discarded stays visible under "Show threats", whatever else is delivered.
        self._discard_health = HealthReporter(channel.name, controller.submit, f"{health_id} discarded")
        self._worker = scheduler.create_worker(f"delivery {queue_name}", self._deliver_next)
        self.start, self.wake = self._worker.start, self._worker.wake

    def close(self, timeout_s: float) -> None:
        """A message in flight has `timeout_s` to arrive. The rest stay in the outbox."""
        for health in (*self._health.values(), self._discard_health):
            health.close()
        self._worker.stop(timeout_s)

    def _deliver_next(self) -> float | None:
        if self._is_first_poll:
            self._is_first_poll = False
            self._report_health(self._channel.standing_fault, hidden=False)
        message, delay_s = self._controller.call(self._select_message)
        if self._backoffs[True].failure_count and not self._has_hidden_messages:
            self._backoffs[True] = _Backoff()
            self._report_health("", hidden=True)
        if not message and (delay_s is None or delay_s > 0):
            return delay_s
        hidden = bool(message and message.hidden)
        try:
            self._channel.send(message)
        except Exception as error:  # whatever the cause, the message is retried
            if message and isinstance(error, DeliveryError) and error.is_permanent:
                self._discard_message(message, get_fault(error))
            else:
                self._record_failure(message, error)
            return 0
        self._backoffs[hidden] = _Backoff()
        self._backoffs[not hidden].retry_at, self._backoffs[not hidden].was_answered = 0, False
        if not message:
            self._refused_key = self._probed_key
        if not hidden:
            self._heartbeat_at = self._clock.now() + (self._channel.heartbeat_interval_s or 0)
        if message:
            delays_s = REPEAT_DELAYS_S[message.delivered_count :]
            next_due_at = self._clock.now() + delays_s[0] if delays_s else None
            self._controller.call(partial(self._outbox.mark_delivered, message, next_due_at))
        if hidden and self._discard_health.problem:
            self._discard_health.set("", hidden=True)
        self._report_health("" if hidden else self._channel.standing_fault, hidden)
        return 0

    def _select_message(self) -> tuple[OutboxMessage | None, float | None]:
        """Return the message to send now. Otherwise return the delay until the next one, or 0 for a heartbeat."""
        now, due, delays_s = self._clock.now(), [], []
        queue = self._outbox.get_queue(self._queue_name)
        self._has_hidden_messages = any(message.hidden for message in queue)
        for message in queue:
            backoff = self._backoffs[message.hidden]
            is_new_alarm = message.priority <= Priority.ALARM and message.key not in backoff.attempt_times
            if (delay_s := max(message.due_at, 0 if is_new_alarm else backoff.retry_at) - now) > 0:
                delays_s.append(delay_s)
            elif self._channel.is_ready(message):
                due.append(message)
            else:
                delays_s.append(BLOCKED_POLL_S)
        if due:
            return self._replace_with_probe(min(due, key=self._get_rank), due), 0
        if self._channel.heartbeat_interval_s:
            delays_s.append(max(0, self._heartbeat_at - now, self._backoffs[False].retry_at - now))
        return None, min(delays_s, default=None)

    def _replace_with_probe(self, message: OutboxMessage, due: list[OutboxMessage]) -> OutboxMessage | None:
        """Return None, for a heartbeat, if `message` would overtake another on a channel that has heartbeats.

        A station infers the shop's state from the order of its reports. So a report is overtaken only by an alarm, or
        after a successful heartbeat has shown that the station refuses that report alone.
        """
        if message.priority <= Priority.ALARM or not self._channel.heartbeat_interval_s:
            return message
        first = min((other for other in due if not other.hidden), key=lambda other: other.priority)
        self._probed_key = first.key
        return message if first is message or first.key == self._refused_key else None

    def _get_rank(self, message: OutboxMessage) -> tuple[float, bool, Priority]:
        """After a rejection, every other attempt goes to the message that has waited longest for one.

        So a message that the target refuses cannot block its queue, while an outage keeps the order.
        """
        backoff = self._backoffs[message.hidden]
        is_rotating = backoff.was_answered and backoff.failure_count % 2
        return (
            backoff.attempt_times.get(message.key, 0) if is_rotating else 0,
            message.delivered_count > 0,
            message.priority,
        )

    def _record_failure(self, message: OutboxMessage | None, error: Exception) -> None:
        hidden, now = bool(message and message.hidden), self._clock.now()
        backoff = self._backoffs[hidden]
        delay_s = RETRY_DELAYS_S[min(backoff.failure_count, len(RETRY_DELAYS_S) - 1)]
        backoff.was_answered = not isinstance(error, DeliveryError) or error.was_answered
        if message:
            backoff.attempt_times[message.key] = now
            if message.file and backoff.was_answered:  # each attempt uploads megabytes
                delay_s = max(delay_s, min(MAX_CLIP_RETRY_DELAY_S, (now - message.event_time) / 10))
        backoff.failure_count, backoff.retry_at = backoff.failure_count + 1, now + delay_s
        if backoff.failure_count >= TROUBLE_FAILURE_COUNT:
            self._report_health(get_fault(error), hidden)

    def _discard_message(self, message: OutboxMessage, fault: Fault) -> None:
        """The notice is committed first: after a crash in between, the message is merely tried again."""
        notice = Notice(
            source=self._channel.name, t=0, label="undelivered", detail=str(fault), fault=fault, hidden=message.hidden
        )
        self._controller.submit(notice)
        if message.hidden:
            self._discard_health.set(fault, hidden=True)
        self._controller.call(partial(self._outbox.remove, message))

    def _report_health(self, problem: Fault | str, hidden: bool) -> None:
        if self._health:
            self._health[hidden].set(problem, hidden)
