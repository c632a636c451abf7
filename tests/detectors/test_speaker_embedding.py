"""The shipped speaker model, through the run-time embedder."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from helpers.system import ARM, SCENE

from multisec.detectors.audio.speaker_embedding import SpeakerEmbedder, compute_similarity, compute_voiceprint
from multisec.detectors.model import shipped
from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE
from multisec.sources.files import read_sound


@pytest.fixture(scope="module")
def embedder():
    return SpeakerEmbedder()


@pytest.fixture(scope="module")
def command():
    start_s, duration_s = ARM
    return read_sound(SCENE)[round(start_s * SAMPLE_RATE) : round((start_s + duration_s) * SAMPLE_RATE)]


def test_shipped_model_is_small_and_calibrated(embedder):
    assert shipped("speakers.onnx").stat().st_size < 15 * 2**20
    assert f"threshold of {embedder.threshold}" in shipped("speakers.md").read_text("utf-8")


@pytest.mark.parametrize("sample_count", [4000, 24_000, 50_001])
def test_embedding_is_a_unit_vector_at_any_length(embedder, command, sample_count):
    embedding = embedder.compute_embedding(command[-sample_count:] + np.float32(1e-4) * command[:sample_count])
    assert embedding.shape == (embedder.model.about["embedding_size"],)
    assert np.linalg.norm(embedding) == pytest.approx(1, abs=1e-4)


def test_embedding_is_independent_of_gain_and_dc_offset(embedder, command):
    expected = embedder.compute_embedding(command)
    assert compute_similarity(expected, embedder.compute_embedding(command * 0.01 + 0.02)) > 0.999


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.ones(100, np.float32), "at least 4000 samples"),
        (np.ones((24_000, 2), np.float32), "mono"),
        (np.zeros(24_000, np.float32), "digital silence"),
        (np.full(24_000, np.nan, np.float32), "NaN"),
    ],
)
def test_invalid_samples_are_rejected(embedder, samples, message):
    with pytest.raises(MultisecError, match=message):
        embedder.compute_embedding(samples)


def test_voiceprint_is_the_normalized_mean():
    assert compute_voiceprint(np.eye(2, dtype=np.float32)) == pytest.approx([0.5**0.5, 0.5**0.5])
    with pytest.raises(MultisecError, match="at least one"):
        compute_voiceprint([])


def test_embedder_does_not_import_training_dependencies():
    script = "import sys, multisec.detectors.audio.speaker_embedding; print({'torch', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_real_spanish_speakers_are_accepted_as_themselves_only(embedder, shared_data):
    with (shared_data / "speech/manifest.csv").open(encoding="utf-8") as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["text"] == "enciende ventilador"]
    embeddings = {
        speaker: [
            embedder.compute_embedding(read_sound(shared_data / "speech" / row["file"]))
            for row in rows
            if row["speaker"] == speaker
        ]
        for speaker in ("home-a", "home-f")
    }
    for enrolled_speaker, enrolled_takes in embeddings.items():
        voiceprint = compute_voiceprint(enrolled_takes[:5])
        for speaker, takes in embeddings.items():
            decisions = [compute_similarity(voiceprint, take) >= embedder.threshold for take in takes[5:]]
            assert decisions == [speaker == enrolled_speaker] * 5
