"""The published keyword design and its baselines. Each names the word that has just ended in a short window."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torchaudio.functional import create_dct

from multisec.events import Word

BANDS, COEFFICIENTS = 40, 13
CLASSES = 1 + len(Word)  # the first is none


class LogMagnitude(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.abs().log1p()


class Mfcc(nn.Module):
    def forward(self, mel: Tensor) -> Tensor:
        return (mel + 1e-3).log() @ create_dct(COEFFICIENTS, BANDS, "ortho")


class LastStep(nn.LSTM):
    def forward(self, values: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(values.float().transpose(1, 2).flatten(2))[0][:, -1]


def normed(*layers: nn.Conv2d) -> list[nn.Module]:
    return [*layers, nn.BatchNorm2d(layers[-1].out_channels), nn.ReLU()]


def separable(inputs: int, outputs: int) -> list[nn.Module]:
    return normed(nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs), nn.Conv2d(inputs, outputs, 1))


def published() -> nn.Sequential:
    layers = [nn.Conv2d(1, 16, (5, 3), (2, 1), (2, 1)), LogMagnitude()]
    for widths in pairwise((16, 32, 64, 128, 192)):
        layers += [*separable(*widths), nn.AvgPool2d(2, ceil_mode=True), nn.Dropout(0.1)]
    dense = [nn.Linear(192, 80), nn.ReLU(), nn.Linear(80, CLASSES)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), *dense)


def convolutions(*widths: int) -> list[nn.Module]:
    pairs = pairwise((1, *widths))
    return [LogMagnitude(), *(layer for pair in pairs for layer in normed(nn.Conv2d(*pair, 3, 2, 1)))]


def ds_cnn() -> nn.Sequential:
    """The small model of Zhang and others' "Hello Edge"."""
    blocks = [layer for _ in range(4) for layer in separable(64, 64)]
    first = normed(nn.Conv2d(1, 64, (10, 4), (4, 2), (4, 1)))
    return nn.Sequential(Mfcc(), *first, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, CLASSES))


def nets() -> dict[str, nn.Module]:
    """Each takes mel magnitudes: batch x 1 x 158 frames x BANDS."""
    return {
        "published": published(),
        "published, on MFCCs": nn.Sequential(Mfcc(), published()),
        "plain CNN": nn.Sequential(
            *convolutions(16, 32, 48, 48), nn.Flatten(), nn.Dropout(0.2), nn.Linear(48 * 10 * 3, CLASSES)
        ),
        "CNN-LSTM": nn.Sequential(*convolutions(16, 32), LastStep(320, 48, batch_first=True), nn.Linear(48, CLASSES)),
        "DS-CNN": ds_cnn(),
    }
