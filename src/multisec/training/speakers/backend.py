"""Fits the scoring backend, which centers and partly whitens the embeddings."""

import torch
from torch import Tensor

from multisec.training.speakers.network import EMBEDDING_SIZE, SpeakerNetwork

SHRINKAGE = 0.8  # the weight of the identity matrix in the covariance estimate


@torch.no_grad()
def fit_backend(network: SpeakerNetwork, centroids: Tensor) -> None:
    """Attenuates the directions in which the speakers' `centroids` vary most.

    Many voices share those directions, so they raise the scores of impostors who resemble the enrolled speaker.
    """
    if len(centroids) < EMBEDDING_SIZE:
        return  # too few speakers to estimate the covariance; the starting network's backend stays
    centroids = centroids.cpu().double()
    covariance = centroids.T.cov()
    covariance *= EMBEDDING_SIZE / covariance.trace()
    variances, directions = torch.linalg.eigh((1 - SHRINKAGE) * covariance + SHRINKAGE * torch.eye(EMBEDDING_SIZE))
    whitening = (directions * variances.rsqrt()) @ directions.T
    network.backend.weight.copy_(whitening)
    network.backend.bias.copy_(-whitening @ centroids.mean(0))
