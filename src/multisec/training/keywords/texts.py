"""What the synthetic voices say."""

import re
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from random import Random

from wordfreq import top_n_list

from multisec.detectors.model import Model
from multisec.events import Word
from multisec.training.keywords.phonemes import marked, parts

Vocabulary = dict[Word, tuple[str, ...]]
"""The ways of saying each word. A written accent moves the stress, and an English word stands {in braces}."""

USUAL_WORDS: Vocabulary = {
    Word.WAKE: ("secunet", "sécunet", "secúnet", "sekiunet"),
    Word.ARM: ("encender", "enciende"),
    Word.DISARM: ("apagar", "apaga"),
    Word.DURESS: ("tranquilízate",),
}
COMMANDS = {"arm": (Word.WAKE, Word.ARM), "disarm": (Word.WAKE, Word.DISARM), "duress": (Word.DURESS, Word.DURESS)}
LEXICON = 20_000  # of a language's commonest words
SYLLABLE = re.compile(r"[^aeiouáéíóú]*[aeiouáéíóú]+(?:[^aeiouáéíóú]+$)?")


def vocabulary_of(spotter: Model) -> Vocabulary:
    return {Word(word): tuple(ways) for word, ways in spotter.about["vocabulary"].items()}


def text_of(kind: str, words: Vocabulary, rng: Random) -> str:
    """`kind` is a command's name, `wake word`, `lesson` or `other words`."""
    if kind == "wake word":
        return f"{rng.choice(words[Word.WAKE])},"
    if kind == "other words":
        return _other_words(words, rng)
    return _lesson(words, rng) if kind == "lesson" else _command(words, kind, rng)


def own_among(words: Vocabulary) -> list[Word]:
    return [word for word, ways in words.items() if ways != USUAL_WORDS[word]]


def _any_word(words: Vocabulary, rng: Random) -> str:
    """The shipped weights know the usual words, so the owner's own come up more often."""
    return rng.choice(words[rng.choice([*Word, *own_among(words) * 6])])


def _other_words(words: Vocabulary, rng: Random) -> str:
    """Without them, a model would hear a command word in anything like one."""
    said = []
    for _ in range(rng.randint(2, 8)):
        [(keyword, language)] = parts(_any_word(words, rng))
        like, word = _neighbours(keyword, language), lexicon(language)[int(LEXICON ** (rng.random() ** 0.6)) - 1]
        word = rng.choice(like) if like and rng.random() < 0.2 else word
        said.append(marked(word, language) + rng.choice(("", "", "", "", ",")))
    return " ".join(said).rstrip(",") + rng.choice("..!?")


@cache
def _neighbours(phrase: str, language: str) -> list[str]:
    """The language's words that are written most like it."""
    return [each for each in get_close_matches(phrase, lexicon(language), 60, 0.5) if each != phrase]


@cache
def lexicon(language: str) -> list[str]:
    return [word for word in top_n_list(language, 2 * LEXICON) if word.isalpha()]


def _lesson(words: Vocabulary, rng: Random) -> str:
    """Commands, lone words, near misses and shop talk, run together."""

    def piece() -> list[str]:
        word = _any_word(words, rng)
        options = (
            (0.24, [rng.choice(words[each]) for each in rng.choice(list(COMMANDS.values()))]),
            (0.16, [word]),
            (0.12, [_misspoken(word, rng)]),
            (0.26, [rng.choice(phrases("near_misses"))]),
            (0.22, [rng.choice(phrases("talk"))]),
        )
        return rng.choices([each for _, each in options], [share for share, _ in options])[0]

    *most, last = [part for _ in range(rng.choice((1, 2, 2, 3, 3))) for part in piece()]
    return "".join(part + rng.choice((" ", " ", " ", ", ", ", ", ". ")) for part in most) + last + rng.choice("..!?")


def _command(words: Vocabulary, name: str, rng: Random) -> str:
    """One command, alone or inside a sentence."""
    text = rng.choice((" ", ", ")).join(rng.choice(words[each]) for each in COMMANDS[name])
    if rng.random() < 0.33:
        text = rng.choice((" ", ", ")).join([rng.choice(phrases("talk")), text, rng.choice(("por favor", "ya voy"))])
    return text + rng.choice("..!")


def _misspoken(word: str, rng: Random) -> str:
    """The word with about half of its syllables exchanged for others."""
    [(word, language)] = parts(word)
    syllables = SYLLABLE.findall(word)
    count = (len(syllables) + 1) // 2
    start = rng.choice((0, len(syllables) - count))
    others = SYLLABLE.findall(rng.choice(phrases("talk")))
    syllables[start : start + count] = rng.choices(others, k=count)
    return marked("".join(syllables).strip() or rng.choice(others), language)


@cache
def phrases(name: str) -> list[str]:
    return (files("multisec.datasets") / "keywords" / f"{name}.txt").read_text("utf-8").splitlines()
