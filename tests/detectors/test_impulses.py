import numpy as np
import pytest
from helpers.system import ARM, SCENE

from multisec.detectors.impulses import ImpulseDetector
from multisec.events import SAMPLE_RATE, AudioChunk
from multisec.sources.files import read_sound

RNG = np.random.default_rng(0)
BANG = RNG.standard_normal(4000) * np.exp(-np.arange(4000) / 600) / 3


def onsets(samples, chunk=1600):
    detector, samples = ImpulseDetector(), samples.astype(np.float32)
    chunks = (samples[start : start + chunk] for start in range(0, len(samples), chunk))
    found, t = [], 0
    for each in chunks:
        found += detector.feed(AudioChunk("a", t := t + len(each) / SAMPLE_RATE, each))
    return [each.t for each in (*found, *detector.flush()) if each.score >= 0.5]


def room(level, bangs_at=()):
    sound = level * RNG.standard_normal(8 * SAMPLE_RATE)
    for at in bangs_at:
        sound[round(at * SAMPLE_RATE) :][: len(BANG)] += BANG[: len(sound) - round(at * SAMPLE_RATE)]
    return sound


@pytest.mark.parametrize("chunk", [123, 1600, 10**6])
def test_each_bang_is_timed_to_50_ms(chunk):
    times = [1.234, 1.7, 5.055, 7.9]
    assert onsets(room(0.003, times), chunk) == pytest.approx(times, abs=0.05)


def test_the_same_bang_is_nothing_in_a_loud_room_and_neither_is_a_voice_or_a_swell():
    voice = read_sound(SCENE)[: round(sum(ARM) * SAMPLE_RATE)]
    swell = room(0.3) * np.linspace(0, 1, 8 * SAMPLE_RATE) ** 4
    assert [onsets(each) for each in (room(0.1, [4]), voice / np.abs(voice).max(), swell)] == [[], [], []]
