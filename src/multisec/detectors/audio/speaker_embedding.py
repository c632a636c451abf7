"""Speaker embeddings and their comparison, with onnxruntime alone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from multisec.detectors.model import Model, shipped
from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, Samples

MODEL_NAME = "speakers"
MIN_SAMPLE_COUNT = SAMPLE_RATE // 4

Embedding = NDArray[np.float32]
"""A unit vector. Embeddings of different model files are not comparable."""


class SpeakerEmbedder:
    """One inference session, which any number of threads may share."""

    def __init__(self, path: Path | None = None) -> None:
        self.model = Model(MODEL_NAME, path or shipped(f"{MODEL_NAME}.onnx"))
        self.threshold: float = self.model.about["thresholds"][0]
        """The lowest similarity to accept, for a voiceprint of five takes and a command of about 1.5 s."""

    def compute_embedding(self, samples: Samples) -> Embedding:
        """`samples` is one command at any gain, with at most about 0.3 s of background before and after it."""
        if samples.ndim != 1 or len(samples) < MIN_SAMPLE_COUNT:
            raise MultisecError(
                f"samples must be mono audio of at least {MIN_SAMPLE_COUNT} samples; got shape {samples.shape}."
            )
        if not np.isfinite(samples).all() or samples.min() == samples.max():
            raise MultisecError("samples must be finite and not constant; got NaN, infinity or digital silence.")
        return self.model.raw(samples.astype(np.float32, copy=False))[0]


def compute_voiceprint(embeddings: Sequence[Embedding] | NDArray[np.float32]) -> Embedding:
    """The normalized mean of one speaker's enrolment embeddings."""
    if not len(embeddings):
        raise MultisecError("embeddings must hold at least one enrolment take; got 0.")
    mean = np.mean(embeddings, axis=0)
    return np.asarray(mean / np.linalg.norm(mean), np.float32)


def compute_similarity(voiceprint: Embedding, embedding: Embedding) -> float:
    """The cosine similarity, from -1 to 1."""
    return float(voiceprint @ embedding)
