"""Loads the origin checkpoint: Ruijie Tao's ECAPA-TDNN, trained on VoxCeleb2."""

import hashlib
from pathlib import Path

import torch
from torch import Tensor

from multisec.errors import MultisecError
from multisec.training.speakers.network import ATTENTION_CHANNELS, POOLED_CHANNELS, RES2_SCALE, SpeakerNetwork

ORIGIN_NAME = "Ruijie Tao's ECAPA-TDNN (TaoRuijie/ECAPA-TDNN)"
ORIGIN_CHECKPOINT = Path("pretrained", "ecapa_tdnn_voxceleb2.pt")  # relative to the data directory
ORIGIN_SHA256 = "a435faa17622a6bf99db8ec6fb51aafe41eb5396d3d1b837eed7e74af8c5d64f"
MIN_MAGNITUDE = 1e-12  # smaller values become 0: denormal numbers slow a CPU several times over


def load_origin(network: SpeakerNetwork, path: Path) -> None:
    if not path.is_file():
        raise MultisecError(f"The origin checkpoint {path} is missing. Give --corpora; see datasets/README.md.")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != ORIGIN_SHA256:
        raise MultisecError(f"{path} has SHA-256 {digest}; expected {ORIGIN_SHA256}. Delete it and give --corpora.")
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    origin_state = {
        name.removeprefix("speaker_encoder."): values * (values.abs() >= MIN_MAGNITUDE)
        for name, values in checkpoint.items()
    }
    origin_state["fc6.weight"] = origin_state["fc6.weight"][:, :, None]
    state = network.state_dict() | _prune_attention(origin_state)
    for name, origin_name in _map_module_names().items():
        for field in network.get_submodule(name).state_dict():
            state[f"{name}.{field}"] = origin_state[f"{origin_name}.{field}"]
    network.load_state_dict(state)


def _map_module_names() -> dict[str, str]:
    """From each module of SpeakerNetwork to its name in the checkpoint."""
    names = {"aggregation": "layer4", "pooled_norm": "bn5", "projection": "fc6", "embedding_norm": "bn6"}
    tdnn_layers = {"stem": "{}1"}
    for index in range(3):
        block, origin_block = f"blocks.{index}", f"layer{index + 1}"
        names |= {f"{block}.squeeze": f"{origin_block}.se.se.1", f"{block}.excite": f"{origin_block}.se.se.3"}
        tdnn_layers[f"{block}.input_layer"] = origin_block + ".{}1"
        tdnn_layers[f"{block}.output_layer"] = origin_block + ".{}3"
        tdnn_layers |= {f"{block}.branches.{i}": f"{origin_block}.{{}}s.{i}" for i in range(RES2_SCALE - 1)}
    for layer, template in tdnn_layers.items():
        names |= {f"{layer}.conv": template.format("conv"), f"{layer}.norm": template.format("bn")}
    return names


def _prune_attention(origin_state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Keeps ATTENTION_CHANNELS of the 256 hidden channels. Weight decay left 149 of them constant."""
    kept = origin_state["attention.2.running_var"].topk(ATTENTION_CHANNELS).indices.sort().values
    input_weights = origin_state["attention.0.weight"][kept]
    norm_fields = ("weight", "bias", "running_mean", "running_var")
    return {
        "pooling.frame_projection.weight": input_weights[:, :POOLED_CHANNELS],
        "pooling.frame_projection.bias": origin_state["attention.0.bias"][kept],
        "pooling.context_projection.weight": input_weights[:, POOLED_CHANNELS:],
        "pooling.scorer.weight": origin_state["attention.4.weight"][:, kept],
    } | {f"pooling.norm.{field}": origin_state[f"attention.2.{field}"][kept] for field in norm_fields}
