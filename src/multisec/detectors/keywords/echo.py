"""Tells a word's echo from the word said again."""

import numpy as np

from multisec.events import Samples

QUIETER = 0.85  # an echo's amplitude is below this share of the original's
ALIKE = 0.5  # the waves of two sayings of a word, even by one person, correlate far less


def is_echo(original: Samples, later: Samples) -> bool:
    """Whether `later` holds a fainter copy of the very same wave."""
    later = np.pad(later, (0, max(0, len(original) - len(later))))
    shifts = len(later) - len(original) + 1
    products = np.fft.irfft(np.fft.rfft(later) * np.fft.rfft(original, len(later)).conj(), len(later))[:shifts]
    shift = int(np.abs(products).argmax())
    first, second = np.linalg.norm(original), np.linalg.norm(later[shift : shift + len(original)])
    return bool(second < QUIETER * first and abs(products[shift]) > ALIKE * first * second)
