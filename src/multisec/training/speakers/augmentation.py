"""Degrades training speech with a room, distance, noise, a microphone and a codec, in that order."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from multisec.events import SAMPLE_RATE, Samples
from multisec.training import acoustics
from multisec.training.speakers.codec_augmentation import apply_codec

CLEAN_PROBABILITY = 0.12
ROOM_PROBABILITY = 0.8
NOISE_PROBABILITY = 0.85
ROOM_COUNT = 1500
RT60_RANGE_S = (0.15, 0.8)
DIRECT_TO_REVERBERANT_RANGE_DB = (-15, 8)
SNR_RANGE_DB = (3, 25)
CODEC_PROBABILITIES = {"": 0.7, "pcm_mulaw": 0.08, "pcm_alaw": 0.08, "libopus": 0.08, "aac": 0.06}
AMBIENCE_MIN_LENGTH = 8 * SAMPLE_RATE  # longer backgrounds are ambience or music; shorter ones are single events


class Augmenter:
    def __init__(self, backgrounds: list[Samples], babble_speech: list[Samples]) -> None:
        self._events = backgrounds
        self._ambiences = [clip for clip in backgrounds if len(clip) >= AMBIENCE_MIN_LENGTH] or backgrounds
        self._babble_speech = babble_speech
        rng = np.random.default_rng(0)
        self._impulse_responses = [make_impulse_response(rng) for _ in range(ROOM_COUNT)]

    def degrade(self, samples: Samples, rng: Generator) -> Samples:
        if rng.random() < CLEAN_PROBABILITY:
            return add_noise(samples, acoustics.hiss(len(samples), rng), rng.uniform(35, 60))
        if rng.random() < ROOM_PROBABILITY:
            samples = convolve(samples, self._impulse_responses[rng.integers(len(self._impulse_responses))])
        if rng.random() < 0.2:
            samples = acoustics.from_afar(samples, rng)
        if rng.random() < NOISE_PROBABILITY:
            samples = add_noise(samples, self._draw_noise(len(samples), rng), rng.uniform(*SNR_RANGE_DB))
        samples = add_noise(samples, acoustics.hiss(len(samples), rng), rng.uniform(25, 60))
        if rng.random() < 0.6:
            samples = acoustics.record(samples, -3, rng)
        if codec := rng.choice(list(CODEC_PROBABILITIES), p=list(CODEC_PROBABILITIES.values())):
            peak = acoustics.gain(rng.uniform(-25, -3))
            samples = apply_codec(samples * np.float32(peak / (np.abs(samples).max() + 1e-9)), str(codec))
        return samples

    def _draw_noise(self, length: int, rng: Generator) -> Samples:
        def draw_excerpt(clips: list[Samples]) -> Samples:
            excerpt = acoustics.excerpt(clips[rng.integers(len(clips))], length, rng)
            return excerpt / np.float32(acoustics.rms(excerpt))

        match rng.choice(["ambience", "event", "babble", "stationary"], p=[0.4, 0.3, 0.18, 0.12]):
            case "ambience":
                return draw_excerpt(self._ambiences)
            case "event":
                return draw_excerpt(self._events)
            case "babble":
                talkers = [draw_excerpt(self._babble_speech) for _ in range(rng.integers(3, 8))]
                room = self._impulse_responses[rng.integers(len(self._impulse_responses))]
                return convolve(np.sum(talkers, axis=0), room)
            case _:
                return acoustics.hiss(length, rng)


def make_impulse_response(rng: Generator) -> Samples:
    """A direct path, sparse early reflections, and a Gaussian tail whose high frequencies decay faster."""
    rt60_s = rng.uniform(*RT60_RANGE_S)
    times_s = np.arange(round(rt60_s * SAMPLE_RATE)) / SAMPLE_RATE
    echo_density = np.minimum(1, 0.01 + (times_s / rng.uniform(0.001, 0.08)) ** 2)
    echoes = rng.standard_normal(len(times_s)) * (rng.random(len(times_s)) < echo_density) / np.sqrt(echo_density)
    kernel = np.hanning(rng.integers(5, 15))
    low_band = np.convolve(echoes, kernel / kernel.sum(), "same")
    decay = 1000 ** (-times_s / rt60_s)
    response = low_band * decay + (echoes - low_band) * decay ** rng.uniform(1, 1.8)
    response[: rng.integers(1, 100)] = 0
    response *= acoustics.gain(-rng.uniform(*DIRECT_TO_REVERBERANT_RANGE_DB)) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(response / np.linalg.norm(response), np.float32)


def convolve(samples: Samples, impulse_response: Samples) -> Samples:
    """The result has the length of `samples`."""
    size = fft.next_fast_len(len(samples) + len(impulse_response), real=True)
    spectrum = fft.rfft(samples, size) * fft.rfft(impulse_response, size)
    return np.asarray(fft.irfft(spectrum, size)[: len(samples)], np.float32)


def add_noise(samples: Samples, noise: Samples, snr_db: float) -> Samples:
    return samples + noise * np.float32(acoustics.rms(samples) / acoustics.rms(noise) * acoustics.gain(-snr_db))
