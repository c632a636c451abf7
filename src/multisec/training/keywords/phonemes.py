"""Spells text in the few sounds that both stages tell apart, in Spanish and English alike."""

import re
import shutil
import subprocess
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache

from multisec.detectors.keywords.search import BOUNDARY, SOUNDS
from multisec.errors import MultisecError

ACCENTS = {"es": "es-419", "en": "en-us"}
EUROPEAN = {"es": "es", "en": "en-gb"}
# Sounds that speakers, accents and cheap microphones blur together are one.
_MERGED = {"a": "æɑɐʌə", "e": "ɛɜ", "i": "ɪᵻj", "o": "ɔɒ", "u": "ʊw", "b": "βv", "d": "ð", "g": "ɡɣ", "s": "zθ"}
_MERGED |= {"x": "h", "n": "ŋ", "r": "ɾɹɚ", "y": "ʝʎ", "ʃ": "ʒ", "t": "ʔ", "ni": "ɲ", "l": "ɬ"}
_MERGE = str.maketrans({sign: sound for sound, signs in _MERGED.items() for sign in signs})
_FIRST = {"es": {"tʃ": "ʃ"}, "en": {"tʃ": "ʃ", "dʒ": "y", "ɾ": "t", "ɜː": "er", "oʊ": "o", "əʊ": "o", "eɪ": "e"}}


def espeak_ng(text: str, *options: str) -> bytes:
    if not shutil.which("espeak-ng"):
        raise MultisecError("espeak-ng is not installed. Install it (Debian: apt install espeak-ng) and try again.")
    return subprocess.run(["espeak-ng", *options], input=text.encode(), capture_output=True, check=True).stdout


def parts(text: str) -> list[tuple[str, str]]:
    """Its stretches, each with its language. What stands {in braces} is English."""
    return [(part, "en" if inside % 2 else "es") for inside, part in enumerate(re.split("[{}]", text)) if part]


def marked(text: str, language: str) -> str:
    return f"{{{text}}}" if language == "en" else text


def ipa(text: str, accents: Mapping[str, str]) -> str:
    """For the synthesisers, with the punctuation that espeak-ng would drop."""
    pieces = [(piece, language) for part, language in parts(text) for piece in re.split("([,.!?])", part)]
    return "".join(
        piece if piece in ",.!?" else f" {_ipa(piece, accents[language])}"
        for piece, language in pieces
        if piece.strip()
    ).strip()


@cache
def _ipa(text: str, accent: str) -> str:
    return " ".join(espeak_ng(text, "-q", "-v", accent, "--ipa", "--stdin").decode().split())


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:'[^\W_]+)?", unicodedata.normalize("NFC", text).lower().replace("’", "'"))


def spell(texts: Iterable[str], accents: Mapping[str, str] = ACCENTS) -> list[str]:
    """Each text in SOUNDS, with a BOUNDARY on both sides of each word."""
    sentences = [[(word, its) for part, its in parts(text) for word in words_of(part)] for text in texts]
    sounds: dict[tuple[str, str], str] = {}
    for each, accent in accents.items():
        words = sorted({word for sentence in sentences for word, its in sentence if its == each})
        lines = espeak_ng("".join(f"{word}\n" for word in words), "-q", "-v", accent, "--ipa").decode().splitlines()
        sounds |= {(word, each): _merged(line, each) for word, line in zip(words, lines, strict=True)}
    sounds["a", "en"] = "a"  # alone, it would be read as the letter's name
    return [BOUNDARY.join(["", *filter(None, map(sounds.get, sentence)), ""]) for sentence in sentences]


def _merged(signs: str, language: str) -> str:
    signs = re.sub(r"\(.*?\)", "", signs)  # espeak-ng names the language of a foreign word
    for several, one in _FIRST[language].items():
        signs = signs.replace(several, one)
    kept = "".join(sign for sign in BOUNDARY.join(signs.split()).translate(_MERGE) if sign in SOUNDS)
    return re.sub(r"(.)\1+", r"\1", kept)
