"""Makes one speaker's spectrogram look like another's."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate


def vary_throat(features: Tensor) -> Tensor:
    """Warps the frequency axis as another throat would and time as another rhythm would, and hides a few bands.

    Takes batch x channels x bands x frames, in which zero is a middling level.
    """
    batch, _, bands, frames = features.shape

    def wobbly_axis(length: int, knots: int, spread: float) -> Tensor:
        shifts = torch.randn(batch, 1, knots, device=features.device) * (2 * spread / length)
        even = torch.linspace(-1, 1, length, device=features.device)
        return even + interpolate(shifts, length, mode="linear", align_corners=True)[:, 0]

    rows, columns = torch.broadcast_tensors(
        wobbly_axis(bands, 5, spread=bands / 60)[:, :, None], wobbly_axis(frames, frames // 20, spread=2)[:, None]
    )
    warped = grid_sample(features, torch.stack([columns, rows], -1), padding_mode="border", align_corners=True)
    middle, reach = torch.rand(2, batch, 1, 1, 1, device=features.device)
    away = (torch.linspace(0, 1, bands, device=features.device)[:, None] - middle).abs()
    return torch.mul(warped, away > reach * 0.08 - 0.02).contiguous(memory_format=torch.channels_last)
