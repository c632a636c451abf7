"""Loads the real sound and speech that both audio models learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import track

from multisec.errors import MultisecError
from multisec.events import Samples
from multisec.sources.files import media_files, read_sound
from multisec.training.manifest import read_manifest

BACKGROUND = "background"  # the label of a sound that is none of the classes
TEST_ONLY_SPEECH = "home"  # the only real voices that say the verbs, so all of it is the test split


@dataclass(frozen=True)
class Recording:
    samples: Samples
    source: str
    label: str
    """A sound's class, or the transcript of speech, which may be empty."""
    language: str = "es"
    speaker: str = ""
    file: str = ""
    fold: str = ""

    @property
    def path(self) -> Path:
        return Path(self.file)


def read_sounds(data: Path, split: str) -> list[Recording]:
    return _read(data / "sounds", split, "label")


def read_speech(data: Path, split: str) -> list[Recording]:
    return _read(data / "speech", split, "text")


def calm_files(data: Path, split: str) -> list[Path]:
    """Recordings of any length in which nothing happens."""
    folder = data / "calm" / split
    return [Path(file) for file in media_files(str(folder))] if folder.exists() else []


def read_calm(data: Path, split: str) -> Iterator[Samples]:
    return map(read_sound, calm_files(data, split))


def read_recording(path: Path, source: str, label: str, **more: str) -> Recording:
    return Recording(_unpadded(read_sound(path)), source, label, file=str(path), **more)


def _read(folder: Path, split: str, column: str) -> list[Recording]:
    rows = read_manifest(folder, split, column, all_test=TEST_ONLY_SPEECH)
    if unknown := {row.get("language", "").lower() for row in rows} - {"", "es", "en"}:
        raise MultisecError(f"In {folder / 'manifest.csv'}, `language` must be es or en, not {min(unknown)}.")
    return [
        read_recording(
            folder / row["file"],
            row["source"],
            row[column],
            language=row.get("language", "").lower() or "es",
            speaker=row.get("speaker", ""),
        )
        for row in track(rows, f"Reading {folder.name} ({split})")
    ]


def _unpadded(samples: Samples) -> Samples:
    """Digital silence around a clip tells its data set, not its class."""
    audible = np.flatnonzero(np.abs(samples) >= 1e-3 * np.abs(samples).max())
    return samples[audible[0] : audible[-1] + 1]
