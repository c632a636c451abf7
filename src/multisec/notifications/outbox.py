"""The messages that have not been delivered yet. The site's controller commits its changes with the state."""

import heapq
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum

from multisec.events import SuppressedCount
from multisec.i18n.faults import Fault

MAX_QUEUED_NOTICES = 500  # of each priority below ALARM, in one queue. The oldest is evicted.
MAX_IDENTICAL_ALARMS = 50  # undelivered, from one source, in one queue
RETENTION_S = 30 * 86400
ORPHAN_RETENTION_S = 86400  # for a target that has left the config


class Priority(IntEnum):
    COVERT = 0
    ALARM = 1
    NOTICE = 2
    ROUTINE = 3


def create_reference() -> str:
    return secrets.token_hex(4).upper()


@dataclass(frozen=True, kw_only=True)
class OutboxMessage:
    id: str = field(default_factory=create_reference)
    """Shown as `Ref.`, and the same for every recipient, retry and repeat."""
    target_id: str = ""
    """A recipient's id, or the station's."""
    priority: Priority
    label: str
    source: str = ""
    source_id: str = ""
    event_time: float
    """On the site's clock, like `due_at`."""
    wall_time: float
    due_at: float = 0
    detail: str = ""
    fault: Fault | None = None
    lasted_s: float | None = None
    incident: str = ""
    alarm_id: str = ""
    hidden: bool = False
    file: str = ""
    """A clip of `incident`."""
    repeats: bool = False
    """It is sent again until someone acknowledges it."""
    delivered_count: int = 0
    is_last: bool = False
    suppressed: tuple[SuppressedCount, ...] = ()
    other_sources: tuple[str, ...] = ()
    """Further sensors with the same label, which share this message."""

    @property
    def queue_name(self) -> str:
        return get_queue_name(self.target_id, bool(self.file))

    @property
    def key(self) -> str:
        return f"{self.id} {self.queue_name}"


def get_queue_name(target_id: str, is_for_clips: bool = False) -> str:
    """Clips have their own queue, so that a slow upload cannot delay the next alarm."""
    return f"clips:{target_id}" if is_for_clips else target_id


class Outbox:
    """Not thread-safe: use it from the controller's thread."""

    def __init__(self, messages: Iterable[OutboxMessage] = ()) -> None:
        self._queues: dict[str, dict[str, OutboxMessage]] = {}
        self._changes: dict[str, OutboxMessage | None] = {}
        for message in sorted(messages, key=lambda message: message.event_time):
            self.update(message)

    def __iter__(self) -> Iterator[OutboxMessage]:
        return iter([message for queue in self._queues.values() for message in queue.values()])

    def get_queue(self, queue_name: str) -> list[OutboxMessage]:
        """Oldest first."""
        return list(self._queues.get(queue_name, {}).values())

    def get_most_urgent(self, count: int) -> list[OutboxMessage]:
        return heapq.nsmallest(count, self, key=lambda message: (message.priority, -message.event_time))

    def add(self, message: OutboxMessage) -> None:
        """An alarm is never evicted. Past `MAX_IDENTICAL_ALARMS`, the waiting ones stand for the new one."""
        peers = [other for other in self.get_queue(message.queue_name) if other.priority == message.priority]
        if message.priority > Priority.ALARM:
            for evicted in peers[: -(MAX_QUEUED_NOTICES - 1)]:
                self.remove(evicted)
        else:
            identity = message.label, message.source, 0
            if (
                sum((other.label, other.source, other.delivered_count) == identity for other in peers)
                >= MAX_IDENTICAL_ALARMS
            ):
                return
        self.update(message)

    def update(self, message: OutboxMessage) -> None:
        self._queues.setdefault(message.queue_name, {})[message.key] = self._changes[message.key] = message

    def remove(self, message: OutboxMessage) -> None:
        if self._queues.get(message.queue_name, {}).pop(message.key, None):
            self._changes[message.key] = None

    def remove_matching(self, predicate: Callable[[OutboxMessage], bool]) -> list[OutboxMessage]:
        removed = [message for message in self if predicate(message)]
        for message in removed:
            self.remove(message)
        return removed

    def mark_delivered(self, message: OutboxMessage, next_due_at: float | None) -> None:
        """It may have been acknowledged or withdrawn while it was being sent, so the stored version decides."""
        current = self._queues.get(message.queue_name, {}).get(message.key)
        if current and current.repeats and next_due_at is not None:
            self.update(replace(current, due_at=next_due_at, delivered_count=current.delivered_count + 1))
        else:
            self.remove(message)

    def stop_repeats(self, predicate: Callable[[OutboxMessage], bool]) -> None:
        """A message that has not reached its recipient yet is still delivered once."""
        for message in (message for message in self if message.repeats and predicate(message)):
            if message.delivered_count:
                self.remove(message)
            else:
                self.update(replace(message, repeats=False))

    def remove_expired(self, target_ids: set[str], now: float) -> None:
        self.remove_matching(
            lambda message: (
                now - message.event_time > (RETENTION_S if message.target_id in target_ids else ORPHAN_RETENTION_S)
            )
        )

    @property
    def has_changes(self) -> bool:
        return bool(self._changes)

    def take_changes(self) -> dict[str, OutboxMessage | None]:
        """Return the messages added or updated since the last call, by key, with None for each removed one."""
        changes, self._changes = self._changes, {}
        return changes
