"""The verification protocol, its error rates, and the acoustic simulation."""

import numpy as np
import pytest
import torch

from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE
from multisec.training.acoustics import rms
from multisec.training.speakers.augmentation import add_noise
from multisec.training.speakers.backend import fit_backend
from multisec.training.speakers.codec_augmentation import apply_codec
from multisec.training.speakers.dataset import Utterance
from multisec.training.speakers.error_rates import choose_threshold, compute_error_rates
from multisec.training.speakers.network import EMBEDDING_SIZE, SpeakerNetwork
from multisec.training.speakers.segmentation import remove_pauses
from multisec.training.speakers.shoebox import measure_rt60, simulate_room
from multisec.training.speakers.trials import TrialScores, make_trial_groups, score_trials

NOISE = np.random.default_rng(0).standard_normal(SAMPLE_RATE).astype(np.float32)
TONES_HZ = {"ana": 400, "eva": 900, "leo": 1500}


def make_tone(frequency_hz):
    return (0.3 * np.sin(2 * np.pi * frequency_hz * np.arange(SAMPLE_RATE) / SAMPLE_RATE)).astype(np.float32)


def make_takes(speaker, sex, take_count, phrase=""):
    return [Utterance(make_tone(TONES_HZ[speaker]), "tones", speaker, "val", sex, phrase)] * take_count


def embed_tones(clips):
    magnitudes = np.abs(np.fft.rfft(clips))[:, list(TONES_HZ.values())]
    return magnitudes / np.linalg.norm(magnitudes, axis=1, keepdims=True)


def test_trials_exclude_enrolment_takes_and_other_phrases():
    takes = make_takes("ana", "f", 7) + make_takes("eva", "f", 8) + make_takes("leo", "m", 9)
    scores = score_trials(make_trial_groups(takes + make_takes("leo", "m", 9, "other"), [NOISE]), embed_tones)
    assert set(scores) == {"clean", "room", "clean_to_room", "room_g711"}
    for scores_by_source in scores.values():
        trials = scores_by_source["tones"]
        assert (len(trials.target), len(trials.impostor), len(trials.same_sex_impostor)) == (9, 18, 5)
        assert trials.target.min() > 0.9 and trials.impostor.max() < 0.1


def test_too_few_takes_give_an_error():
    groups = make_trial_groups(make_takes("ana", "f", 5) + make_takes("eva", "f", 8), [NOISE])
    with pytest.raises(MultisecError, match="2 speakers with at least 6 takes"):
        score_trials(groups, embed_tones)


def test_error_rates_of_overlapping_uniform_scores():
    impostor = (np.arange(500) + 0.5) / 1000
    rates = compute_error_rates(TrialScores(impostor + 0.4, impostor, impostor[250:], 2), threshold=0.48)
    assert (rates.false_reject_rate, rates.false_accept_rate, rates.same_sex_false_accept_rate) == (0.16, 0.04, 0.08)
    assert rates.equal_error_rate == pytest.approx(0.1)
    assert rates.false_reject_rate_at_1_percent == pytest.approx(0.19, abs=0.003)


def test_threshold_averages_the_sources_of_the_hardest_condition():
    impostor = (np.arange(500) + 0.5) / 1000
    easy, hard = (TrialScores(np.ones(1), impostor + offset, impostor + offset, 2) for offset in (-0.2, 0))
    threshold = choose_threshold({"clean": {"a": easy, "b": easy}, "room": {"a": easy, "b": hard}})
    assert threshold == pytest.approx(0.49, abs=0.0011)


def test_measure_rt60_of_an_exponential_decay():
    assert measure_rt60(NOISE * 1000 ** (-np.arange(SAMPLE_RATE) / SAMPLE_RATE / 0.6)) == pytest.approx(0.6, rel=0.05)


def test_simulated_room_has_the_requested_rt60():
    responses = simulate_room(0.4, 3, np.random.default_rng(1))
    assert [measure_rt60(response) for response in responses] == pytest.approx([0.4] * 3, rel=0.1)


def test_add_noise_reaches_the_requested_snr():
    tone = make_tone(400)
    assert 20 * np.log10(rms(tone) / rms(add_noise(tone, NOISE, 10) - tone)) == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("codec", ["aac", "libopus", "pcm_mulaw", "pcm_alaw"])
def test_codec_alters_the_signal_but_keeps_its_length_and_pitch(codec):
    tone = make_tone(400)
    decoded = apply_codec(tone, codec)
    assert decoded.shape == tone.shape and not np.array_equal(decoded, tone)
    assert np.abs(np.fft.rfft(decoded)).argmax() == 400


def test_remove_pauses_shortens_a_pause_to_160_ms():
    speech = remove_pauses(np.concatenate([make_tone(400), NOISE / 1000, make_tone(400)]))
    assert len(speech) / SAMPLE_RATE == pytest.approx(2.16)


def test_backend_centers_and_attenuates_the_dominant_direction():
    centroids = 1 + torch.randn(1000, EMBEDDING_SIZE, generator=torch.Generator().manual_seed(0))
    centroids[:, 0] *= 10
    network = SpeakerNetwork()
    fit_backend(network, centroids)
    gains = network.backend.weight.diagonal()
    assert gains[0] < gains[1:].min() / 3
    assert network.backend(centroids).mean(0).abs().max() < 1e-4
