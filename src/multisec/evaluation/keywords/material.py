"""Gathers what a model's words are measured on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from multisec.events import SAMPLE_RATE, Samples
from multisec.sources.files import read_sound
from multisec.training.keywords.corpus import Corpus
from multisec.training.keywords.said import Said, with_words
from multisec.training.keywords.texts import COMMANDS
from multisec.training.recordings import BACKGROUND, Recording, calm_files, read_sounds, read_speech

STEADY_S = 4  # a shorter background clip is one event, not a place's noise


@dataclass(frozen=True)
class Material:
    commands: list[tuple[str, Recording]]
    wake_words: list[Recording]
    real: list[Said]
    """With a text."""
    untold: list[Recording]
    backgrounds: list[Recording]
    long_files: list[Path]

    @property
    def noises(self) -> list[Samples]:
        return [each.samples for each in self.backgrounds if len(each.samples) >= STEADY_S * SAMPLE_RATE]

    def calm(self) -> Iterator[tuple[str, Samples]]:
        """All that is taken to hold none of the words, by name."""
        short = [*(each.recording for each in self.real if not each.words), *self.untold, *self.backgrounds]
        yield from ((each.file, each.samples) for each in short)
        yield from ((str(path), read_sound(path)) for path in self.long_files)


def gather(data: Path, split: str, corpus: Corpus, sayings: dict[str, int]) -> Material:
    speech = read_speech(data, split)
    sounds = read_sounds(data, split) if (data / "sounds").exists() else []
    return Material(
        commands=[(name, each) for name in COMMANDS for each in corpus.speak(split, name, sayings)],
        wake_words=corpus.speak(split, "wake word", sayings),
        real=with_words([each for each in speech if each.label], corpus.vocabulary),
        untold=[each for each in speech if not each.label],
        backgrounds=[each for each in sounds if each.label == BACKGROUND],
        long_files=calm_files(data, split),
    )
