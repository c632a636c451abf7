"""Draws a recording's spectrogram and third-octave spectrum, with what was heard in it."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from multisec.events import SAMPLE_RATE, AudioChunk, Detection, Event, Image

FFT, HOP = 1024, 256  # samples
WIDTH, HEIGHT, MARGIN, LANE, SPECTRUM = 1100, 340, 150, 18, 220  # pixels
RANGE_DB = 80
HZ = np.fft.rfftfreq(FFT, 1 / SAMPLE_RATE)
BANDS_HZ = [round(step * 10**power) for power in (0, 1, 2) for step in (10, 12.5, 16, 20, 25, 31.5, 40, 50, 63, 80)][
    8:-1
]
EDGES_HZ = 1000 * 10 ** (np.arange(-12.5, 9)[:, None] / 10)
IN_BAND = (np.minimum(HZ + HZ[1] / 2, EDGES_HZ[1:]) - np.maximum(HZ - HZ[1] / 2, EDGES_HZ[:-1])).clip(0) / HZ[1]
"""How much of each bin lies in each band."""
WINDOW = np.hanning(FFT) / np.sqrt(np.sum(np.hanning(FFT) ** 2) * FFT / 2)  # so that the bins add up to the power
BLACK, GREY = (30, 30, 30), (205, 205, 205)
COLOURS = (40, 40, 220), (190, 110, 20), (50, 150, 40), (0, 140, 240), (170, 60, 150), (140, 150, 0), (60, 80, 130)


class Spectrogram:
    """Its memory does not grow with the recording: columns are merged as they pile up."""

    def __init__(self) -> None:
        self._ahead = np.zeros(FFT // 2, np.float32)
        self._columns: list[np.ndarray] = []
        self._merged = 1
        self._frames = 0

    @property
    def seconds(self) -> float:
        return self._frames * HOP / SAMPLE_RATE

    def add(self, chunk: AudioChunk) -> None:
        self._ahead = np.concatenate([self._ahead, chunk.samples])
        if len(self._ahead) < FFT:
            return
        powers = np.abs(np.fft.rfft(sliding_window_view(self._ahead, FFT)[::HOP] * WINDOW)) ** 2
        self._ahead = self._ahead[len(powers) * HOP :]
        self._frames = max(self._frames, round(chunk.t * SAMPLE_RATE - len(self._ahead)) // HOP - len(powers))
        for power in powers:
            while self._frames // self._merged >= 2 * WIDTH:
                self._columns += [0 * power] * (2 * WIDTH - len(self._columns))
                self._columns, self._merged = list(np.add(self._columns[::2], self._columns[1::2])), 2 * self._merged
            self._columns += [0 * power] * (self._frames // self._merged + 1 - len(self._columns))
            self._columns[-1] = self._columns[-1] + power
            self._frames += 1

    def third_octaves(self, times: Sequence[tuple[float, float]] = ()) -> np.ndarray:
        """The level of each of BANDS_HZ, in dB below full scale, over those stretches or over all of it."""
        chosen = np.full(len(self._columns), not times)
        for start, end in np.array(times).reshape(-1, 2) * SAMPLE_RATE / HOP / self._merged:
            chosen[min(max(0, int(start)), len(chosen) - 1) : int(max(0, end)) + 1] = True
        return _decibels(IN_BAND @ np.array(self._columns)[chosen].mean(0) / self._merged)

    def picture(self, events: Sequence[Event]) -> Image:
        lanes: dict[str, list[tuple[float, float]]] = {}
        for each in events:
            if each.kind in ("detection", "command", "alarm") and not (isinstance(each, Detection) and each.box):
                name = each.label if isinstance(each, Detection) else f"{each.kind} {each.label}"
                lanes.setdefault(name, []).append((each.t - getattr(each, "lasted_s", 0), each.t))
        below = 20 + HEIGHT + 30 + LANE * len(lanes) + 40
        image = np.full((below + SPECTRUM + 40, MARGIN + WIDTH + 20, 3), 255, np.uint8)
        self._draw_spectrogram(image)
        curves = [(self.third_octaves(), BLACK)]
        for row, (name, times) in enumerate(lanes.items()):
            top, colour = 50 + HEIGHT + LANE * row, COLOURS[row % len(COLOURS)]
            _text(image, name, MARGIN - 8, top + 12, colour, right=True)
            for start, end in times:
                cv2.rectangle(image, (self._x(start), top + 2), (self._x(end) + 1, top + LANE - 4), colour, cv2.FILLED)
            if " " not in name:
                curves.append((self.third_octaves([(start, max(end, start + 0.1)) for start, end in times]), colour))
        _draw_spectrum(image, below, curves)
        return image

    def _x(self, t: float) -> int:
        return MARGIN + round(WIDTH * min(1, max(0, t / self.seconds)))

    def _draw_spectrogram(self, image: Image) -> None:
        rows = np.geomspace(HZ[-1], 60, HEIGHT)
        levels = _decibels(np.array(self._columns)).T[np.round(rows / HZ[1]).astype(int)]
        shade = (255 * (1 + (levels - max(levels.max(), -60)) / RANGE_DB).clip(0)).astype(np.uint8)
        shade = np.asarray(cv2.resize(shade, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), np.uint8)
        image[20 : 20 + HEIGHT, MARGIN : MARGIN + WIDTH] = cv2.applyColorMap(shade, cv2.COLORMAP_MAGMA)
        for hz in (125, 250, 500, 1000, 2000, 4000, 8000):
            _text(image, f"{hz} Hz", MARGIN - 8, 25 + int(np.abs(rows - hz).argmin()), BLACK, right=True)
        steps = (step * 10.0**power for power in range(-2, 7) for step in (1, 2, 5))
        for t in np.arange(0, self.seconds, next(step for step in steps if self.seconds / step <= 14)):
            cv2.line(image, (self._x(t), 20 + HEIGHT), (self._x(t), 25 + HEIGHT), BLACK)
            _text(image, f"{t:g} s", self._x(t) - 4, 39 + HEIGHT, BLACK)


def _draw_spectrum(image: Image, top: int, curves: list[tuple[np.ndarray, tuple[int, int, int]]]) -> None:
    _text(
        image, "Third octaves, Hz. Black: the whole recording. Colours: while each was heard.", MARGIN, top - 12, BLACK
    )
    highest = 10 * np.ceil(max(levels.max() for levels, _ in curves) / 10)
    for down in range(0, RANGE_DB + 1, 20):
        y = top + SPECTRUM * down // RANGE_DB
        cv2.line(image, (MARGIN, y), (MARGIN + WIDTH, y), GREY)
        _text(image, f"{highest - down:.0f} dBFS", MARGIN - 8, y + 4, BLACK, right=True)
    edges = np.linspace(MARGIN, MARGIN + WIDTH, len(BANDS_HZ) + 1)
    for hz, x in zip(BANDS_HZ, edges, strict=False):
        _text(image, str(hz), round(x) + 12, top + SPECTRUM + 18, BLACK)
    for levels, colour in reversed(curves):
        ys = top + SPECTRUM * ((highest - levels) / RANGE_DB).clip(0, 1)
        cv2.polylines(image, [np.stack([edges.repeat(2)[1:-1], ys.repeat(2)], 1).astype(np.int32)], False, colour, 2)


def _text(image: Image, text: str, x: int, y: int, colour: tuple[int, int, int], right: bool = False) -> None:
    width = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)[0][0]
    cv2.putText(image, text, (x - width * right, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)


def _decibels(power: np.ndarray) -> np.ndarray:
    return np.asarray(10 * np.log10(power + 1e-14))
