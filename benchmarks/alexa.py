"""Our "alexa", trained from text alone, beside openWakeWord's, on real voices. Needs `pip install pyopen-wakeword`.

multisec train keywords --wake alexa --language en --out runs/alexa
python benchmarks/alexa.py runs/alexa/keywords.onnx wake-word-benchmark/audio/alexa CALM_FOLDER...
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyopen_wakeword

from multisec.detectors.keywords.detector import KeywordDetector
from multisec.detectors.model import Model, verifier_of
from multisec.errors import MultisecError
from multisec.evaluation.keywords.listening import listen
from multisec.events import SAMPLE_RATE, Samples, Word
from multisec.sources.files import media_files, read_sound

THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)  # both are usually run at 0.5
SAME_S = 2  # hits this close together are one
Hits = list[tuple[float, float]]
"""Times and scores."""


def ours(model: Model, samples: Samples) -> Hits:
    heard = listen(KeywordDetector(model, verifier_of(model)), samples)
    return [(each.t, each.score) for each in heard.detections if each.label == Word.WAKE]


class Theirs:
    def __init__(self) -> None:
        self.features = pyopen_wakeword.OpenWakeWordFeatures.from_builtin()
        self.word = pyopen_wakeword.OpenWakeWord.from_builtin(pyopen_wakeword.Model.ALEXA)

    def __call__(self, samples: Samples) -> Hits:
        self.features.reset()
        self.word.reset()
        pcm, hits = (np.pad(samples, (0, SAMPLE_RATE)).clip(-1, 1) * 32767).astype(np.int16), []
        for start in range(0, len(pcm), 1280):
            for embedding in self.features.process_streaming(pcm[start : start + 1280].tobytes()):
                hits += [(start / SAMPLE_RATE, float(score)) for score in self.word.process_streaming(embedding)]
        return [hit for hit in hits if hit[1] >= min(THRESHOLDS)]


def count(hits: Hits, threshold: float) -> int:
    return int((np.diff([-np.inf, *(t for t, score in hits if score >= threshold)]) > SAME_S).sum())


def sounds(folders: list[str]) -> Iterator[Samples]:
    for file in (file for folder in folders for file in media_files(folder)):
        with suppress(MultisecError):  # a few of Picovoice's files are damaged
            yield read_sound(Path(file))


def streams(folders: list[str]) -> Iterator[Samples]:
    """Short files run together, as openWakeWord is slow to start."""
    stream = np.zeros(0, np.float32)
    for samples in sounds(folders):
        if len(stream := np.concatenate([stream, samples])) > 120 * SAMPLE_RATE:
            yield stream
            stream = stream[:0]
    yield stream


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("said")
    parser.add_argument("calm", nargs="+")
    parser.add_argument("--only", choices=["multisec", "openWakeWord"])
    options = parser.parse_args()
    for name in [options.only] if options.only else ["multisec", "openWakeWord"]:
        hear = partial(ours, Model("keywords", options.model)) if name == "multisec" else Theirs()
        said = [hear(np.pad(each, (2 * SAMPLE_RATE, 0))) for each in sounds([options.said])]
        lengths, calm = zip(*((len(each), hear(each)) for each in streams(options.calm)), strict=True)
        print(f"{name}: {len(said)} clips, and {sum(lengths) / SAMPLE_RATE / 3600:.1f} hours without the word")
        for threshold in THRESHOLDS:
            missed, false = (
                sum(not count(each, threshold) for each in said),
                sum(count(each, threshold) for each in calm),
            )
            print(f"  at {threshold}: {missed} missed, {false} false accepts", flush=True)
