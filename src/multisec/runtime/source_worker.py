"""Reads one live source, gives its media capture times, and supervises its health."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from multisec.analyst import Analyst
from multisec.errors import get_fault
from multisec.events import AudioChunk, Detection, Frame, Health, Media
from multisec.i18n.faults import Fault, FaultCode
from multisec.media.audio import is_constant
from multisec.media.ring_buffer import MediaRingBuffer
from multisec.media.timestamps import CaptureClock
from multisec.plugins import Detector, Source, find_trouble
from multisec.runtime.scheduler import Scheduler

DATA_TIMEOUT_S = 10
STARTUP_TIMEOUT_S = SILENCE_TIMEOUT_S = 20
RETRY_DELAYS_S = (0.5, 1, 2, 4)  # the last one repeats
LOGIN_RETRY_DELAYS_S = (300, 900, 1800)  # Hikvision locks an address out for 30 minutes after 7 failed logins
LOGIN_CODES = FaultCode.UNAUTHORIZED, FaultCode.FORBIDDEN
BACKLOG_LATENCY_S = 1


class SourceWorker:
    """Reopens an endless source whenever it fails. Each of `required_types` must keep arriving."""

    def __init__(
        self,
        source_id: str,
        source: Source,
        create_detectors: Callable[[], Sequence[Detector]],
        required_types: Collection[type],
        scheduler: Scheduler,
        submit: Callable[..., object],
        startup_timeout_s: float = STARTUP_TIMEOUT_S,
    ) -> None:
        self.id, self.name, self.source, self.buffer = source_id, source.name, source, MediaRingBuffer()
        self.level_db: float | None = None
        self.frame_size: tuple[int, int] | None = None
        self.health: Health | None = None
        """None while it is starting."""
        self.read_fault: Fault | None = None
        self.runners: dict[type, Analyst] = {}
        self._create_detectors, self._detectors = create_detectors, create_detectors()
        self._required_types, self._clock, self._submit = required_types, scheduler.clock, submit
        self._start_time, self._startup_timeout_s = math.inf, startup_timeout_s
        self._arrival_times: dict[type, float] = {}
        self._capture_times: dict[type, float] = {}
        self._capture_clocks: dict[type, CaptureClock] = {}
        self._signal_time, self._failure_count, self._login_failure_count = 0.0, 0, 0
        self._is_stopped = self._has_ended = False
        self._worker = scheduler.create_worker(f"source {source.name}", self._read_source)

    @property
    def is_finished(self) -> bool:
        """A recording has ended, and all of it has been analysed."""
        return self._has_ended and all(runner.is_idle for runner in self.runners.values())

    def start(self) -> None:
        media_types = {detector.takes for detector in self._detectors}
        self.runners = {
            kind: Analyst(kind, self._detectors, self._create_detectors, self._submit_detections)
            for kind in media_types
        }
        self._detectors, self._start_time = [], self._clock.now()
        self._worker.start()

    def close(self, timeout_s: float) -> None:
        self._is_stopped = True
        self._worker.stop(0)  # it may be waiting on the network
        for runner in self.runners.values():
            runner.stop()

    def check_health(self) -> None:
        """Report a change. Called from outside, so that it works while the source hangs."""
        now = self._clock.now()
        if self._is_stopped or self._is_starting(now):
            return
        problem, onset_time = self._find_problem(now)
        if self.health is None or self.health.detail != str(problem):
            self.health = replace(
                Health.of(self.name, now, problem), source_id=self.id, lasted_s=max(0, now - onset_time)
            )
            self._submit(self.health)

    def process_media(self, media: Media) -> None:
        now, kind = self._clock.now(), type(media)
        capture_time = self._capture_clocks.setdefault(kind, CaptureClock()).map_timestamp(media.t, now)
        media = replace(media, source=self.name, t=capture_time)
        if isinstance(media, AudioChunk):
            self.level_db = 10 * math.log10(float(media.samples @ media.samples) / max(1, len(media.samples)) + 1e-10)
            if not is_constant(media.samples):
                self._signal_time = now
        else:
            self.frame_size = media.image.shape[1], media.image.shape[0]
        if now - max(self._arrival_times.values(), default=-math.inf) > DATA_TIMEOUT_S:
            self._signal_time = now  # silence is timed from each connection
        if not self._arrival_times:
            self._startup_timeout_s = min(self._startup_timeout_s, now - self._start_time + STARTUP_TIMEOUT_S)
        self._arrival_times = self._arrival_times | {kind: now}
        self.read_fault, self._failure_count, self._login_failure_count = None, 0, 0
        self.buffer.add_media(media)
        if runner := self.runners.get(kind):
            # The burst after a stall would overflow the frame queue. Waiting half a frame interval still catches up.
            if kind is Frame and now - capture_time > BACKLOG_LATENCY_S:
                runner.wait_for_capacity(min(1, (capture_time - self._capture_times.get(kind, capture_time)) / 2))
            runner.put(media)
        self._capture_times[kind] = capture_time

    def _read_source(self) -> float | None:
        """Read until the source ends or fails, and return the delay before it is reopened."""
        self._capture_clocks = {}
        try:
            for media in self.source.read():
                if self._is_stopped:
                    return None
                self.process_media(media)
        except Exception as error:  # whatever one source does, it is retried and the others go on
            self.read_fault = get_fault(error)
        for runner in self.runners.values():
            runner.put(None)
        if not self.source.endless:
            self._has_ended = True
            return None
        if self.read_fault and self.read_fault.code in LOGIN_CODES:
            self.read_fault = Fault(FaultCode.LOGIN_BACKOFF)
            self._login_failure_count += 1
            return LOGIN_RETRY_DELAYS_S[min(self._login_failure_count, len(LOGIN_RETRY_DELAYS_S)) - 1]
        self._failure_count += 1
        return RETRY_DELAYS_S[min(self._failure_count, len(RETRY_DELAYS_S)) - 1]

    def _is_starting(self, now: float) -> bool:
        # A phone's timeout is no failure while its page has not been opened yet.
        has_failed = self._has_ended or (self.read_fault and self.read_fault.code is not FaultCode.PHONE_TIMEOUT)
        is_waiting = any(kind not in self._arrival_times for kind in self._required_types)
        return (
            is_waiting and not has_failed and self.health is None and now - self._start_time < self._startup_timeout_s
        )

    def _find_problem(self, now: float) -> tuple[Fault | str, float]:
        """Return the most serious fault, or "", and when it began. Health goes by arrival time."""
        if self._has_ended:
            return self.read_fault or Fault(FaultCode.END_OF_FILE), now
        missing = [
            kind for kind in self._required_types if now - self._arrival_times.get(kind, -math.inf) > DATA_TIMEOUT_S
        ]
        if missing:
            is_connected = now - max(self._arrival_times.values(), default=-math.inf) < DATA_TIMEOUT_S / 2
            missing_track = Fault(FaultCode.NO_VIDEO if Frame in missing else FaultCode.NO_AUDIO)
            fault = find_trouble([self.source])[0] or (missing_track if is_connected else self.read_fault)
            # A decoder releases its last frame only at the read timeout, so the arrival time would be too late.
            return fault or Fault(FaultCode.NO_DATA), self._capture_times.get(missing[0], self._start_time)
        problem, onset_time = find_trouble(
            detector for runner in self.runners.values() for detector in runner.detectors
        )
        if problem := problem or next(filter(None, (runner.problem for runner in self.runners.values())), ""):
            return problem, now if onset_time is None else onset_time
        # A network camera may have no microphone. It is supervised only if its stream announces audio.
        is_microphone = AudioChunk in self._required_types
        is_supervised = is_microphone or getattr(self.source, "announces_audio", False)
        if is_supervised and now - self._signal_time > SILENCE_TIMEOUT_S:
            is_arriving = now - self._arrival_times.get(AudioChunk, self._start_time) <= DATA_TIMEOUT_S
            code = FaultCode.SILENT if is_microphone else FaultCode.CAMERA_SILENT if is_arriving else FaultCode.NO_AUDIO
            return Fault(code), self._signal_time
        return "", now

    def _submit_detections(self, media: Media | None, detections: list[Detection]) -> None:
        self.buffer.add_detections(media, detections)
        self._submit(*(replace(detection, source_id=self.id) for detection in detections))
