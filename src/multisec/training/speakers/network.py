"""ECAPA-TDNN (Desplanques, Thienpondt and Demuynck, 2020), from waveform to speaker embedding."""

from typing import Self

import torch
from torch import Tensor, nn

from multisec.events import SAMPLE_RATE

WINDOW_LENGTH = 400  # samples: 25 ms
HOP_LENGTH = 160  # samples: 10 ms
FFT_SIZE = 512
MEL_BANDS = 80
MEL_RANGE_HZ = (20.0, 7600.0)
PRE_EMPHASIS = 0.97
NORMALIZED_RMS = 0.05  # makes the embedding independent of the input gain, despite the floor under the logarithm

CHANNELS = 1024
RES2_SCALE = 8
SQUEEZE_CHANNELS = 128
POOLED_CHANNELS = 1536
ATTENTION_CHANNELS = 112
EMBEDDING_SIZE = 192


class LogMel(nn.Module):
    """Waveforms (batch x samples) to mean-normalized log-mel energies (batch x bands x frames)."""

    bins: Tensor
    window: Tensor
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("bins", torch.arange(FFT_SIZE // 2 + 1))  # persistent, so that export does not fold it
        self.register_buffer("window", torch.hamming_window(WINDOW_LENGTH), persistent=False)
        self.register_buffer("filters", _make_mel_filters(), persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        with torch.autocast(samples.device.type, enabled=False):
            samples = samples - samples.mean(1, keepdim=True)
            samples = samples * (NORMALIZED_RMS / ((samples * samples).mean(1, keepdim=True).sqrt() + 1e-7))
            emphasized = samples[:, None, 1:] - PRE_EMPHASIS * samples[:, None, :-1]
            spectrum = nn.functional.conv1d(
                emphasized, self._make_fourier_basis(), stride=HOP_LENGTH, padding=WINDOW_LENGTH // 2
            )
            real, imaginary = spectrum.chunk(2, 1)
            energies = (self.filters @ (real * real + imaginary * imaginary) + 1e-6).log()
            return energies - energies.mean(2, keepdim=True)

    def _make_fourier_basis(self) -> Tensor:
        """Computed in the graph, which saves 0.8 MB in the file. onnxruntime folds it into a constant on load."""
        times = torch.arange(WINDOW_LENGTH, device=self.bins.device)
        phases = (self.bins[:, None] * times % FFT_SIZE).float() * (2 * torch.pi / FFT_SIZE)
        return (torch.cat([phases.cos(), phases.sin()]) * self.window)[:, None]


class TdnnLayer(nn.Module):
    def __init__(self, input_channels: int, output_channels: int, kernel_size: int = 1, dilation: int = 1) -> None:
        super().__init__()
        padding = kernel_size // 2 * dilation
        self.conv = nn.Conv1d(input_channels, output_channels, kernel_size, dilation=dilation, padding=padding)
        self.norm = nn.BatchNorm1d(output_channels)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.norm(self.conv(features).relu())
        return output


class SeRes2Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        width = CHANNELS // RES2_SCALE
        self.input_layer = TdnnLayer(CHANNELS, CHANNELS)
        self.branches = nn.ModuleList(TdnnLayer(width, width, 3, dilation) for _ in range(RES2_SCALE - 1))
        self.output_layer = TdnnLayer(CHANNELS, CHANNELS)
        self.squeeze = nn.Conv1d(CHANNELS, SQUEEZE_CHANNELS, 1)
        self.excite = nn.Conv1d(SQUEEZE_CHANNELS, CHANNELS, 1)

    def forward(self, features: Tensor) -> Tensor:
        *groups, bypass = self.input_layer(features).chunk(RES2_SCALE, 1)
        outputs: list[Tensor] = []
        for branch, group in zip(self.branches, groups, strict=True):
            outputs.append(branch(group + outputs[-1] if outputs else group))
        merged = self.output_layer(torch.cat([*outputs, bypass], 1))
        gates = self.excite(self.squeeze(merged.mean(2, keepdim=True)).relu()).sigmoid()
        output: Tensor = features + merged * gates
        return output


class AttentiveStatisticsPooling(nn.Module):
    """Frames (batch x channels x frames) to each channel's attention-weighted mean and standard deviation."""

    def __init__(self) -> None:
        super().__init__()
        self.frame_projection = nn.Conv1d(POOLED_CHANNELS, ATTENTION_CHANNELS, 1)
        self.context_projection = nn.Conv1d(2 * POOLED_CHANNELS, ATTENTION_CHANNELS, 1, bias=False)
        self.norm = nn.BatchNorm1d(ATTENTION_CHANNELS)
        self.scorer = nn.Conv1d(ATTENTION_CHANNELS, POOLED_CHANNELS, 1, bias=False)  # the softmax cancels any bias

    def forward(self, frames: Tensor) -> Tensor:
        mean = frames.mean(2, keepdim=True)
        deviation = ((frames - mean) ** 2).mean(2, keepdim=True).clamp(min=1e-4).sqrt()
        hidden = self.frame_projection(frames) + self.context_projection(torch.cat([mean, deviation], 1))
        weights = self.scorer(self.norm(hidden.relu()).tanh()).float().softmax(2)
        weighted_frames = weights * frames
        weighted_mean = weighted_frames.sum(2)
        variance = (weighted_frames * frames).sum(2) - weighted_mean**2
        return torch.cat([weighted_mean, variance.clamp(min=1e-4).sqrt()], 1)


class SpeakerNetwork(nn.Module):
    """Waveforms (batch x samples) to L2-normalized embeddings (batch x EMBEDDING_SIZE)."""

    def __init__(self) -> None:
        super().__init__()
        self.frontend = LogMel()
        self.stem = TdnnLayer(MEL_BANDS, CHANNELS, 5)
        self.blocks = nn.ModuleList(SeRes2Block(dilation) for dilation in (2, 3, 4))
        self.aggregation = nn.Conv1d(3 * CHANNELS, POOLED_CHANNELS, 1)
        self.pooling = AttentiveStatisticsPooling()
        self.pooled_norm = nn.BatchNorm1d(2 * POOLED_CHANNELS)
        self.projection = nn.Conv1d(2 * POOLED_CHANNELS, EMBEDDING_SIZE, 1)
        self.embedding_norm = nn.BatchNorm1d(EMBEDDING_SIZE)
        self.backend = nn.Linear(EMBEDDING_SIZE, EMBEDDING_SIZE)
        self.backend.requires_grad_(False)
        nn.init.eye_(self.backend.weight)
        nn.init.zeros_(self.backend.bias)

    def train(self, mode: bool = True) -> Self:
        """Batch-norm statistics stay frozen: the origin's cover more voices and channels than the training set."""
        return super().train(False)

    def encode(self, samples: Tensor) -> Tensor:
        """The L2-normalized embeddings before the scoring backend."""
        block_input = self.stem(self.frontend(samples))
        block_outputs = []
        for block in self.blocks:
            block_outputs.append(block(block_input))
            block_input = block_input + block_outputs[-1]
        statistics = self.pooling(self.aggregation(torch.cat(block_outputs, 1)).relu())
        embeddings = self.embedding_norm(self.projection(self.pooled_norm(statistics[:, :, None])))
        return nn.functional.normalize(embeddings[:, :, 0].float())

    def forward(self, samples: Tensor) -> Tensor:
        return nn.functional.normalize(self.backend(self.encode(samples)))


def _make_mel_filters() -> Tensor:
    """Triangular filters on the HTK mel scale (bands x FFT bins)."""
    low_mel, high_mel = (1 + torch.tensor(MEL_RANGE_HZ) / 700).log10()
    edges_hz = 700 * (10 ** torch.linspace(low_mel, high_mel, MEL_BANDS + 2) - 1)
    bins_hz = torch.linspace(0, SAMPLE_RATE / 2, FFT_SIZE // 2 + 1)
    lower, center, upper = edges_hz[:-2, None], edges_hz[1:-1, None], edges_hz[2:, None]
    return torch.minimum((bins_hz - lower) / (center - lower), (upper - bins_hz) / (upper - center)).clamp(min=0)
