"""Draws training batches of command-length segments."""

from collections import defaultdict

import numpy as np
import torch
from numpy.random import Generator

from multisec.events import SAMPLE_RATE, Samples
from multisec.training import acoustics
from multisec.training.loop import Batch
from multisec.training.speakers.augmentation import Augmenter
from multisec.training.speakers.dataset import Utterance
from multisec.training.speakers.segmentation import COMMAND_LENGTH

EXCERPT_MARGIN = 1.05  # a segment is the start of an excerpt that is this many times as long
PADDING_PROBABILITY = 0.35
MAX_PADDING = round(0.3 * SAMPLE_RATE)  # samples without speech, at each end of a segment
DURATION_EXPONENT = 0.6  # a speaker's sampling weight is the duration of their speech to this power


class BatchSampler:
    def __init__(self, utterances: list[Utterance], backgrounds: list[Samples], batch_size: int) -> None:
        clips_by_speaker: dict[tuple[str, str], list[Samples]] = defaultdict(list)
        for utterance in utterances:
            clips_by_speaker[utterance.source, utterance.speaker].append(utterance.samples)
        self._speaker_clips = list(clips_by_speaker.values())
        weights = np.array([sum(map(len, clips)) for clips in self._speaker_clips]) ** DURATION_EXPONENT
        self._speaker_probabilities = weights / weights.sum()
        self._augmenter = Augmenter(backgrounds, [utterance.samples for utterance in utterances])
        self._batch_size = batch_size
        self.speaker_count = len(self._speaker_clips)

    def make_batch(self, rng: Generator) -> Batch:
        """`samples` holds degraded segments, and `labels` their speaker indices."""
        labels = rng.choice(self.speaker_count, self._batch_size, p=self._speaker_probabilities)
        samples = np.empty((self._batch_size, COMMAND_LENGTH), np.float32)
        for index, label in enumerate(labels):
            speech = self.draw_speech(int(label), COMMAND_LENGTH, rng)
            if rng.random() < PADDING_PROBABILITY:
                leading, trailing = rng.integers(MAX_PADDING, size=2)
                speech = np.pad(speech[leading : COMMAND_LENGTH - trailing], (leading, trailing))
            samples[index] = self._augmenter.degrade(speech, rng)
        return {"samples": torch.from_numpy(samples), "labels": torch.from_numpy(labels)}

    def draw_speech(self, speaker_index: int, length: int, rng: Generator) -> Samples:
        """A random segment of the speaker's clips, concatenated in random order and repeated if they are too short."""
        clips, excerpt_length = self._speaker_clips[speaker_index], round(length * EXCERPT_MARGIN)
        selected: list[Samples] = []
        for index in rng.permutation(len(clips)):
            selected.append(clips[index])
            if sum(map(len, selected)) >= excerpt_length:
                break
        return acoustics.excerpt(np.concatenate(selected), excerpt_length, rng)[:length]
