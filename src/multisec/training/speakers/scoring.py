"""Scores the trials of one split with an ONNX model, through the run-time embedder."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress

from multisec.detectors.audio.speaker_embedding import SpeakerEmbedder
from multisec.events import Samples
from multisec.training.speakers.dataset import count_cores, read_backgrounds, read_utterances
from multisec.training.speakers.trials import (
    NOISE_MIN_DURATION_S,
    Channel,
    TrialScores,
    make_trial_groups,
    score_trials,
)


def score_split(embedder: SpeakerEmbedder, data_directory: Path, split: str) -> dict[str, dict[str, TrialScores]]:
    """The keys are the condition, then the source."""
    utterances = read_utterances(data_directory, split)
    groups = make_trial_groups(utterances, read_backgrounds(data_directory, split, NOISE_MIN_DURATION_S))
    with ThreadPoolExecutor(count_cores()) as pool, Progress(transient=True) as progress:
        task = progress.add_task(f"Scoring trials ({split})", total=len(utterances) * len(Channel))

        def embed_clips(clips: list[Samples]) -> NDArray[np.float32]:
            embeddings = np.stack(list(pool.map(embedder.compute_embedding, clips)))
            progress.advance(task, len(clips))
            return embeddings

        return score_trials(groups, embed_clips)
