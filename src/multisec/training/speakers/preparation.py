"""Builds `DATA/speakers` and the origin checkpoint in `DATA/pretrained` from clones of the source repositories."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from multisec.events import SAMPLE_RATE
from multisec.training.speakers import english_corpora, spanish_corpora
from multisec.training.speakers.audio_files import write_audio
from multisec.training.speakers.dataset import Utterance
from multisec.training.speakers.origin import ORIGIN_CHECKPOINT
from multisec.training.speakers.repositories import find_repositories

MIN_UTTERANCE_LENGTH = SAMPLE_RATE // 4  # samples; anything shorter is a click or a truncated word


def prepare_data(corpora_directory: Path, data_directory: Path) -> None:
    """Keeps the checkpoint and the manifest if they exist, so that a resumed run does not repeat the work."""
    checkpoint = data_directory / ORIGIN_CHECKPOINT
    if not checkpoint.exists():
        (repository,) = find_repositories(corpora_directory, "ecapa")
        content = repository.read_file(repository.path)
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        checkpoint.write_bytes(content)
    if not (data_directory / "speakers" / "manifest.csv").exists():
        write_utterances(data_directory / "speakers", _read_corpora(corpora_directory, data_directory / "speech"))


def write_utterances(directory: Path, utterances: Iterable[Utterance]) -> None:
    """The test split is lossless. The others are Opus, which keeps the training set under 100 MB."""
    counts: Counter[tuple[str, str]] = Counter()
    rows = [("file", "split", "source", "speaker", "sex", "phrase")]
    for utterance in utterances:
        if len(utterance.samples) < MIN_UTTERANCE_LENGTH or not utterance.samples.any():
            continue
        source, speaker, split = utterance.source, utterance.speaker, utterance.split
        if source != rows[-1][2]:
            print(f"Preparing {source}", flush=True)
        counts[source, speaker] += 1
        file = f"{split}/{source}/{speaker}_{counts[source, speaker]:03}.{'flac' if split == 'test' else 'opus'}"
        write_audio(directory / file, utterance.samples)
        rows.append((file, split, source, speaker, utterance.sex, utterance.phrase))
    with (directory / "manifest.csv").open("w", encoding="utf-8", newline="") as manifest:
        csv.writer(manifest).writerows(rows)


def _read_corpora(corpora_directory: Path, speech_directory: Path) -> Iterator[Utterance]:
    yield from spanish_corpora.read_home(speech_directory)
    yield from spanish_corpora.read_emotions(speech_directory)
    yield from spanish_corpora.read_mxvoices(speech_directory)
    yield from english_corpora.read_audiomnist(*find_repositories(corpora_directory, "audiomnist"))
    yield from english_corpora.read_hyke(*find_repositories(corpora_directory, "hyke"))
    yield from english_corpora.read_speechocean(*find_repositories(corpora_directory, "speechocean"))
    yield from english_corpora.read_crema_d(*find_repositories(corpora_directory, "crema_d"))
    yield from english_corpora.read_speech_commands(*find_repositories(corpora_directory, "speech_commands"))
