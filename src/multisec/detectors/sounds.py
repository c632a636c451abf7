"""Screams, drones, shots, glass and other sounds."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from multisec.detectors.model import MIN_SCORE, Model
from multisec.detectors.windows import Windows
from multisec.events import SAMPLE_RATE, AudioChunk, Detection, Frame, Media, Samples

HOP = SAMPLE_RATE // 2
LASTED_S = 0.75  # a window ends somewhat after its sound began
LAST_SILENCE = HOP // 2  # samples after a stream's end, so that a sound cut off there still counts
LEAST, MOST = 0.02, 0.9999  # one sure window is not to outweigh all the others of an average


def averaged(scores: NDArray[np.float32], spans: NDArray[np.int_]) -> NDArray[np.float32]:
    """Raw scores (windows x labels), each averaged as log odds over its label's last so many windows."""
    sure = np.concatenate([np.zeros((spans.max(), len(spans)), np.float32), scores]).clip(LEAST, MOST)
    sums = np.log(sure / (1 - sure)).cumsum(0, np.float64)
    ends = np.arange(spans.max(), len(sums))[:, None]
    mean = (sums[spans.max() :] - np.take_along_axis(sums, ends - spans, 0)) / spans
    return np.asarray(1 / (1 + np.exp(-mean)), np.float32)


def windows_of(samples: Samples, size: int) -> list[Samples]:
    """Those that the detector would score."""
    windows = Windows(size, HOP)
    return [each.samples for each in (*windows.feed(AudioChunk("", 0, samples)), *windows.flush(LAST_SILENCE))]


class SoundDetector:
    """Scores the last second of sound twice a second."""

    takes: type[Frame] | type[AudioChunk] = AudioChunk

    def __init__(self, model: Model, least_score: float = MIN_SCORE) -> None:
        self._model, self._least_score = model, least_score
        self._windows = Windows(model.about["window"], HOP)
        self._spans = np.array(model.about["spans"])
        self._recent: list[NDArray[np.float32]] = []

    def feed(self, media: Media) -> Iterator[Detection]:
        assert isinstance(media, AudioChunk)
        return self._classify(self._windows.feed(media))

    def flush(self) -> Iterator[Detection]:
        yield from self._classify(self._windows.flush(LAST_SILENCE))
        self._recent = []

    def _classify(self, windows: Iterable[AudioChunk]) -> Iterator[Detection]:
        for window in windows:
            self._recent = [*self._recent, self._model.raw(window.samples)[0][0]][-self._spans.max() :]
            scores = self._model.calibrated(averaged(np.stack(self._recent), self._spans)[-1])
            # A user's own class may bear a shipped one's name. Then the higher score counts.
            best = {label: score for score, label in sorted(zip(scores.tolist(), self._model.labels, strict=True))}
            for label, score in best.items():
                if score >= self._least_score:
                    yield Detection(source=window.source, t=window.t, label=label, score=score, lasted_s=LASTED_S)
