"""The chime and the siren, on the PC's sound card."""

from collections import deque
from threading import Event as Flag
from threading import Thread
from typing import Any

import numpy as np

from multisec import tones
from multisec.errors import get_fault
from multisec.events import Detection, Event, Samples, Siren, State, StateChange
from multisec.plugins import HealthReporter, Report
from multisec.runtime.clock import Clock
from multisec.soundcard import open_stream

# The sound model is trained to ignore both sounds. These are what a poor speaker could still make them resemble.
LIKE_THE_CHIME = frozenset({"doorbell", "smoke_alarm", "siren", "car_horn"})
LIKE_THE_SIREN = LIKE_THE_CHIME | {"scream", "baby_cry", "drone", "loud_noise"}
ECHO_S = 3  # the model's window, the room and a network camera's lag


class Speaker:
    """Holds the sound card only while it plays. It tells `report` when that fails, and when it works again."""

    name = "speaker"
    sees_covert = False

    def __init__(self, device: int | str, report: Report, clock: Clock) -> None:
        self._device, self._health = device, HealthReporter(self.name, report)
        self._clock = clock
        self._chimes: deque[tuple[int, ...]] = deque()
        self._siren = self._closed = False
        self._play_intervals: dict[frozenset[str], tuple[float, float]] = {}
        self._wake = Flag()
        self._thread = Thread(target=self._work, daemon=True)
        self.start = self._thread.start

    def handle(self, event: Event) -> None:
        if isinstance(event, Siren):
            self._siren = event.label == "on"
        elif isinstance(event, StateChange) and event.commanded:
            self._chimes.append(tones.DISARM_NOTES_HZ if event.label is State.DISARMED else tones.ARM_NOTES_HZ)
        else:
            return
        self._wake.set()

    def may_have_caused(self, found: Detection) -> bool:
        intervals = self._play_intervals.copy().items()
        return any(found.label in labels and start <= found.t < end + ECHO_S for labels, (start, end) in intervals)

    def close(self) -> None:
        self._closed, self._siren = True, False
        self._wake.set()
        self._health.close()
        if self._thread.is_alive():
            self._thread.join(2)

    def _work(self) -> None:
        while not self._closed:
            self._wake.wait(1 if self._siren else None)  # a siren that failed is tried again each second
            self._wake.clear()
            if self._siren or self._chimes:
                try:
                    with open_stream("output", self._device) as stream:
                        self._health.set("")
                        self._play(stream)
                except Exception as error:
                    self._chimes.clear()
                    self._health.set(get_fault(error))

    def _play(self, stream: Any) -> None:
        rate = round(stream.samplerate)
        tenths = deque(np.array_split(tones.siren(rate), 10))

        def write(samples: Samples, resembles: frozenset[str]) -> None:
            now = self._clock.now()
            start, end = self._play_intervals.get(resembles, (now, now))
            self._play_intervals[resembles] = start if now - end < ECHO_S else now, now
            stream.write(np.repeat(samples[:, None], stream.channels, 1))

        while self._siren or self._chimes:
            if self._chimes:
                write(tones.chime(self._chimes.popleft(), rate), LIKE_THE_CHIME)
            else:
                write(tenths[0], LIKE_THE_SIREN)
                tenths.rotate(-1)
        stream.stop()  # waits for the last samples to sound
