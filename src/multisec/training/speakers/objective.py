"""The training loss: speaker classification, regularized by distillation from the starting network."""

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn

from multisec.events import SAMPLE_RATE
from multisec.training.loop import Batch
from multisec.training.speakers.batches import BatchSampler
from multisec.training.speakers.network import SpeakerNetwork

MARGIN = 0.2
LOGIT_SCALE = 30.0
CENTROID_WEIGHT = 10.0
CENTROID_LENGTH = 4 * SAMPLE_RATE
CENTROID_BATCH_SIZE = 4


class SpeakerObjective(nn.Module):
    """Additive-margin softmax, plus the cosine distance from a degraded segment to its speaker's centroid.

    A centroid is the starting network's embedding of a longer, clean excerpt. The training set has few speakers and
    one session of each, so the distance keeps the network from drifting towards their recording channels.
    """

    centroids: Tensor

    def __init__(self, network: SpeakerNetwork, centroids: Tensor) -> None:
        super().__init__()
        self.network = network
        self.prototypes = nn.Parameter(centroids.clone())
        self.register_buffer("centroids", centroids)

    def forward(self, batch: Batch) -> Tensor:
        embeddings, labels = self.network.encode(batch["samples"]), batch["labels"]
        with torch.autocast(embeddings.device.type, enabled=False):
            cosines = embeddings @ nn.functional.normalize(self.prototypes).T
            margins = MARGIN * nn.functional.one_hot(labels, len(self.prototypes))
            classification_loss = nn.functional.cross_entropy(LOGIT_SCALE * (cosines - margins), labels)
            distances: Tensor = 1 - (embeddings * self.centroids[labels]).sum(1)
            return classification_loss + CENTROID_WEIGHT * distances.mean()


@torch.no_grad()
def compute_centroids(network: SpeakerNetwork, sampler: BatchSampler) -> Tensor:
    device, centroids = next(network.parameters()).device, []
    for start in track(range(0, sampler.speaker_count, CENTROID_BATCH_SIZE), "Computing speaker centroids"):
        indices = range(start, min(start + CENTROID_BATCH_SIZE, sampler.speaker_count))
        excerpts = [sampler.draw_speech(index, CENTROID_LENGTH, np.random.default_rng(index)) for index in indices]
        centroids.append(network.encode(torch.from_numpy(np.stack(excerpts)).to(device)))
    return torch.cat(centroids)
