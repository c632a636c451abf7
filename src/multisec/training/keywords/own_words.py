"""Checks the phrases that an owner asks for."""

import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

from wordfreq import zipf_frequency

from multisec.detectors.keywords.search import BOUNDARY
from multisec.errors import MultisecError
from multisec.events import Word
from multisec.training.keywords.phonemes import marked, parts, spell, words_of
from multisec.training.keywords.said import sounds_of
from multisec.training.keywords.texts import Vocabulary, phrases

FEWEST_SOUNDS, SHORT_SOUNDS, MOST_SOUNDS = 3, 7, 24
MOST_WAYS, MOST_LETTERS = 6, 100
COMMON_ZIPF = 4.0  # once in 100,000 words
PHRASE_ZIPF = 2.5  # words that belong together meet some 300 times as often as chance would have it
ALIKE = 0.8


def option(word: str) -> str:
    return f"--{Word(word).name.lower()}"


def with_own(vocabulary: Vocabulary, asked: dict[Word, list[str]], language: str) -> Vocabulary:
    """That vocabulary with some of its words exchanged."""
    for word, ways in asked.items():
        if len(ways) > MOST_WAYS:
            raise MultisecError(f"Give {option(word)} at most {MOST_WAYS} times.")
    vocabulary = vocabulary | {
        word: tuple(dict.fromkeys(_cleaned(word, each, language) for each in ways)) for word, ways in asked.items()
    }
    sounds = [(word, each.replace(BOUNDARY, "")) for word, ways in sounds_of(vocabulary).items() for each in ways]
    for (one, its), (other, theirs) in combinations(sounds, 2):
        if one != other and (its in theirs or theirs in its or SequenceMatcher(None, its, theirs).ratio() >= ALIKE):
            raise MultisecError(
                f"The phrases for {option(one)} and {option(other)} sound alike, or one holds the other. Give each its"
                " own words: the wake word is said before a verb, and is no part of it."
            )
    return vocabulary


def warnings_about(word: Word, phrase: str) -> Iterator[str]:
    """Only the wake word and the duress phrase guard against chance: a verb does nothing alone."""
    if word not in (Word.WAKE, Word.DURESS):
        return
    [(text, language)], [sounds, *talk] = parts(phrase), spell([phrase, *phrases("talk"), *phrases("near_misses")])
    if len(sounds.replace(BOUNDARY, "")) < SHORT_SOUNDS:
        yield f'{option(word)} "{text}" is too short: other talk will set it off. Four syllables or more are safer.'
    words = text.split()
    zipf = sum(zipf_frequency(each, language) - 9 + PHRASE_ZIPF for each in words) + 9 - PHRASE_ZIPF
    if zipf >= COMMON_ZIPF or sounds in talk:
        yield f'{option(word)} "{text}" is too common: people will say it by chance. Choose something rarer.'


def _cleaned(word: Word, typed: str, language: str) -> str:
    too_long = f"{option(word)} is too long. Give a phrase that can be said in two seconds."
    if len(typed) > MOST_LETTERS:
        raise MultisecError(too_long)
    words = words_of(typed)
    if any(not (sign.isascii() or unicodedata.name(sign, "").startswith("LATIN")) for sign in "".join(words)):
        raise MultisecError(f"Write {option(word)} in Latin letters, as it sounds in Spanish or English.")
    if word is Word.DURESS and words[: len(words) // 2] * 2 == words:  # typed twice, as it is said
        words = words[: len(words) // 2]
    phrase = marked(" ".join(words), language)
    length = len(spell([phrase])[0].replace(BOUNDARY, ""))
    if length < FEWEST_SOUNDS:
        raise MultisecError(f'{option(word)} "{typed}" is too short to be heard. Give a phrase of several syllables.')
    if length > MOST_SOUNDS:
        raise MultisecError(too_long)
    return phrase
