"""The one clock of a site."""

import time

MAX_COUNTED_DOWNTIME_S = 12 * 3600


class Clock:
    """`now` is site time: seconds that never jump, and that continue across restarts.

    It starts at the wall time of the first run. Delays, retries and retention use it, so a correction of the wall clock
    cannot expire a message or delete an incident.
    """

    def __init__(self) -> None:
        self._start_time = self.get_wall_time()
        self._offset_s = self._start_time - self._read_monotonic()

    def now(self) -> float:
        return self._read_monotonic() + self._offset_s

    def get_wall_time(self) -> float:
        return time.time()

    def sleep(self, duration_s: float) -> None:
        time.sleep(max(0, duration_s))

    def resume(self, saved_time: float, saved_wall_time: float) -> float:
        """Continue from a saved site time, and return the downtime according to the wall clock.

        A long downtime looks like a corrected clock, so site time advances by `MAX_COUNTED_DOWNTIME_S` at most.
        """
        downtime_s = max(0, self.get_wall_time() - saved_wall_time)
        self._start_time = saved_time + min(downtime_s, MAX_COUNTED_DOWNTIME_S)
        self._offset_s = self._start_time - self._read_monotonic()
        return downtime_s

    def to_wall_time(self, site_time: float, recorded_wall_time: float | None = None) -> float:
        """Convert by the current wall clock, which may have been corrected since. An earlier run's record is kept."""
        if recorded_wall_time is not None and site_time < self._start_time:
            return recorded_wall_time
        return self.get_wall_time() - (self.now() - site_time)

    def _read_monotonic(self) -> float:
        # On Linux, `time.monotonic` stops while a laptop is suspended.
        return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()
