"""Which of the words a text holds."""

import re
from dataclasses import dataclass

from multisec.detectors.keywords.search import BOUNDARY
from multisec.training.keywords.phonemes import EUROPEAN, marked, spell
from multisec.training.keywords.texts import Vocabulary
from multisec.training.recordings import Recording


@dataclass(frozen=True)
class Said:
    recording: Recording
    words: list[str]


def sounds_of(vocabulary: Vocabulary) -> dict[str, list[str]]:
    """The different ways that each word sounds."""
    return {
        word: sorted({each.strip(BOUNDARY) for each in spell(ways) + spell(ways, EUROPEAN)})
        for word, ways in vocabulary.items()
    }


def with_words(recordings: list[Recording], vocabulary: Vocabulary) -> list[Said]:
    """By sound, so that "a pagar" counts as "apagar": only the grammar can make that harmless."""
    parting = re.escape(BOUNDARY)
    patterns = {
        word: "|".join(f"{parting}?".join(each.replace(BOUNDARY, "")) for each in ways)
        for word, ways in sounds_of(vocabulary).items()
    }
    pattern = "|".join(f"(?<={parting})(?P<{word}>{ways})(?={parting})" for word, ways in patterns.items())
    spelt = spell(marked(each.label, each.language) for each in recordings)
    return [
        Said(each, [str(found.lastgroup) for found in re.finditer(pattern, sounds)])
        for each, sounds in zip(recordings, spelt, strict=True)
    ]
