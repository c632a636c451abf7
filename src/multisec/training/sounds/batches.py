"""Mixes events into backgrounds, one window at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from multisec.events import SAMPLE_RATE, Samples
from multisec.training import acoustics
from multisec.training.loop import Batch
from multisec.training.recordings import BACKGROUND, Recording
from multisec.training.sounds.model import WINDOW

SPEED_SPREAD = {"drone": 0.35}  # rotors of other sizes turn at other speeds
OWN_SOUND_SHARE = 0.02
ENVELOPE_STEP = 800  # samples
LEAD_IN = 4400  # samples before the window, whose reverberation reaches into it
LONG_S = 8  # a longer background is a place's sound, of which any moment serves
CROWDS, CROWD_S = 60, 10
HARDEST = 8  # how many times as often the most misleading background comes


class Batches:
    """`shares` says how often each label is in the foreground; the others have a share of 1."""

    def __init__(self, clips: list[Recording], labels: Sequence[str], shares: Mapping[str, float], batch: int) -> None:
        self._clips, self._labels, self._batch = clips, labels, batch
        self._calm = np.array([each.label not in labels for each in clips])
        self._beds = [each.samples for each in clips if each.label not in labels and len(each.samples) > WINDOW]
        self._places = [each for each in self._beds if len(each) > LONG_S * SAMPLE_RATE] or self._beds
        self._crowds = _crowds([each.samples for each in clips if each.label == "speech"], self._places)
        # Within a class, small sources count for more than their size.
        sizes = Counter((each.label, each.source) for each in clips)
        weights = np.array([sizes[each.label, each.source] ** -0.35 for each in clips])
        names, kinds = np.unique([each.label for each in clips], return_inverse=True)
        self._kinds, self._shares = kinds, np.array([shares.get(name, 1) for name in names])
        self._weights, self._misleads = weights, np.full(len(clips), 0.1)

    def __call__(self, rng: Generator) -> Batch:
        weights = self._weights * (1 + (HARDEST - 1) * self._misleads * self._calm)
        odds = weights * (self._shares / np.bincount(self._kinds, weights))[self._kinds]
        chosen = rng.choice(len(odds), self._batch, p=odds / odds.sum())
        sounds, labels = zip(*(self.example(self._clips[index], rng) for index in chosen), strict=True)
        targets = torch.tensor([[label == name for name in self._labels] for label in labels], dtype=torch.float32)
        return {"samples": torch.from_numpy(np.stack(sounds)), "targets": targets, "clips": torch.from_numpy(chosen)}

    def note(self, clips: NDArray[np.int64], highest_scores: NDArray[np.float32]) -> None:
        """Backgrounds that the model takes for an event come more often."""
        self._misleads[clips] = np.maximum(0.8 * self._misleads[clips], (2 * highest_scores).clip(max=1))

    def example(self, clip: Recording, rng: Generator) -> tuple[Samples, str]:
        length = LEAD_IN + WINDOW
        if rng.random() < OWN_SOUND_SHARE:
            sound, label = acoustics.own_sound(length, rng), BACKGROUND
        else:
            speed = float(np.exp(rng.triangular(-1.3, 0, 1.3) * SPEED_SPREAD.get(clip.label, 0.16)))
            window, lead_in = round(WINDOW * speed), round(LEAD_IN * speed)
            anywhere = clip.label not in self._labels and rng.random() < 0.4
            piece = _excerpt(clip.samples, window, lead_in, 0.002 if anywhere else 0.2, rng)
            sound, label = np.pad(acoustics.stretch(piece, speed), (length, 0))[-length:], clip.label
        if rng.random() < 0.35:
            sound = acoustics.reverberate(sound, rng)
        sound = sound[LEAD_IN:]
        if rng.random() < 0.15:
            sound = acoustics.from_afar(sound, rng)
        sound = self._among_others(sound, rng)
        if label == BACKGROUND and rng.random() < 0.03:  # the noise of an empty room, or a muted input
            sound = acoustics.hiss(WINDOW, rng) * (rng.random() < 0.8)
        heard = acoustics.record(sound, rng.triangular(-46 if label in self._labels else -62, -6, 0), rng)
        if rng.random() < 0.1:
            heard = acoustics.through_codec(heard, rng.choice(list(acoustics.CODECS), p=[0.4, 0.4, 0.2]))
        return heard, label

    def _among_others(self, sound: Samples, rng: Generator) -> Samples:
        """Noise also fills a clip's padding and the bands that its source lacked, which would tell its data set."""
        level = acoustics.rms(sound)
        if self._crowds and rng.random() < 0.3:
            crowd = acoustics.excerpt(self._crowds[rng.integers(len(self._crowds))], WINDOW, rng)
            sound = sound + crowd * (level / acoustics.rms(crowd) * acoustics.gain(rng.triangular(-14, 1, 4)))
        elif self._beds and rng.random() < 0.55:
            beds = self._places if rng.random() < 0.6 else self._beds
            bed = acoustics.excerpt(beds[rng.integers(len(beds))], WINDOW, rng)
            sound = sound + bed * (level / acoustics.rms(bed) * acoustics.gain(rng.triangular(-28, 2, 5)))
        if rng.random() < 0.7:
            decibels = rng.uniform(-7, 4) if rng.random() < 0.3 else rng.uniform(-55, -10)
            sound = sound + acoustics.hiss(WINDOW, rng) * (level * acoustics.gain(decibels))
        return np.asarray(sound, np.float32)


def _crowds(talk: list[Samples], places: list[Samples]) -> list[Samples]:
    """Rooms in which many people talk at once, of which there are few real recordings."""
    rng, length = np.random.default_rng(0), CROWD_S * SAMPLE_RATE

    def one_of(sounds: list[Samples], least_db: float) -> Samples:
        sound = acoustics.excerpt(sounds[rng.integers(len(sounds))], length, rng)
        return np.asarray(sound / acoustics.rms(sound) * acoustics.gain(rng.uniform(least_db, 0)), np.float32)

    def crowd() -> Samples:
        voices = np.sum([one_of(talk, -12) for _ in range(rng.integers(4, 30))], 0)
        room = acoustics.reverberate(voices, rng)
        return np.asarray(room / acoustics.rms(room) + one_of(places, -20), np.float32)

    return [crowd() for _ in range(min(CROWDS, len(talk)))] if places else []


def _excerpt(samples: Samples, window: int, lead_in: int, of_loudest: float, rng: Generator) -> Samples:
    """Labels are per clip, so take a window with a moment that has at least that share of the highest energy."""
    blocks = samples[: len(samples) // ENVELOPE_STEP * ENVELOPE_STEP].reshape(-1, ENVELOPE_STEP)
    energy = np.pad(np.einsum("ij,ij->i", blocks, blocks), (0, 1))
    moment = int(rng.choice(np.flatnonzero(energy >= of_loudest * energy.max()))) * ENVELOPE_STEP
    start = moment - round(rng.uniform(0.02, 0.8) * window) - lead_in
    piece = np.pad(samples[max(0, start) : start + lead_in + window], (max(0, -start), lead_in + window))
    return piece[: lead_in + window]
