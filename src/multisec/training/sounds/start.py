"""The weights that a training starts from."""

from pathlib import Path

import numpy as np
import tflite
import torch
from torch import Tensor, nn

from multisec.detectors.model import Model
from multisec.errors import MultisecError
from multisec.training.device import pick_device
from multisec.training.export import load_checkpoint
from multisec.training.job import Job
from multisec.training.sounds.model import LABELS, ROWS, SoundNet

YAMNET = "pretrained/yamnet_audio_classifier_with_metadata.tflite"


def starting_net(job: Job) -> SoundNet:
    net, start = SoundNet(), job.start or job.needed_data / YAMNET
    if start.suffix != ".tflite" and len(Model("sounds", start).labels) > len(LABELS):
        raise MultisecError(
            f"{start} has classes of its own. Put all the classes in one folder, and leave out --start."
        )
    (load_yamnet if start.suffix == ".tflite" else load_checkpoint)(net, start)
    net.to(pick_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return net.eval()


def load_yamnet(model: SoundNet, path: Path) -> None:
    """Fill the model from Google's quantised TFLite file."""
    if not path.is_file():
        raise MultisecError(f"{path} is missing. datasets/README.md says where to get it.")
    file = tflite.Model.GetRootAs(path.read_bytes())
    graph = file.Subgraphs(0)

    def dequantised(index: int, channel_axis: int = 0) -> Tensor:
        tensor = graph.Tensors(index)
        stored = file.Buffers(tensor.Buffer()).DataAsNumpy()
        whole = stored.view(np.int8 if tensor.Type() == tflite.TensorType.INT8 else np.int32)
        values = np.moveaxis(whole.reshape(tensor.ShapeAsNumpy()), channel_axis, -1)
        return torch.tensor(np.moveaxis(values * tensor.Quantization().ScaleAsNumpy(), -1, 0), dtype=torch.float32)

    layers = iter(layer for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Linear))
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        kind = tflite.opcode2name(file.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        weighted = kind in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
        if not weighted or graph.Tensors(operator.Inputs(1)).Type() != tflite.TensorType.INT8:
            continue
        weight, bias = dequantised(operator.Inputs(1), 3 * kind.startswith("DEPTH")), dequantised(operator.Inputs(2))
        if kind == "FULLY_CONNECTED":
            weight, bias = weight[ROWS], bias[ROWS]
        else:
            weight = weight if kind.startswith("DEPTH") else weight.permute(0, 3, 1, 2)
        next(layers).load_state_dict({"weight": weight, "bias": bias})
