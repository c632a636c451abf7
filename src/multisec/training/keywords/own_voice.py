"""Reads a folder of the owner's recordings."""

import re
from pathlib import Path

import numpy as np

from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, Word
from multisec.sources.files import RECORDINGS, read_sound
from multisec.training import acoustics
from multisec.training.keywords.phonemes import parts, words_of
from multisec.training.keywords.said import with_words
from multisec.training.keywords.texts import Vocabulary
from multisec.training.recordings import Recording

SOURCE = "the owner's recordings"
OTHER = "other"
LONGEST_S = 10
UNACCENTED = str.maketrans("áéíóúüñ", "aeiouun")
LAYOUT = (
    f"Put each into a folder named wake, arm, disarm, duress or {OTHER}, or named with the very words that it says."
)


def read_own(folder: Path, vocabulary: Vocabulary) -> list[Recording]:
    """A recording's text is the name of its folder or, failing that, its own. Those in `other` get none."""
    if not folder.is_dir():
        raise MultisecError(f"There is no folder {folder}.")
    found = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.suffix.lower() in RECORDINGS)
    files = [file for file in found if not any(part.startswith(".") for part in file.parts)]
    recordings = [_read(folder, file, vocabulary) for file in files]
    if not any(each.label for each in recordings):
        raise MultisecError(f"{folder} has no recording of a command word. {LAYOUT}")
    return recordings


def _read(folder: Path, file: Path, vocabulary: Vocabulary) -> Recording:
    samples = read_sound(folder / file)
    names = [" ".join(words_of(re.sub(r"\d", " ", name))) for name in (file.parent.name, file.stem)]
    if names[0] == OTHER:
        return Recording(samples, SOURCE, "")
    if not np.any(samples):
        raise MultisecError(f"{folder / file} is silent.")
    if len(samples := acoustics.trimmed(samples)) > LONGEST_S * SAMPLE_RATE:
        raise MultisecError(f"{folder / file} lasts over {LONGEST_S} s. Record each saying as a file of its own.")
    for said in with_words([Recording(samples, SOURCE, _text(name, vocabulary)) for name in names], vocabulary):
        if said.words:
            return said.recording
    raise MultisecError(f"The name of {folder / file} does not tell which command word it holds. {LAYOUT}")


def _text(name: str, vocabulary: Vocabulary) -> str:
    """With the command words as the vocabulary writes them, since a file's name often lacks accents."""
    written = {parts(way)[0][0]: way for ways in vocabulary.values() for way in ways}
    meant = {plain.translate(UNACCENTED): way for plain, way in written.items()} | written
    if part := next((word for word in Word if word.name.lower() == name), None):
        return vocabulary[part][0]
    return re.sub(rf"\b({'|'.join(meant)})\b", lambda found: meant[found[0]], name)
