"""Cuts a stream of sound into the overlapping windows that a model takes."""

from collections.abc import Iterator

import numpy as np

from multisec.events import SAMPLE_RATE, AudioChunk, Samples


class Windows:
    """Windows of `size` samples, `hop` apart. Silence stands before the stream, so the first ends one hop into it."""

    def __init__(self, size: int, hop: int) -> None:
        self._size, self._hop = size, hop
        self._buffer = np.zeros(size - hop, np.float32)
        self._last: AudioChunk | None = None

    def feed(self, chunk: AudioChunk) -> Iterator[AudioChunk]:
        self._last = chunk
        self._buffer = np.concatenate([self._buffer, chunk.samples])
        for window, samples_ago in self._cut():
            yield AudioChunk(chunk.source, chunk.t - samples_ago / SAMPLE_RATE, window)

    def flush(self, silence: int) -> Iterator[AudioChunk]:
        """Finish with at least that many samples of silence, so that a sound cut off by the end still counts."""
        if last := self._last:
            self._buffer = np.pad(self._buffer, (0, silence + self._hop - 1))
            yield from (AudioChunk(last.source, last.t, window) for window, _ in self._cut())
        self._buffer, self._last = np.zeros(self._size - self._hop, np.float32), None

    def _cut(self) -> Iterator[tuple[Samples, int]]:
        while len(self._buffer) >= self._size:
            yield self._buffer[: self._size], len(self._buffer) - self._size
            self._buffer = self._buffer[self._hop :]
