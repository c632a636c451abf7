"""How far what is heard may stray from each word, in nats. The rules were fitted on validation voices and talk."""

from typing import Any

import numpy as np

from multisec.detectors.keywords.search import BOUNDARY, FRAME_SAMPLES, RIVAL, Search
from multisec.detectors.model import Model
from multisec.events import Samples, Word
from multisec.training.keywords.phonemes import parts
from multisec.training.keywords.rivals import rivals_of
from multisec.training.keywords.said import sounds_of
from multisec.training.keywords.texts import Vocabulary, own_among

VERBS = Word.ARM, Word.DISARM
SPARE = 1.0  # nats by which a known false word is to fall short


def describe(vocabulary: Vocabulary) -> dict[str, Any]:
    """What the run time needs to know of the words."""
    sounds = sounds_of(vocabulary)
    joined = {word: [each.replace(BOUNDARY, "") for each in ways] for word, ways in sounds.items()}
    languages = {parts(ways[0])[0][1] for ways in vocabulary.values()}
    own = own_among(vocabulary)
    verified = {word: {each: _verified(word, each, word in own) for each in ways} for word, ways in sounds.items()}
    rivals = rivals_of({each: allowed for ways in verified.values() for each, allowed in ways.items()}, languages)
    return {
        "vocabulary": vocabulary,
        "proposed": {word: {each: _proposed(word, len(each)) for each in ways} for word, ways in joined.items()},
        "verified": verified | {RIVAL: rivals},
        "window_frames": max(80, 20 + 6 * max(len(each) for ways in joined.values() for each in ways)),
    }


def _proposed(word: str, sounds: int) -> float:
    """A verb matters only after the wake word, and then the spotter is keener anyway."""
    return (1.5 if word in VERBS else 2) * sounds - 3


def _verified(word: str, sounds: str, own: bool) -> float:
    """A longer word is less often matched by chance, and more often partly misheard.

    A false verb alone is harmless. Trained without real talk, the verifier is readier to hear an owner's own word.
    """
    return 1.5 * len(sounds.replace(BOUNDARY, "")) - (1 if word in VERBS else 4 if own else 2.5)


def tightened(words: dict[str, Any], verifier: Model, calm: list[Samples]) -> dict[str, Any]:
    """Stricter for each word that is heard in sound that holds none, by half its allowance at most."""
    search, size = Search(words["verified"]), words["window_frames"] * FRAME_SAMPLES
    excess = dict.fromkeys(words["verified"], 0.0)
    for samples in calm:
        for start in range(0, len(samples), size // 4):
            window = samples[start : start + size]
            for match in search.find(verifier.raw(np.pad(window, (0, size - len(window))))[0], least_margin=-SPARE):
                excess[match.label] = max(excess[match.label], match.margin + SPARE)
    return words | {
        "verified": {
            word: {sounds: max(allowed - excess[word], allowed / 2) for sounds, allowed in ways.items()}
            for word, ways in words["verified"].items()
        }
    }
