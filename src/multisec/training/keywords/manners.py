"""Makes a calm synthetic voice quiet or shouted, or gives it another throat."""

import warnings
from random import Random

import numpy as np
import parselmouth
from scipy.signal import istft, lfilter, stft

from multisec.events import SAMPLE_RATE, Samples

MANNERS = ("plain", "plain", "other throat", "quiet", "shouted")


def in_manner(samples: Samples, manner: str, rng: Random) -> Samples:
    if manner == "other throat":
        size = rng.uniform(0.86, 1.16)
        samples = _repitched(samples, size**2, size, rng.uniform(0.6, 1.5), rng)
    elif manner == "shouted":  # higher, brighter and less varied in level
        samples = lfilter([1, -rng.uniform(0.6, 0.9)], 1, _repitched(samples, rng.uniform(1.4, 1.9), 1.04, 0.8, rng))
        samples = np.tanh(samples * (rng.uniform(1.5, 3) / np.abs(samples).max()))
    elif manner == "quiet":  # lower, flatter and breathy, up to a whisper
        samples = _repitched(samples, rng.uniform(0.8, 0.95), 1, 0.5, rng)
        breath = rng.uniform(0.3, 1)
        samples = (1 - breath) * samples + breath * _whispered(samples, rng)
    return np.asarray(samples * (0.5 / np.abs(samples).max()), np.float32)


def _repitched(samples: Samples, pitch: float, formants: float, melody: float, rng: Random) -> Samples:
    sound = parselmouth.Sound(np.pad(samples, 400).astype(float), SAMPLE_RATE)
    with warnings.catch_warnings(action="ignore"):  # that a whisper has no pitch
        parselmouth.praat.run(f"random_initializeWithSeedUnsafelyButPredictably({rng.randrange(2**31)})")
        median_hz = np.nan_to_num(parselmouth.praat.call(sound.to_pitch(), "Get quantile", 0, 0, 0.5, "Hertz"))
        changed = parselmouth.praat.call(sound, "Change gender", 75, 600, formants, median_hz * pitch, melody, 1)
    return np.asarray(changed.values[0, 400:-400], np.float32)


def _whispered(samples: Samples, rng: Random) -> Samples:
    """Noise in the shape of the spectrum, from frames too short to show the pitch."""
    hz, _, spectrum = stft(samples, SAMPLE_RATE, nperseg=96, noverlap=72)
    phases = np.exp(2j * np.pi * np.random.default_rng(rng.randrange(2**31)).random(spectrum.shape))
    whisper = istft(np.abs(spectrum) * phases * np.minimum(1, hz / 700)[:, None], nperseg=96, noverlap=72)[1]
    return np.asarray(2 * whisper[: len(samples)], np.float32)
