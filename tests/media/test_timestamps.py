from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multisec.media.timestamps import MAX_LATENCY_S, CaptureClock, TimestampFilter


@given(st.lists(st.tuples(st.floats(), st.floats(0, 30)), min_size=1, max_size=30))
def test_capture_time_never_decreases_and_stays_near_arrival_for_any_timestamps(samples):
    clock, arrival_times = CaptureClock(), list(accumulate(gap_s for _, gap_s in samples))
    capture_times = [
        clock.map_timestamp(sample[0], arrival) for sample, arrival in zip(samples, arrival_times, strict=True)
    ]
    assert capture_times == sorted(capture_times)
    assert all(
        -1e-6 <= arrival - t <= MAX_LATENCY_S + 1e-6 for arrival, t in zip(arrival_times, capture_times, strict=True)
    )


@pytest.mark.parametrize(("rate", "lost_s"), [(1, 6), (0.99, 0), (1.01, 0)])
def test_drift_and_lost_media_are_absorbed(rate, lost_s):
    clock = CaptureClock()
    for index in range(6000):
        arrival_time = index / 10 + lost_s * (index > 5850)
        capture_time = clock.map_timestamp(rate * index / 10, arrival_time)
    assert capture_time == pytest.approx(arrival_time, abs=0.1)


@pytest.mark.parametrize("fps", [0.5, 15])
@pytest.mark.parametrize(
    "get_error_s",
    [
        lambda index: 10_000 * (index % 12 == 11),
        lambda index: -3600 * (index > 20),
        lambda index: 500 * (index in (0, 30, 31)),
    ],
    ids=["stray", "step back", "first and a pair"],
)
def test_wrong_timestamps_are_replaced(fps, get_error_s):
    timestamp_filter = TimestampFilter()
    times = [
        timestamp_filter.filter_timestamp(77 + index / fps + get_error_s(index), index / fps) for index in range(60)
    ]
    assert times == pytest.approx(np.arange(60) / fps, abs=1e-6)
