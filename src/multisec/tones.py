"""The product's own sounds. The sound model is trained to ignore them."""

import numpy as np

from multisec.events import Samples

ARM_NOTES_HZ = (523, 659, 784)
DISARM_NOTES_HZ = ARM_NOTES_HZ[::-1]
NOTE_S = 0.16


def chime(notes_hz: tuple[int, ...], rate: int) -> Samples:
    t = np.arange(round(NOTE_S * rate)) / rate
    swell = np.sin(np.pi * t / NOTE_S) ** 0.5
    return np.concatenate([0.4 * swell * np.sin(2 * np.pi * hz * t) for hz in notes_hz]).astype(np.float32)


def siren(rate: int) -> Samples:
    """One second, which loops without a click: two sweeps from 900 to 1700 Hz and back."""
    t = np.arange(rate) / rate
    phase = 2 * np.pi * 1300 * t - 200 * np.sin(4 * np.pi * t)
    return np.asarray(0.9 * np.tanh(2.5 * np.sin(phase)), np.float32)
