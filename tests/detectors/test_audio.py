import numpy as np
import pytest
from helpers.system import SCENE
from hypothesis import given, settings
from hypothesis import strategies as st

from multisec import tones
from multisec.detectors.keywords.detector import KeywordDetector
from multisec.detectors.model import load_model, verifier_of
from multisec.detectors.sounds import SoundDetector
from multisec.events import SAMPLE_RATE, AudioChunk
from multisec.sources.files import read_sound


def heard(samples, chunk=1600):
    words = load_model("keywords")
    detectors, found = [KeywordDetector(words, verifier_of(words)), SoundDetector(load_model("sounds"))], []
    for detector in detectors:
        for start in range(0, len(samples), chunk):
            piece = samples[start : start + chunk]
            found += detector.feed(AudioChunk("a", (start + len(piece)) / SAMPLE_RATE, piece))
        found += detector.flush()
    return [(each.label, round(each.t, 3)) for each in found if each.score >= 0.5]


@pytest.fixture(scope="module")
def scene():
    samples = read_sound(SCENE)[: 9 * SAMPLE_RATE]
    return samples, heard(samples)


@settings(max_examples=8)
@given(st.integers(50, 200_000))
def test_how_a_stream_is_cut_into_chunks_changes_nothing(scene, chunk):
    samples, expected = scene
    assert {"wake_word", "arm_word", "glass_break"} <= dict(expected).keys()
    assert heard(samples, chunk) == expected


@pytest.mark.parametrize("level", [0, 0.02, 1])
def test_the_products_own_sounds_are_nothing_to_the_models(level):
    silence = np.zeros(SAMPLE_RATE, np.float32)
    chimes = [tones.chime(notes, SAMPLE_RATE) for notes in (tones.ARM_NOTES_HZ, tones.DISARM_NOTES_HZ)]
    sounds = [*chimes, np.tile(tones.siren(SAMPLE_RATE), 5)]
    found = heard(level * np.concatenate([part for sound in sounds for part in (sound, silence)]))
    assert dict(found).keys() <= {"music", "whistle", "traffic", "machines"}
