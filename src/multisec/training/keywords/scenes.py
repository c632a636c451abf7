"""Strings utterances together, and puts them into rooms, behind other talk and noise."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from multisec.detectors.keywords.search import FRAME_SAMPLES
from multisec.events import SAMPLE_RATE, Samples
from multisec.training import acoustics
from multisec.training.recordings import Recording

FRAMES = 720  # in a scene: 14.4 s
LENGTH = FRAMES * FRAME_SAMPLES
GAP_FRAMES = 5  # after each utterance, at least
FASTEST = 1.2


@dataclass(frozen=True)
class Placed:
    index: int
    """Among the utterances."""
    first: int
    frames: int


class Scenes:
    """`shares` pairs each group of recordings with how much of the time it is heard."""

    def __init__(self, shares: list[tuple[list[Recording], float]], noise: list[Samples]) -> None:
        self._noise = noise
        weighted: list[tuple[Recording, float]] = []
        for recordings, share in shares:
            group = [replace(each, samples=acoustics.trimmed(each.samples)) for each in recordings]
            odd = share / sum(len(each.samples) for each in group)
            weighted += [(each, odd) for each in group]
        weighted.sort(key=lambda pair: len(pair[0].samples))
        self.utterances = [each for each, _ in weighted]
        self._lengths = np.array([len(each.samples) for each in self.utterances])
        self._odds_up_to = np.cumsum([odd for _, odd in weighted])

    def __call__(self, rng: Generator) -> tuple[Samples, list[Placed]]:
        if rng.random() < 0.04:
            return acoustics.record(self._din(rng), rng.uniform(-30, 0), rng), []
        sound, placed = self._talk(rng)
        return self.in_a_shop(sound, rng), placed

    def in_a_shop(self, sound: Samples, rng: Generator) -> Samples:
        """LENGTH samples of clean speech, as a random microphone in a random place would deliver them."""
        if rng.random() < 0.5:
            sound = acoustics.reverberate(sound, rng)
        level = acoustics.rms(sound)
        for chance, other, lowest_db, highest_db in (
            (0.50, lambda: self._din(rng), -24, 0),
            (0.10, lambda: acoustics.reverberate(np.sum([self._talk(rng)[0] for _ in range(3)], 0), rng), -22, -5),
            (0.03, lambda: acoustics.own_sound(LENGTH, rng), -15, 3),
            (0.70, lambda: acoustics.hiss(LENGTH, rng), -50, -10),
        ):
            if rng.random() < chance:
                noise, gain = other(), acoustics.gain(rng.uniform(lowest_db, highest_db))
                sound = sound + noise * (gain * level / acoustics.rms(noise))
        sound = acoustics.record(sound, rng.uniform(-30, 0), rng)
        if rng.random() < 0.25:
            sound = acoustics.through_codec(sound, rng.choice(list(acoustics.CODECS)))
        return sound

    def _talk(self, rng: Generator) -> tuple[Samples, list[Placed]]:
        sound, placed, done = np.zeros(LENGTH, np.float32), list[Placed](), 0
        while True:
            first = done + int(rng.uniform(15, 60) if rng.random() < 0.3 else rng.exponential(6))
            room, speed = (FRAMES - first - GAP_FRAMES - 1) * FRAME_SAMPLES, FASTEST ** rng.triangular(-1, 0, 1)
            if not (fitting := np.searchsorted(self._lengths, 0.96 * room * speed)) or room < SAMPLE_RATE // 2:
                return sound, placed
            index = int(np.searchsorted(self._odds_up_to, rng.uniform(0, self._odds_up_to[fitting - 1])))
            voice = acoustics.stretch(self.utterances[index].samples, speed)[:room]
            voice *= acoustics.gain(rng.uniform(-4, 4)) / acoustics.rms(voice)
            sound[first * FRAME_SAMPLES :][: len(voice)] = voice
            placed.append(Placed(index, first, round(len(voice) / FRAME_SAMPLES)))
            done = first + placed[-1].frames + GAP_FRAMES

    def _din(self, rng: Generator) -> Samples:
        """Three noises in turn."""
        parts = [
            acoustics.excerpt(self._noise[rng.integers(len(self._noise))], LENGTH // 3, rng)
            if self._noise
            else acoustics.hiss(LENGTH // 3, rng)
            for _ in range(3)
        ]
        return np.concatenate([part / acoustics.rms(part) for part in parts])
