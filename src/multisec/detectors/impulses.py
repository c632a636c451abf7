"""Bangs of any kind, found by their energy and timed to the hundredth of a second."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from multisec.events import SAMPLE_RATE, AudioChunk, Detection, Frame, Media, Samples

LABEL = "loud_noise"
STEP = SAMPLE_RATE // 100  # samples; the other lengths are in steps
USUAL, BEFORE, ATTACK, AFTER, REST = 500, 8, 4, 16, 20
LEAST_DB = -30  # below full scale
ABOVE_USUAL_DB = 18  # over the running median
RISE_DB = 12  # over all that came just before
SWELL_DB = 2  # a bang is loudest at once, where a syllable goes on growing
VOICED = 0.35  # autocorrelation at a voice's pitch, above the 200 Hz under which any boom is like itself
PITCH_LAGS = slice(SAMPLE_RATE // 500, SAMPLE_RATE // 70)


class ImpulseDetector:
    """Reports each 0.16 s after its onset, with the onset's time."""

    takes: type[Frame] | type[AudioChunk] = AudioChunk

    _last: AudioChunk | None

    def __init__(self) -> None:
        self._reset()

    def feed(self, media: Media) -> Iterator[Detection]:
        assert isinstance(media, AudioChunk)
        self._last = media
        return self._search(media.samples, media.source, media.t)

    def flush(self) -> Iterator[Detection]:
        if last := self._last:
            yield from self._search(np.zeros(AFTER * STEP, np.float32), last.source, last.t + AFTER / 100)
        self._reset()

    def _reset(self) -> None:
        self._last = None
        self._levels = np.zeros(0)
        """In dB, up to the first step that is not yet judged."""
        self._ahead = np.zeros(0, np.float32)
        self._resting = 0

    def _search(self, samples: Samples, source: str, t: float) -> Iterator[Detection]:
        sound = np.concatenate([self._ahead, samples])
        ready = max(0, len(sound) // STEP - AFTER + 1)
        steps = sound[: len(sound) // STEP * STEP].reshape(-1, STEP)
        known, levels = len(self._levels), np.concatenate([self._levels, 10 * np.log10(steps.var(1) + 1e-10)])
        for at in np.flatnonzero(levels[known : known + ready] > LEAST_DB - RISE_DB).tolist():
            if at >= self._resting and (score := _score(levels, known + at, sound[at * STEP :][: AFTER * STEP])):
                self._resting = at + REST
                yield Detection(source=source, t=t - (len(sound) - at * STEP) / SAMPLE_RATE, label=LABEL, score=score)
        self._levels, self._ahead = levels[: known + ready][-USUAL:], sound[ready * STEP :]
        self._resting -= ready


def _score(levels: np.ndarray, at: int, sound: Samples) -> float:
    """0 unless a bang begins at that step. The first steps of a stream have nothing to stand out from."""
    if at < 3 or levels[at] < levels[max(0, at - BEFORE) : at - 1].max() + RISE_DB:
        return 0
    peak, later = levels[at : at + ATTACK].max(), levels[at + ATTACK : at + AFTER].max()
    spare_db = min(peak - LEAST_DB, peak - np.median(levels[max(0, at - USUAL) : at]) - ABOVE_USUAL_DB)
    if spare_db < 0 or later > peak + SWELL_DB or _is_voiced(sound):
        return 0
    return float(1 / (1 + np.exp(-spare_db / 5)))


def _is_voiced(sound: Samples) -> bool:
    power = np.abs(np.fft.rfft(sliding_window_view(sound, 4 * STEP)[STEP :: 2 * STEP], 8 * STEP)) ** 2
    likeness = np.fft.irfft(power * (np.fft.rfftfreq(8 * STEP, 1 / SAMPLE_RATE) > 200))
    return bool(likeness[:, PITCH_LAGS].max(1).sum() > VOICED * likeness[:, 0].sum())
