"""The second stage: Whisper's encoder, fine-tuned to spell out a second or two of sound."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, scaled_dot_product_attention

from multisec.detectors.keywords.search import SOUNDS
from multisec.training.frontend import FRAME, HOP, Mel
from multisec.training.keywords.throats import vary_throat

ORIGIN = "openai/whisper-base"
BANDS, WIDTH, HEADS, BLOCKS, FROZEN_BLOCKS = 80, 512, 8, 6, 2


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv_proj, self.out_proj = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, values: Tensor) -> Tensor:
        heads = self.qkv_proj(self.self_attn_layer_norm(values)).unflatten(2, (3 * HEADS, -1)).transpose(1, 2)
        query, key, value = heads.chunk(3, 1)
        values = values + self.out_proj(scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))
        return torch.add(values, self.fc2(gelu(self.fc1(self.final_layer_norm(values)))))


class VerifierNet(nn.Module):
    """Takes sound (batch x samples, a whole number of frames). Gives log odds (batch x frames x SOUNDS)."""

    def __init__(self) -> None:
        super().__init__()
        self.mel = Mel(BANDS, 0, 8000, like_whisper=True)
        self.conv1 = nn.Conv1d(BANDS, WIDTH, 3, padding=1)
        self.conv2 = nn.Linear(3 * WIDTH, WIDTH)  # over three neighbours, as only matrix products are quantised
        self.layers = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.layer_norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, len(SOUNDS))
        for frozen in (self.conv1, self.conv2, self.layers[:FROZEN_BLOCKS]):
            frozen.requires_grad_(False)

    def forward(self, samples: Tensor) -> Tensor:
        spectrum = (self.mel(pad(samples, (FRAME // 2, FRAME // 2 - HOP))) + 1e-10).log10().transpose(1, 2)
        # Whisper's scale, but against the loudest moment, so that loudness does not matter.
        spectrum = (spectrum - spectrum.amax((1, 2), keepdim=True).clamp(min=-5)).clamp(min=-8) / 4 + 1.2
        if self.training:
            spectrum = vary_throat(spectrum[:, None])[:, 0]
        values = pad(gelu(self.conv1(spectrum)), (1, 0)).transpose(1, 2)
        values = gelu(self.conv2(torch.cat([values[:, :-1:2], values[:, 1::2], values[:, 2::2]], 2)))
        paces = 10_000 ** -torch.linspace(0, 1, WIDTH // 2, device=samples.device)
        angles = torch.arange(values.shape[1], device=samples.device)[:, None] * paces
        odds: Tensor = self.head(self.layer_norm(self.layers(values + torch.cat([angles.sin(), angles.cos()], 1))))
        return odds

    def load_origin(self) -> None:
        whisper = load_file(hf_hub_download(ORIGIN, "model.safetensors"))
        stored = {name.removeprefix("model.encoder.").replace("self_attn.", ""): each for name, each in whisper.items()}
        stored["conv2.weight"] = stored["conv2.weight"].transpose(1, 2).flatten(1)
        for block in range(BLOCKS):
            for part in ("weight", "bias"):
                thirds = [stored.get(f"layers.{block}.{each}_proj.{part}", torch.zeros(WIDTH)) for each in "qkv"]
                stored[f"layers.{block}.qkv_proj.{part}"] = torch.cat(thirds)
        stored |= self.head.state_dict(prefix="head.")
        self.load_state_dict({name: stored[name] for name in self.state_dict()})
