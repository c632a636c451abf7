"""Plays a sound to the keyword detector and the grammar, as a microphone would."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from multisec.alarm.grammar import Grammar
from multisec.events import SAMPLE_RATE, AudioChunk, Authority, Detection, Samples
from multisec.plugins import Detector
from multisec.sources.decode import CHUNK_S

SAME_WORD_S = 0.4  # a near miss may be reported by several windows


@dataclass
class Heard:
    seconds: float
    detections: list[Detection] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    decided_s: float | None = None
    """How much of the sound had arrived when the last command was given."""

    def words(self, threshold: float = 0.5) -> list[str]:
        kept: list[Detection] = []
        for each in self.detections:
            if each.score >= threshold and not any(
                other.label == each.label and each.t - other.t < SAME_WORD_S for other in kept[-4:]
            ):
                kept.append(each)
        return [each.label for each in kept]


Listener = Callable[[Samples], Heard]


def listen(detector: Detector, samples: Samples) -> Heard:
    heard, grammar = Heard(len(samples) / SAMPLE_RATE), Grammar(lambda source: Authority.VOICE)
    samples, chunk = np.pad(samples, (0, SAMPLE_RATE)), round(CHUNK_S * SAMPLE_RATE)
    for end in range(chunk, len(samples), chunk):
        for found in detector.feed(AudioChunk("", end / SAMPLE_RATE, samples[end - chunk : end])):
            assert isinstance(found, Detection)
            heard.detections.append(found)
            for command in grammar.hear(found):
                heard.commands.append(command.label)
                heard.decided_s = end / SAMPLE_RATE
    return heard
