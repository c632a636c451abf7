"""Feeds one source's frames, or its sound, to its detectors in the background."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from threading import Condition, Lock, Thread

from multisec.errors import describe
from multisec.events import Detection, Frame, Media
from multisec.i18n.faults import Fault, FaultCode
from multisec.plugins import Detector
from multisec.priority import yield_to_others

MOST_FRAMES = 2  # waiting; the oldest gives way
MOST_CHUNKS = 6000  # ten minutes of sound, which only a detector that hangs lets pile up
STUCK_S = CRASH_SHOWN_S = 10
SUSPECT_SCORE = 0.3


class Crew:
    """Threads that take turns in the order asked, so that each camera gets an equal share of a busy PC."""

    def __init__(self, size: int, niceness: int = 0) -> None:
        self._turns: deque[Callable[[], None]] = deque()
        self._changed, self._niceness, self._dismissed = Condition(), niceness, False
        for _ in range(size):
            Thread(target=self._work, daemon=True).start()

    def ask(self, turn: Callable[[], None], first: bool = False) -> None:
        with self._changed:
            (self._turns.appendleft if first else self._turns.append)(turn)
            self._changed.notify()

    def dismiss(self) -> None:
        with self._changed:
            self._dismissed = True
            self._changed.notify_all()

    def _work(self) -> None:
        yield_to_others(self._niceness)
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._turns or self._dismissed)
                if not self._turns:
                    return
                turn = self._turns.popleft()
            turn()


@cache
def _picture_crew() -> Crew:
    return Crew(max(2, os.cpu_count() or 2), niceness=5)


class Analyst:
    """Under load it drops frames, never sound. A detector that crashes is replaced by one from `remake`."""

    def __init__(
        self,
        kind: type,
        detectors: Sequence[Detector],
        remake: Callable[[], Sequence[Detector]] | None,
        hand_on: Callable[[Media | None, list[Detection]], None],
    ) -> None:
        self._kind, self._remake, self._hand_on = kind, remake, hand_on
        self.detectors = [each for each in detectors if each.takes is kind]
        self._given = self._dropped = 0
        self._crew = _picture_crew() if kind is Frame else Crew(1)
        self._waiting: deque[Media | None] = deque()
        self._lock, self._working = Condition(), Lock()
        self._has_turn = self._has_suspect = self._stopped = False
        self._busy_since, self._crashed_at = math.inf, -math.inf
        self._crash: Fault | str = ""

    @property
    def is_idle(self) -> bool:
        return not self._has_turn

    @property
    def hangs(self) -> bool:
        return time.monotonic() - self._busy_since > STUCK_S

    @property
    def problem(self) -> Fault | str:
        if self.hangs:
            return Fault(FaultCode.DETECTOR_HUNG)
        return self._crash if time.monotonic() - self._crashed_at < CRASH_SHOWN_S else ""

    def take_counts(self) -> tuple[int, int]:
        """How many items were given since the last call, and how many of them dropped."""
        with self._lock:
            counts, self._given, self._dropped = (self._given, self._dropped), 0, 0
        return counts

    def wait_for_capacity(self, timeout_s: float) -> None:
        with self._lock:
            self._lock.wait_for(lambda: len(self._waiting) < MOST_FRAMES, timeout_s)

    def put(self, media: Media | None) -> None:
        """None says that the stream has broken off."""
        with self._lock:
            if self._stopped or (media is None and self._waiting and self._waiting[-1] is None):
                return
            self._given += media is not None
            self._waiting.append(media)
            if len(self._waiting) > (MOST_FRAMES if self._kind is Frame else MOST_CHUNKS) + (media is None):
                del self._waiting[self._waiting[0] is None]
                self._dropped += 1
            if not self._has_turn:
                self._ask()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._waiting.clear()
        if self._working.acquire(timeout=2):
            self._working.release()
        if self._kind is not Frame:
            self._crew.dismiss()

    def _ask(self) -> None:
        """A weapon needs several frames in a row to be confirmed, so its camera does not wait."""
        self._has_turn = True
        self._crew.ask(self._take_turn, first=self._has_suspect)

    def _take_turn(self) -> None:
        with self._working:
            with self._lock:
                if not self._waiting:
                    self._has_turn = False
                    return
                media = self._waiting.popleft()
                self._lock.notify()
            self._busy_since = time.monotonic()
            found = [one for index in range(len(self.detectors)) for one in self._detect(index, media)]
            self._has_suspect = any(each.label == "handgun" and each.score >= SUSPECT_SCORE for each in found)
            try:
                self._hand_on(media, found)
            except Exception as error:  # the crew's thread serves other cameras too
                self._note(error)
            self._busy_since = math.inf
        with self._lock:
            self._has_turn = False
            if self._waiting:
                self._ask()

    def _detect(self, index: int, media: Media | None) -> list[Detection]:
        try:
            return list(self.detectors[index].feed(media) if media else self.detectors[index].flush())
        except Exception as error:
            self._note(error)
        try:
            if self._remake:
                self.detectors[index] = [each for each in self._remake() if each.takes is self._kind][index]
        except Exception as error:
            self._note(error)
        return []

    def _note(self, error: Exception) -> None:
        self._crash, self._crashed_at = Fault(FaultCode.DETECTOR_CRASHED, {"reason": describe(error)}), time.monotonic()
