"""Everyday words and phrases that sound like the command words."""

from difflib import get_close_matches

from multisec.detectors.keywords.search import BOUNDARY
from multisec.training.keywords.phonemes import marked, spell
from multisec.training.keywords.texts import lexicon, phrases

COMMON_WORDS = 15_000
FOR_EACH_SPELLING = 10
ALIKE = 0.6
# A rival must fit better than the word by so many nats. Shops are known to hear the near misses.
NEAR_MISS_HANDICAP, HANDICAP = 2.5, 6.0


def rivals_of(allowances: dict[str, float], languages: set[str]) -> dict[str, float]:
    """Takes the words' sounds with their allowances, and gives the same of their rivals."""
    common = spell(
        marked(word, language) for language in sorted(languages) for word in lexicon(language)[:COMMON_WORDS]
    )
    words = {each.replace(BOUNDARY, ""): allowed for each, allowed in allowances.items()}
    rivals: dict[str, float] = {}
    for spelt, handicap in ((common, HANDICAP), (spell(phrases("near_misses")), NEAR_MISS_HANDICAP)):
        others = {each.replace(BOUNDARY, ""): each.strip(BOUNDARY) for each in spelt}
        # A word's first and last sounds are often faint, so what differs only there is no rival.
        distinct = [other for other in others if not any(word[1:-1] in other or other in word for word in words)]
        for word, allowed in sorted(words.items(), key=lambda pair: pair[1]):
            alike = get_close_matches(word, distinct, FOR_EACH_SPELLING, ALIKE)
            rivals |= {others[each]: allowed - handicap for each in alike}
    return rivals
