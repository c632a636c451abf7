"""A tiny `train speakers` and `eval speakers`, on audio generated here."""

import json
import subprocess

import numpy as np
import pytest
import torch
from helpers.system import ROOT, find_program, run_multisec

from multisec.detectors.audio.speaker_embedding import SpeakerEmbedder
from multisec.detectors.model import shipped
from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE
from multisec.training.speakers.audio_files import write_audio
from multisec.training.speakers.checkpoint import load_network
from multisec.training.speakers.dataset import Utterance, read_utterances
from multisec.training.speakers.network import SpeakerNetwork
from multisec.training.speakers.origin import load_origin
from multisec.training.speakers.preparation import write_utterances
from multisec.training.speakers.repositories import Repository, find_repositories


def make_vowel(pitch_hz, rng):
    times_s = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    sawtooth = times_s * pitch_hz * rng.uniform(0.98, 1.02) % 1 - 0.5
    return (sawtooth * np.hanning(len(times_s))).astype(np.float32)


def restore_network(path):
    network = SpeakerNetwork().eval()
    load_network(network, path)
    return network


@pytest.fixture
def data_directory(tmp_path):
    directory, rng = tmp_path / "data", np.random.default_rng(0)
    utterances = [
        Utterance(make_vowel(pitch_hz, rng), "vowels", f"{split}-{pitch_hz}", split, "m")
        for split in ("train", "val", "test")
        for pitch_hz in (100, 220)
        for _ in range(6)
    ]
    write_utterances(directory / "speakers", utterances)
    write_audio(directory / "sounds/noise.flac", rng.standard_normal(SAMPLE_RATE).astype(np.float32))
    rows = [f"noise.flac,{split},noise,background\n" for split in ("train", "val", "test")]
    (directory / "sounds/manifest.csv").write_text("file,split,source,label\n" + "".join(rows))
    return directory


def test_train_updates_the_weights_and_eval_uses_its_threshold(data_directory, tmp_path):
    for path in (data_directory / "speakers/test").rglob("*.flac"):
        path.unlink()  # training must not read the test split
    options = ("speakers", "--data", data_directory, "--out", tmp_path)
    training = run_multisec("train", *options, "--steps", 2, "--batch", 2)
    assert training.returncode == 0, training.stderr
    model_path = tmp_path / "speakers.onnx"
    assert not torch.equal(*(restore_network(p).stem.norm.bias for p in (model_path, shipped("speakers.onnx"))))
    assert str(ROOT).encode() not in model_path.read_bytes()

    evaluation = run_multisec("eval", *options, "--split", "val", "--model", model_path)
    assert evaluation.returncode == 0, evaluation.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert f"Threshold: {report['threshold']}" in (tmp_path / "speakers.md").read_text()
    room = report["conditions"]["room"]["vowels"]
    assert (room["target_trials"], room["same_sex_impostor_trials"], room["false_accept_rate"]) == (2, 2, 0)


def test_shipped_model_restores_to_an_equivalent_network():
    samples = make_vowel(150, np.random.default_rng(0))
    with torch.no_grad():
        expected = restore_network(shipped("speakers.onnx"))(torch.from_numpy(samples)[None])[0].numpy()
    assert SpeakerEmbedder().compute_embedding(samples) @ expected > 0.9999


def test_speaker_in_two_splits_is_rejected(data_directory):
    manifest = data_directory / "speakers/manifest.csv"
    manifest.write_text(manifest.read_text().replace(",test-100,", ",train-100,"))
    with pytest.raises(MultisecError, match=r"'train-100'.* both 'train' and 'test'"):
        read_utterances(data_directory, "train")


def test_wrong_checkpoints_are_rejected(tmp_path):
    network = SpeakerNetwork()
    with pytest.raises(MultisecError, match="not a checkpoint of the speakers model"):
        load_network(network, shipped("sounds.onnx"))
    with pytest.raises(MultisecError, match="SHA-256"):
        load_origin(network, shipped("sounds.onnx"))
    with pytest.raises(MultisecError, match="missing"):
        load_origin(network, tmp_path / "absent.pt")


def test_repository_reads_the_pinned_commit(tmp_path):
    git = [find_program("git"), "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for content in (b"first\n\0", b"second"):
        (tmp_path / "take 1.wav").write_bytes(content)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Add a take"], check=True)
    repository = Repository(tmp_path, "HEAD~", ".")
    assert list(repository.read_files(repository.list_files() * 2)) == [b"first\n\0"] * 2
    with pytest.raises(MultisecError, match=r"no file absent\.wav"):
        repository.read_file("absent.wav")
    with pytest.raises(MultisecError, match="not a git repository with commit 630d7da"):
        find_repositories(tmp_path, "audiomnist")[0].list_files()


@pytest.mark.parametrize(("command", "option"), [("train", "--corpora"), ("eval", "--model")])
def test_speaker_options_are_rejected_for_other_models(command, option, tmp_path):
    result = run_multisec(command, "sounds", "--data", tmp_path, option, tmp_path)
    assert result.returncode == 1 and f"{option} is for `{command} speakers`" in result.stderr
