"""Counts the single words that were heard, missed and mistaken."""

from collections import Counter
from itertools import zip_longest

from multisec.evaluation.counts import Counts
from multisec.events import Word

NONE = "none"
Confusion = Counter[tuple[str, str]]
"""By what was said and what was heard."""


def confusion(said: list[str], heard: list[str]) -> Confusion:
    """Of one recording. A missed word and a false one count as the one taken for the other."""
    missed, false = list((Counter(said) - Counter(heard)).elements()), list((Counter(heard) - Counter(said)).elements())
    right = [(word, word) for word in (Counter(said) & Counter(heard)).elements()]
    wrong = zip_longest(missed, false, fillvalue=NONE)
    return Counter([*right, *wrong] or [(NONE, NONE)])


def counts(table: Confusion) -> dict[str, Counts]:
    return {
        word: Counts.of(
            [said == word for said, _ in table.elements()], [heard == word for _, heard in table.elements()]
        )
        for word in Word
    }
