"""What a room, a cheap microphone and a busy shop do to a sound."""

from functools import cache

import av
import numpy as np
from numpy.random import Generator
from scipy import fft

from multisec import tones
from multisec.events import SAMPLE_RATE, Samples

CODECS = {"pcm_mulaw": 8000, "pcm_alaw": 8000, "libopus": SAMPLE_RATE}  # G.711 and Opus, with their sample rates


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-7


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def stretch(samples: Samples, speed: float) -> Samples:
    """Play faster or slower, which also moves the pitch and the formants."""
    size = fft.next_fast_len(len(samples), real=True)
    stretched = fft.irfft(fft.rfft(samples, size), fft.next_fast_len(round(size / speed), real=True))
    return np.asarray(stretched[: len(stretched) * len(samples) // size], np.float32)


def trimmed(samples: Samples) -> Samples:
    """Without the quiet before and after."""
    block = SAMPLE_RATE // 50
    levels = np.maximum.reduceat(np.abs(samples), range(0, len(samples), block))
    loud = np.flatnonzero(levels >= gain(-28) * levels.max())
    return samples[max(0, int(loud[0]) - 5) * block : (loud[-1] + 4) * block]


def excerpt(samples: Samples, length: int, rng: Generator) -> Samples:
    """A random stretch of that length, looped if the sound is shorter."""
    start = rng.integers(max(1, len(samples) - length))
    return np.resize(samples[start : start + length], length)


def reverberate(samples: Samples, rng: Generator) -> Samples:
    room = _rooms()[rng.integers(len(_rooms()))]
    size = fft.next_fast_len(len(samples) + len(room), real=True)
    return np.asarray(fft.irfft(fft.rfft(samples, size) * fft.rfft(room, size), size)[: len(samples)], np.float32)


def from_afar(samples: Samples, rng: Generator) -> Samples:
    """Air and walls take the treble."""
    hz = fft.rfftfreq(len(samples), 1 / SAMPLE_RATE).astype(np.float32)
    spectrum = fft.rfft(samples) / np.sqrt(1 + (hz / np.float32(rng.uniform(800, 4000))) ** 2)
    return np.asarray(fft.irfft(spectrum, len(samples)), np.float32)


def hiss(length: int, rng: Generator) -> Samples:
    """White, pink or brown noise at an RMS of 1."""
    return excerpt(_noises()[rng.integers(len(_noises()))], length, rng)


def own_sound(length: int, rng: Generator) -> Samples:
    """The product's siren, or one of its chimes at a random place."""
    notes = (None, None, tones.ARM_NOTES_HZ, tones.DISARM_NOTES_HZ)[rng.integers(4)]
    sound = tones.chime(notes, SAMPLE_RATE) if notes else np.tile(tones.siren(SAMPLE_RATE), 4)
    return excerpt(np.pad(sound, length * 3 // 4), length, rng)


def record(samples: Samples, peak_db: float, rng: Generator) -> Samples:
    """Through a random microphone: an uneven response, often a telephone's band, sometimes overloaded."""
    size = fft.next_fast_len(len(samples), real=True)
    hz = fft.rfftfreq(size, 1 / SAMPLE_RATE).astype(np.float32) + 1
    response = np.interp(hz, np.geomspace(80, 8000, 9), 10 ** (rng.normal(0, 3.5, 9) / 20)).astype(np.float32)
    response /= 1 + (np.float32(rng.uniform(20, 280)) / hz) ** 2
    if rng.random() < 0.3:
        cut_hz = rng.uniform(3300, 3900) if rng.random() < 0.6 else rng.uniform(4000, 7500)
        response *= np.clip((np.float32(cut_hz) - hz) / 200 + 1, 0, 1)
    heard = fft.irfft(fft.rfft(samples, size) * response, size)[: len(samples)]
    heard /= np.abs(heard).max() + 1e-9
    if rng.random() < 0.1:
        heard = np.clip(heard * rng.uniform(1, 4), -1, 1)
    return np.asarray(heard * gain(peak_db), np.float32)


def through_codec(samples: Samples, name: str) -> Samples:
    encoder, decoder = av.AudioCodecContext.create(name, "w"), av.AudioCodecContext.create(name, "r")
    assert isinstance(encoder, av.AudioCodecContext) and isinstance(decoder, av.AudioCodecContext)
    for codec in (encoder, decoder):
        codec.sample_rate, codec.layout, codec.format = CODECS[name], "mono", "s16"
    encoder.bit_rate, encoder.options = 16_000, {"compression_level": "2"}
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    back = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    decoded = [each for packet in [*encoder.encode(frame), *encoder.encode(None)] for each in decoder.decode(packet)]
    heard = [part.to_ndarray()[0] for each in [*decoded, None] for part in back.resample(each)]
    return np.resize(np.concatenate(heard).astype(np.float32), len(samples))


@cache
def _rooms() -> list[Samples]:
    rng, rooms = np.random.default_rng(0), []
    for _ in range(300):
        t = np.arange(round(rng.uniform(0.12, 0.7) * SAMPLE_RATE)) / SAMPLE_RATE
        tail = rng.standard_normal(len(t)) * 1000 ** (-t / t[-1]) * (t > rng.uniform(0.002, 0.015))
        tail[rng.integers(40, 900, 6)] *= 6  # early reflections
        tail = np.convolve(tail, np.hanning(rng.integers(3, 7)))
        tail *= gain(rng.uniform(-14, 4)) / np.linalg.norm(tail)
        tail[0] = 1
        rooms.append(tail.astype(np.float32))
    return rooms


@cache
def _noises() -> list[Samples]:
    spectrum = fft.rfft(np.random.default_rng(0).standard_normal(2**19))
    noises = [fft.irfft(spectrum / (np.arange(len(spectrum)) + 2000) ** slope) for slope in (0, 0.25, 0.5, 0.75, 1)]
    return [(noise / rms(noise)).astype(np.float32) for noise in noises]
