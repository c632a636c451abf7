"""The mel spectrogram. It is part of each exported graph, so training and run time cannot disagree on it."""

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

from multisec.events import SAMPLE_RATE

FRAME = 400  # samples: 25 ms
HOP = 160  # 10 ms
FFT = 512


class Mel(nn.Module):
    """Sound (batch x samples) to mel magnitudes (batch x frames x bands), framed as YAMNet frames it.

    `like_whisper`, it gives powers, on Slaney's scale.
    """

    basis: Tensor
    filters: Tensor

    def __init__(self, bands: int, low_hz: float, high_hz: float, like_whisper: bool = False) -> None:
        super().__init__()
        self._gives_power = like_whisper
        # A convolution, because onnxruntime's own Fourier transform is several times slower.
        waves = torch.fft.rfft(torch.diag(torch.hann_window(FRAME)), FFT).T
        self.register_buffer("basis", torch.cat([waves.real, waves.imag])[:, None].contiguous(), persistent=False)
        scale = {"norm": "slaney", "mel_scale": "slaney"} if like_whisper else {}
        filters = melscale_fbanks(FFT // 2 + 1, low_hz, high_hz, bands, SAMPLE_RATE, **scale)
        self.register_buffer("filters", filters, persistent=False)

    def forward(self, samples: Tensor) -> Tensor:
        with torch.autocast(samples.device.type, enabled=False):
            real, imaginary = nn.functional.conv1d(samples[:, None], self.basis, stride=HOP).chunk(2, 1)
            power = real * real + imaginary * imaginary
            return (power if self._gives_power else power.sqrt()).transpose(1, 2) @ self.filters
