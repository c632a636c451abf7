"""The first stage: a causal separable CNN that spells out whatever it hears."""

import torch
from torch import Tensor, nn

from multisec.detectors.keywords.search import SOUNDS
from multisec.training.frontend import HOP, Mel
from multisec.training.keywords.throats import vary_throat

BANDS, WIDTH, KERNEL, BLOCKS = 40, 192, 7, 7
STEP = 4 * HOP  # samples from one step of the blocks to the next; each gives two frames
LEVEL_FRAMES = 32
PAST_FRAMES = LEVEL_FRAMES - 1 + 3  # of the spectrum: for its recent level, and for the first two convolutions
STATE_SIZES = [BANDS * PAST_FRAMES] + [WIDTH * (KERNEL - 1)] * BLOCKS


class SpotterNet(nn.Module):
    """Takes new sound and what it remembers of the past, all zeros after silence. Gives log odds and the new memory.

    So a stream scores the same however it is cut up, and nothing is computed twice.
    """

    def __init__(self) -> None:
        super().__init__()
        self.mel = Mel(BANDS, 80, 7000)
        self.spectral = nn.Sequential(
            nn.Conv2d(2, 16, (5, 3), stride=2, padding=(2, 0), bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, stride=2, padding=(1, 0), bias=False),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            nn.Conv2d(32, WIDTH, (BANDS // 4, 1), bias=False),
            nn.BatchNorm2d(WIDTH),
        )
        self.blocks = nn.ModuleList(_separable() for _ in range(BLOCKS))
        self.head = nn.Conv2d(WIDTH, 2 * len(SOUNDS), 1)

    def forward(self, samples: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        pasts, memory = iter(state.split(STATE_SIZES, 1)), []

        def after_its_past(values: Tensor) -> Tensor:
            past = next(pasts).view(*values.shape[:-1], -1)
            joined = torch.cat([past.to(values.dtype), values], -1)
            memory.append(joined[..., -past.shape[-1] :].flatten(1))
            return joined

        spectrum = after_its_past((self.mel(samples) * 1e4 + 1).log().transpose(1, 2))
        recent = nn.functional.avg_pool1d(spectrum, LEVEL_FRAMES, 1)
        spectrum = spectrum[..., LEVEL_FRAMES - 1 :]
        # Against its recent level, and against each band's, so that loudness does not matter.
        values = torch.stack([spectrum - recent.mean(1, keepdim=True), spectrum - recent], 1)
        values = self.spectral(vary_throat(values) if self.training else values)
        for block in self.blocks:
            values = values + block(after_its_past(values).contiguous(memory_format=torch.channels_last))
        odds = self.head(values)[:, :, 0].transpose(1, 2).reshape(len(samples), -1, len(SOUNDS))
        return odds, torch.cat(memory, 1)


def _separable() -> nn.Module:
    """A convolution over time within each channel, then two across channels. Takes batch x channels x 1 x time."""
    return nn.Sequential(
        nn.Conv2d(WIDTH, WIDTH, (1, KERNEL), groups=WIDTH, bias=False),
        nn.Conv2d(WIDTH, 2 * WIDTH, 1, bias=False),
        nn.BatchNorm2d(2 * WIDTH),
        nn.ReLU(),
        nn.Conv2d(2 * WIDTH, WIDTH, 1, bias=False),
        nn.BatchNorm2d(WIDTH),
    )
