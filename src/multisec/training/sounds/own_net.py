"""Further classes on top of a sound model, which itself stays as it is."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from multisec.training.device import autocast
from multisec.training.sounds.model import BLOCKS, SoundNet

TAPS = (3, 5, 7, 9, 11, 13)  # stages: the early ones know textures that the last has learned to ignore
FEATURES = 2 * sum(BLOCKS[stage - 1][0] for stage in TAPS)
STEPS, BATCH, HIDDEN = 1200, 128, 384


def features_of(net: SoundNet, samples: Tensor) -> tuple[Tensor, Tensor]:
    """Those of the own classes, and the net's embedding."""
    maps, pooled = net.patch(samples), []
    for index, stage in enumerate(net.stages):
        maps = stage(maps)
        if index in TAPS:
            pooled += [maps.mean((2, 3)), maps.mean(3).amax(2)]
    return torch.cat(pooled, 1).sqrt(), maps.mean((2, 3))


class Head(nn.Module):
    """Gives the log odds of each class, and last those of the background."""

    def __init__(self, features: Tensor, classes: int) -> None:
        super().__init__()
        sample = features[:: 1 + len(features) // 5000].float()
        self.mean, self.spread = nn.Buffer(sample.mean(0)), nn.Buffer(sample.std(0) + 0.05)
        hidden = nn.Dropout(0.3), nn.Linear(FEATURES, HIDDEN), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(HIDDEN, classes + 1))

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.layers((features - self.mean) / self.spread)
        return logits


def fitted_head(features: Tensor, classes: Tensor, count: int, steps: int) -> Head:
    """Every class comes equally often."""
    torch.manual_seed(0)
    head = Head(features, count)
    optimiser = torch.optim.AdamW(head.parameters(), 1e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(1, steps))
    odds = 1 / classes.bincount()[classes]
    for chosen in torch.multinomial(odds, max(1, steps) * BATCH, replacement=True).split(BATCH):
        with autocast(features.device):
            loss = cross_entropy(head(features[chosen].float()), classes[chosen], label_smoothing=0.05)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.eval().requires_grad_(False)


class OwnNet(nn.Module):
    def __init__(self, net: SoundNet, head: Head) -> None:
        super().__init__()
        self.net, self.own = net, head

    def forward(self, samples: Tensor) -> Tensor:
        features, embedding = features_of(self.net, samples)
        return torch.cat([self.net.scores(embedding), self.own(features).softmax(1)[:, :-1]], 1)[:, None]
