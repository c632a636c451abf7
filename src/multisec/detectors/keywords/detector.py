"""Reports each word once, when both stages have heard it. A near miss, scoring under 0.5, may come more than once."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from multisec.detectors.keywords.echo import is_echo
from multisec.detectors.keywords.search import FRAME_SAMPLES, Search
from multisec.detectors.keywords.spotter import HOP, Spotter
from multisec.detectors.model import MIN_SCORE, Model
from multisec.detectors.windows import Windows
from multisec.events import SAMPLE_RATE, AudioChunk, Detection, Frame, Media, Samples, Word

FRAME_S = FRAME_SAMPLES / SAMPLE_RATE
EXPECT_FRAMES = round(5 / FRAME_S)  # after a word that opens a command, the spotter is keener for so long
ECHO_FRAMES = round(1.6 / FRAME_S)  # no room echoes later
SLACK_FRAMES = 3  # how far two windows may disagree on where a sound is
NATS_PER_LOG_ODD = 2.0
LEAST_MARGIN = NATS_PER_LOG_ODD * math.log(MIN_SCORE / (1 - MIN_SCORE))


class _Heard(NamedTuple):
    label: str
    last: int
    """The stream's frame with its last sound."""
    samples: Samples


class KeywordDetector:
    """`model` is the spotter, and holds the words. The verifier spells out the last second or two on its proposal."""

    takes: type[Frame] | type[AudioChunk] = AudioChunk

    def __init__(self, model: Model, verifier: Model) -> None:
        self._spotter, self._verifier = Spotter(model), verifier
        self._search = Search(model.about["verified"])
        self._window_frames: int = model.about["window_frames"]
        self._windows = Windows(self._window_frames * FRAME_SAMPLES, HOP)
        self._frames = self._expectant_until = 0
        self._latest: _Heard | None = None

    def feed(self, media: Media) -> Iterator[Detection]:
        assert isinstance(media, AudioChunk)
        return self._spot(self._windows.feed(media))

    def flush(self) -> Iterator[Detection]:
        return self._spot(self._windows.flush(silence=SAMPLE_RATE // 2))

    def _spot(self, windows: Iterable[AudioChunk]) -> Iterator[Detection]:
        for window in windows:
            self._frames += HOP // FRAME_SAMPLES
            if self._spotter.proposes(window.samples, self._frames < self._expectant_until):
                yield from self._verify(window)

    def _verify(self, window: AudioChunk) -> Iterator[Detection]:
        offset = self._frames - self._window_frames
        # No sound serves two words, so neither an overlapping window nor an early echo makes one word two.
        unused = self._latest.last - SLACK_FRAMES - offset if self._latest else 0
        for match in self._search.find(self._verifier.raw(window.samples)[0], unused, LEAST_MARGIN):
            samples = window.samples[match.first * FRAME_SAMPLES : match.last * FRAME_SAMPLES]
            heard = _Heard(match.label, offset + match.last, samples)
            if self._echoes(heard, window.samples[max(0, match.first - 10) * FRAME_SAMPLES :]):
                continue
            if match.margin >= 0:
                self._latest = heard
                self._expectant_until = heard.last + EXPECT_FRAMES * (match.label in (Word.WAKE, Word.DURESS))
            yield Detection(
                source=window.source,
                t=max(0, window.t - (self._window_frames - 1 - match.last) * FRAME_S),
                label=match.label,
                score=1 / (1 + math.exp(-match.margin / NATS_PER_LOG_ODD)),
                lasted_s=(match.last - match.first) * FRAME_S,
            )

    def _echoes(self, word: _Heard, around: Samples) -> bool:
        before = self._latest
        return (
            before is not None
            and before.label == word.label
            and word.last - before.last < ECHO_FRAMES
            and is_echo(before.samples, around)
        )
