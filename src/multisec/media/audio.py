"""Mixes channels down to mono, and recognizes a dead signal."""

import numpy as np
from numpy.typing import NDArray

from multisec.events import Samples

COVARIANCE_DECAY = 0.9  # for each chunk
INVERSION_CORRELATION = 0.5
MAX_DEAD_RANGE = 1.5 / 32768  # one step of 16-bit audio


class Downmixer:
    """Averages the channels, first inverting any that is wired in opposite polarity and would cancel the others."""

    def __init__(self) -> None:
        self._covariance: NDArray[np.float64] = np.zeros((0, 0))
        self._signs: Samples = np.ones(0, np.float32)

    def downmix(self, samples: Samples) -> Samples:
        """`samples` has one column for each channel."""
        channel_count = samples.shape[1]
        if channel_count == 1:
            return samples[:, 0]
        if channel_count != len(self._signs):
            self._covariance, self._signs = np.zeros((channel_count, channel_count)), np.ones(channel_count, np.float32)
        centred = samples - samples.mean(0)
        self._covariance = COVARIANCE_DECAY * self._covariance + centred.T @ centred
        power = self._covariance.diagonal()
        reference = int(np.argmax(power >= power.max() / 4))  # the first live channel
        correlation = self._covariance[reference] / (np.sqrt(power[reference] * power) + 1e-20)
        # In between the two thresholds a channel keeps its sign, so that unrelated channels do not flip back and forth.
        self._signs[correlation < -INVERSION_CORRELATION] = -self._signs[reference]
        self._signs[correlation > 0] = self._signs[reference]
        return np.asarray(samples @ self._signs / channel_count, np.float32)


def is_constant(samples: Samples) -> bool:
    """A dead input repeats one value, which need not be 0: A-law silence is 8. Resampling leaves a ripple on it."""
    return not len(samples) or float(np.ptp(samples)) <= MAX_DEAD_RANGE + 1e-3 * abs(float(samples[0]))
