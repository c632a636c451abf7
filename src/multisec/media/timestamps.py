"""Derives capture times from a source's own timestamps, which may arrive late, drift or be wrong."""

from math import inf

MAX_LATENCY_S = 15  # a longer stall is treated as lost data
DRIFT_WINDOW_S = 4
MAX_STEP_ERROR_S = 1  # of a timestamp, beyond the time that passed between arrivals
SPLICE_COUNT = 3  # consecutive outliers that agree with each other start a new timeline


class CaptureClock:
    """Maps one track's timestamps onto the site's clock.

    The offset follows the fastest arrivals. So media that a network stall delays keeps its original spacing, while a
    latency that persists for `DRIFT_WINDOW_S` of flowing media is absorbed as drift or loss.
    """

    def __init__(self) -> None:
        self._offset_s = 0.0
        self._last_timestamp, self._last_arrival, self._last_capture = inf, -inf, -inf
        self._window_s, self._window_min_latency_s = 0.0, inf

    def map_timestamp(self, timestamp: float, arrival_time: float) -> float:
        """The result never decreases, and lies within `MAX_LATENCY_S` before `arrival_time`."""
        latency_s = arrival_time - timestamp - self._offset_s
        if not (timestamp > self._last_timestamp and 0 <= latency_s <= MAX_LATENCY_S):  # also true for NaN
            self._offset_s, latency_s = arrival_time - timestamp, 0
        self._window_s += min(1, arrival_time - self._last_arrival)
        self._window_min_latency_s = min(self._window_min_latency_s, latency_s)
        if self._window_s >= DRIFT_WINDOW_S:
            self._offset_s += self._window_min_latency_s
            latency_s -= self._window_min_latency_s
            self._window_s, self._window_min_latency_s = 0, latency_s
        self._last_timestamp, self._last_arrival = timestamp, arrival_time
        self._last_capture = max(self._last_capture, arrival_time - latency_s)
        return self._last_capture


class TimestampFilter:
    """Makes one live track's timestamps continuous from 0, replacing stray values and splicing over jumps."""

    def __init__(self) -> None:
        self._offset_s = self._last_output = self._last_arrival = self._last_outlier = self._step_s = 0.0
        self._outlier_count, self._is_first = 0, True

    def filter_timestamp(self, timestamp: float, arrival_time: float) -> float:
        if self._is_first:
            self._offset_s, self._last_arrival, self._is_first = -timestamp, arrival_time, False
        elapsed_s = arrival_time - self._last_arrival
        step_s, max_step_s = (
            timestamp + self._offset_s - self._last_output,
            MAX_STEP_ERROR_S + max(elapsed_s, self._step_s),
        )
        if -MAX_STEP_ERROR_S <= step_s <= max_step_s:  # B-frames step back a little
            self._outlier_count, self._step_s = 0, step_s if 0 < step_s <= MAX_STEP_ERROR_S else self._step_s
        else:
            step_s = self._step_s or elapsed_s
            is_consistent = abs(timestamp - self._last_outlier) <= max_step_s
            self._outlier_count, self._last_outlier = self._outlier_count + 1 if is_consistent else 1, timestamp
            if self._outlier_count >= SPLICE_COUNT:
                self._offset_s, self._outlier_count = self._last_output + step_s - timestamp, 0
        self._last_output, self._last_arrival = self._last_output + step_s, arrival_time
        return self._last_output
