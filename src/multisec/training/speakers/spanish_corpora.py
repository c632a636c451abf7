"""Reads the Spanish corpora from `DATA/speech`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import parselmouth

from multisec.events import SAMPLE_RATE, Samples
from multisec.training.manifest import read_table
from multisec.training.speakers.audio_files import decode_audio
from multisec.training.speakers.dataset import Utterance
from multisec.training.speakers.segmentation import COMMAND_LENGTH, remove_pauses

HOME_PHRASES = (("alarma", "apaga"), ("seguro", "enciende"))
HOME_TAKES = 25
EMOTIONS_SENTENCES = 6  # of 12
EMOTIONS_VAL_SPEAKERS = {f"emotions-{number:02}" for number in (1, 3, 5, 7, 9, 11, 12, 13)}
FEMALE_MIN_PITCH_HZ = 165


def read_mxvoices(speech_directory: Path) -> Iterator[Utterance]:
    """One clip a speaker is too little to enrol and test, so only the train split is used."""
    for row in _read_rows(speech_directory, "mxvoices"):
        if row["split"] == "train":
            yield Utterance(_read_speech(speech_directory, row), "mxvoices", row["speaker"], "train")


def read_emotions(speech_directory: Path) -> Iterator[Utterance]:
    """The first 1.5 s of a sentence in seven acted emotions, so a test take's emotion was never enrolled."""
    takes = _group_takes(speech_directory, "emotions")
    sentences = sorted({text for by_text in takes.values() for text in by_text})[:EMOTIONS_SENTENCES]
    rng = np.random.default_rng(0)
    for speaker, by_text in takes.items():
        split = "val" if speaker in EMOTIONS_VAL_SPEAKERS else "test"
        sex = estimate_sex([samples for clips in by_text.values() for samples in clips])
        for sentence in sentences:
            for index in rng.permutation(len(by_text[sentence])):
                yield Utterance(by_text[sentence][index][:COMMAND_LENGTH], "emotions", speaker, split, sex, sentence)


def read_home(speech_directory: Path) -> Iterator[Utterance]:
    """A command is the first 1.5 s of two separately recorded words. No recording is used twice."""
    for speaker, by_text in _group_takes(speech_directory, "home").items():
        if all(len(by_text[word]) >= HOME_TAKES for words in HOME_PHRASES for word in words):
            sex = estimate_sex([samples for clips in by_text.values() for samples in clips])
            for words in HOME_PHRASES:
                for take in range(HOME_TAKES):
                    samples = np.concatenate([by_text[word][take] for word in words])[:COMMAND_LENGTH]
                    yield Utterance(samples, "home", speaker, "test", sex, " ".join(words))


def estimate_sex(clips: list[Samples]) -> str:
    """From the lower quartile of the clips' median pitches, because acted emotions raise the pitch."""
    tracks = (parselmouth.Sound(samples.astype(np.float64), SAMPLE_RATE).to_pitch() for samples in clips)
    pitches_hz = (track.selected_array["frequency"] for track in tracks)
    medians_hz = [np.median(pitch[pitch > 0]) for pitch in pitches_hz if pitch.any()]
    return "f" if np.percentile(medians_hz, 25) >= FEMALE_MIN_PITCH_HZ else "m"


def _group_takes(speech_directory: Path, source: str) -> dict[str, dict[str, list[Samples]]]:
    takes: dict[str, dict[str, list[Samples]]] = defaultdict(lambda: defaultdict(list))
    for row in _read_rows(speech_directory, source):
        takes[row["speaker"]][row["text"]].append(_read_speech(speech_directory, row))
    return takes


def _read_rows(speech_directory: Path, source: str) -> list[dict[str, str]]:
    rows = read_table(speech_directory / "manifest.csv", "file", "split", "source", "speaker", "text")
    return [row for row in rows if row["source"] == source]


def _read_speech(speech_directory: Path, row: dict[str, str]) -> Samples:
    return remove_pauses(decode_audio(speech_directory / row["file"]))
