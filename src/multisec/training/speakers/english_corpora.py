"""Reads the English corpora from their repositories, and splits each by speaker."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from multisec.events import Samples
from multisec.training.speakers.audio_files import decode_audio
from multisec.training.speakers.dataset import Utterance
from multisec.training.speakers.repositories import Repository
from multisec.training.speakers.segmentation import COMMAND_LENGTH, remove_pauses, split_into_commands

MIN_WORDS_PER_SPEAKER = 3  # Speech Commands: fewer do not fill a command
CREMA_D_CLIPS_PER_SPEAKER = 48  # of 82
ADULT_AGE = 18
AUDIOMNIST_PHRASES = ("381", "925")
AUDIOMNIST_TAKES = 15
MAX_HYKE_SEGMENTS = 12


def read_speech_commands(*repositories: Repository) -> Iterator[Utterance]:
    words: dict[str, list[Samples]] = defaultdict(list)
    for repository in repositories:
        paths = [path for path in repository.list_files() if "_nohash_" in path]
        for path, samples in zip(paths, _read_speech(repository, paths), strict=True):
            words[PurePosixPath(path).name.partition("_")[0]].append(samples)
    for speaker, clips in words.items():
        if len(clips) >= MIN_WORDS_PER_SPEAKER:
            yield from (Utterance(samples, "speech_commands", speaker, "train") for samples in clips)


def read_crema_d(repository: Repository) -> Iterator[Utterance]:
    """The repository's directory mixes four corpora; the file name identifies CREMA-D's clips and their actors."""
    paths: dict[str, list[str]] = defaultdict(list)
    for path in repository.list_files():
        if match := re.search(r"/(10\d\d)_[A-Z]{3}_[A-Z]{3}_[A-Z]+\.wav$", path):
            paths[match[1]].append(path)
    rng = np.random.default_rng(0)
    for speaker, speaker_paths in sorted(paths.items()):
        selected = rng.permutation(speaker_paths)[:CREMA_D_CLIPS_PER_SPEAKER].tolist()
        yield from (Utterance(samples, "crema_d", speaker, "train") for samples in _read_speech(repository, selected))


def read_speechocean(repository: Repository) -> Iterator[Utterance]:
    """The adults of the official test set are val and test, with the first 1.5 s of each sentence."""

    def read_mapping(path: str) -> dict[str, str]:
        return dict(line.split(maxsplit=1) for line in repository.read_file(path).decode().splitlines())

    for official_split in ("train", "test"):
        sentences, paths, sexes, ages = (
            read_mapping(f"{official_split}/{name}") for name in ("spk2utt", "wav.scp", "spk2gender", "spk2age")
        )
        held_out = {s: sexes[s] for s in sentences if official_split == "test" and int(ages[s]) >= ADULT_AGE}
        splits = assign_held_out_splits(held_out)
        for speaker, sentence_ids in sentences.items():
            split = splits.get(speaker, "train")
            clips = list(_read_speech(repository, [paths[sentence_id] for sentence_id in sentence_ids.split()]))
            if split != "train":
                clips = [samples[:COMMAND_LENGTH] for samples in clips[:15]]
            yield from (Utterance(samples, "speechocean", speaker, split, sexes[speaker]) for samples in clips)


def read_audiomnist(repository: Repository) -> Iterator[Utterance]:
    """A command is three digits. No recording is used twice."""
    metadata = json.loads(repository.read_file("data/audioMNIST_meta.txt"))
    sexes = {speaker: fields["gender"][0] for speaker, fields in metadata.items()}
    for speaker, split in assign_held_out_splits(sexes).items():
        for phrase in AUDIOMNIST_PHRASES:
            paths = [f"data/{speaker}/{d}_{speaker}_{take}.wav" for take in range(AUDIOMNIST_TAKES) for d in phrase]
            digits = list(_read_speech(repository, paths))
            for start in range(0, len(digits), len(phrase)):
                samples = np.concatenate(digits[start : start + len(phrase)])
                yield Utterance(samples, "audiomnist", speaker, split, sexes[speaker], phrase)


def read_hyke(repository: Repository) -> Iterator[Utterance]:
    """Strings of digits by telephone, cut into 1.5 s segments."""
    paths: dict[str, list[str]] = defaultdict(list)
    for path in repository.list_files():
        if path.endswith(".wav"):
            paths[PurePosixPath(path).parent.name].append(path)
    sexes = {speaker: speaker[0].lower() for speaker in paths}
    for speaker, split in assign_held_out_splits(sexes).items():
        segments = [
            part for samples in _read_speech(repository, paths[speaker]) for part in split_into_commands(samples)
        ]
        for samples in segments[:MAX_HYKE_SEGMENTS]:
            yield Utterance(samples, "hyke", speaker, split, sexes[speaker])


def assign_held_out_splits(sexes: dict[str, str]) -> dict[str, str]:
    """Two in five speakers of each sex are `val`, and the others `test`."""
    ordered = sorted(sexes, key=lambda speaker: (sexes[speaker], speaker))
    return {speaker: "val" if index % 5 in (0, 2) else "test" for index, speaker in enumerate(ordered)}


def _read_speech(repository: Repository, paths: list[str]) -> Iterator[Samples]:
    return (remove_pauses(decode_audio(content)) for content in repository.read_files(paths))
