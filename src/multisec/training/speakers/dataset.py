"""Loads the utterances of `DATA/speakers` and the background noise of `DATA/sounds`."""

import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from rich.progress import track

from multisec.errors import MultisecError
from multisec.events import Samples
from multisec.training.manifest import read_manifest
from multisec.training.speakers.audio_files import decode_audio

SPLITS = ("train", "val", "test")
FILES_PER_WORKER = 500  # with fewer, starting a process takes longer than it saves


@dataclass(frozen=True)
class Utterance:
    samples: Samples
    source: str
    speaker: str
    """Unique within `source`."""
    split: str
    sex: str = ""
    """`f`, `m`, or empty if unknown."""
    phrase: str = ""
    """Trials compare utterances of the same phrase only. Empty for text-independent trials."""


def read_utterances(data_directory: Path, split: str) -> list[Utterance]:
    directory = data_directory / "speakers"
    rows = read_manifest(directory, split, "speaker")
    _check_speakers_are_disjoint(directory)
    clips = _decode_files([directory / row["file"] for row in rows], f"Reading speakers ({split})")
    return [
        Utterance(samples, row["source"], row["speaker"], split, row.get("sex", "").lower(), row.get("phrase", ""))
        for row, samples in zip(rows, clips, strict=True)
    ]


def read_backgrounds(data_directory: Path, split: str, min_duration_s: float = 0) -> list[Samples]:
    """If the manifest has no `seconds` column, `min_duration_s` is ignored."""
    directory = data_directory / "sounds"
    paths = [
        directory / row["file"]
        for row in read_manifest(directory, split, "label")
        if row["label"] == "background" and float(row.get("seconds") or "inf") >= min_duration_s
    ]
    if not paths:
        raise MultisecError(
            f"{directory / 'manifest.csv'} has no background clip of at least {min_duration_s} s in split '{split}'."
        )
    return _decode_files(paths, f"Reading backgrounds ({split})")


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _check_speakers_are_disjoint(directory: Path) -> None:
    speaker_splits: dict[tuple[str, str], str] = {}
    for split in SPLITS:
        for row in read_manifest(directory, split, usual_split="train"):
            first_split = speaker_splits.setdefault((row["source"], row["speaker"]), split)
            if first_split != split:
                raise MultisecError(
                    f"{directory / 'manifest.csv'}: speaker '{row['speaker']}' of source '{row['source']}' is in both "
                    f"'{first_split}' and '{split}'. Keep each speaker in one split."
                )


def _decode_files(paths: list[Path], description: str) -> list[Samples]:
    worker_count = min(count_cores(), len(paths) // FILES_PER_WORKER)
    if worker_count < 2:
        return [decode_audio(path) for path in track(paths, description)]
    with ProcessPoolExecutor(worker_count, get_context("spawn")) as pool:
        return list(track(pool.map(decode_audio, paths, chunksize=64), description, total=len(paths)))
