"""Puts an event into noise, at a known ratio."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from multisec.events import SAMPLE_RATE, Samples
from multisec.training import acoustics

Noises = Sequence[Samples]


def white() -> list[Samples]:
    return [np.random.default_rng(0).standard_normal(60 * SAMPLE_RATE, np.float32)]


def mixed(event: Samples, noises: Noises, snr_db: float, rng: Generator) -> tuple[Samples, Samples]:
    """With the event and without it. Its level is that of its loudest second, and the noise starts a second sooner."""
    energy, span = np.cumsum(np.pad(event**2, (1, 0)), dtype=np.float64), min(len(event), SAMPLE_RATE)
    level = np.sqrt((energy[span:] - energy[:-span]).max() / span)
    padded = np.pad(event, (SAMPLE_RATE, SAMPLE_RATE // 2))
    noise = acoustics.excerpt(noises[int(rng.integers(len(noises)))], len(padded), rng)
    noise = noise * np.float32(level / acoustics.rms(noise) / acoustics.gain(snr_db))
    headroom = max(1, float(np.abs(padded + noise).max()))
    return (padded + noise) / headroom, noise / headroom
