"""Slows guessing, and caps request rates, for each client separately."""

from threading import Lock

from multisec.runtime.clock import Clock

FREE_ATTEMPT_COUNT, MAX_BACKOFF_S, BACKOFF_RESET_S = 5, 300, 3600
MAX_CLIENT_COUNT = 10_000


class RateLimitError(Exception):
    def __init__(self, retry_after_s: float) -> None:
        self.retry_after_s = retry_after_s


def _store_usage(usage: dict[str, tuple[float, float]], client: str, amount: float, now: float) -> None:
    """Evict the least recently seen client when the table is full."""
    usage.pop(client, None)
    usage[client] = amount, now
    if len(usage) > MAX_CLIENT_COUNT:
        del usage[next(iter(usage))]


class LoginBackoff:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, Lock()
        self._failures: dict[str, tuple[float, float]] = {}

    def begin_attempt(self, client: str) -> int:
        """Return the attempt's number. It counts as failed until `reset`, so that parallel guesses gain nothing."""
        with self._lock:
            now = self._clock.now()
            count, last_time = self._failures.get(client, (0, 0))
            count = 0 if now - last_time > BACKOFF_RESET_S else count
            remaining_s = min(MAX_BACKOFF_S, 2 ** min(20, count - FREE_ATTEMPT_COUNT + 2)) - (now - last_time)
            if count >= FREE_ATTEMPT_COUNT and remaining_s > 0:
                raise RateLimitError(remaining_s)
            _store_usage(self._failures, client, count + 1, now)
            return int(count + 1)

    def reset(self, client: str) -> None:
        with self._lock:
            self._failures.pop(client, None)


class RateLimiter:
    """A token bucket for each client."""

    def __init__(self, clock: Clock, per_s: float, burst: float) -> None:
        self._clock, self._per_s, self._burst, self._lock = clock, per_s, burst, Lock()
        self._usage: dict[str, tuple[float, float]] = {}

    def spend(self, client: str, cost: float = 1) -> None:
        with self._lock:
            now = self._clock.now()
            spent, last_time = self._usage.get(client, (0, 0))
            spent = max(0, spent - (now - last_time) * self._per_s) + cost
            if spent > self._burst:
                raise RateLimitError((spent - self._burst) / self._per_s)
            _store_usage(self._usage, client, spent, now)
