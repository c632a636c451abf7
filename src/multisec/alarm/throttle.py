"""Limits the messages about something that keeps repeating, and counts the rest for a summary."""

from dataclasses import dataclass, field
from typing import NamedTuple

from multisec.events import SuppressedCount

MAX_SENT_COUNT = 2  # as in ANSI/SIA CP-01's swinger shutdown
RESET_TIMEOUT_S = 2 * 3600  # without a repeat
MIN_REPEAT_GAP_S = 5  # closer repeats, such as consecutive frames, count once
SUMMARY_INTERVAL_S = 4 * 3600


class ThrottleKey(NamedTuple):
    response: str
    cause: str
    """A rule's name, or a fault's cause."""
    source_id: str = ""


@dataclass
class ThrottleEntry:
    key: ThrottleKey
    last_time: float
    sent_count: int = 0


@dataclass
class Throttle:
    entries: list[ThrottleEntry] = field(default_factory=list)
    suppressed: list[SuppressedCount] = field(default_factory=list)
    summary_due_at: float | None = None

    def get_sent_count(self, key: ThrottleKey, now: float) -> int:
        return self._get_entry(key, now).sent_count

    def is_exhausted(self, key: ThrottleKey, now: float) -> bool:
        return self.get_sent_count(key, now) >= MAX_SENT_COUNT

    def was_sent_since(self, key: ThrottleKey, t: float) -> bool:
        return any(entry.key == key and entry.sent_count and entry.last_time >= t for entry in self.entries)

    def record_sent(self, key: ThrottleKey, now: float) -> bool:
        """Return whether this was the last message that `key` is allowed."""
        entry = self._get_entry(key, now)
        entry.sent_count, entry.last_time = entry.sent_count + 1, now
        return entry.sent_count >= MAX_SENT_COUNT

    def record_suppressed(self, key: ThrottleKey, label: str | None, source: str, now: float) -> None:
        """With `label` None the repeat is left out of the summary, which every recipient sees."""
        entry = self._get_entry(key, now)
        gap_s, entry.last_time = now - entry.last_time, now
        if label is not None and gap_s >= MIN_REPEAT_GAP_S:
            counts = {(item.label, item.source): item.repeat_count for item in self.suppressed}
            counts[label, source] = counts.get((label, source), 0) + 1
            self.suppressed = [SuppressedCount(*names, repeat_count) for names, repeat_count in counts.items()]
            self.summary_due_at = self.summary_due_at or now + SUMMARY_INTERVAL_S

    def is_summary_due(self, now: float) -> bool:
        return self.summary_due_at is not None and now >= self.summary_due_at

    def take_summary(self) -> tuple[SuppressedCount, ...]:
        summary = tuple(sorted(self.suppressed, key=lambda item: -item.repeat_count))
        self.suppressed, self.summary_due_at = [], None
        return summary

    def reset(self, source_id: str | None = None) -> None:
        """Allow messages again, for one source or for all."""
        self.entries = [entry for entry in self.entries if source_id not in (None, entry.key.source_id)]

    def _get_entry(self, key: ThrottleKey, now: float) -> ThrottleEntry:
        self.entries = [entry for entry in self.entries if now - entry.last_time < RESET_TIMEOUT_S]
        entry = next((entry for entry in self.entries if entry.key == key), None)
        if not entry:
            self.entries.append(entry := ThrottleEntry(key, now))
        return entry
