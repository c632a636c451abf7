"""Stores a transformer with 8-bit weights, and reads it back, so that no second copy has to be shipped."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import torch
from onnx.numpy_helper import to_array
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from multisec.training.export import trace


def quantised(net: nn.Module, example: Tensor, free_axes: dict[int, Any]) -> onnx.ModelProto:
    graph = trace(net, example, free_axes)
    del graph.graph.value_info[:]
    logging.getLogger().setLevel(logging.ERROR)
    buffers = dict(net.named_buffers())  # such as the mel filters, whose input spans too wide a range
    exact = [node.name for node in graph.graph.node if buffers.keys() & set(node.input)]
    with TemporaryDirectory() as folder:
        # Weights of 7 bits, because with 8 a CPU without VNNI overflows as it adds.
        path = Path(folder, "small.onnx")
        quantize_dynamic(
            graph, path, op_types_to_quantize=["MatMul"], nodes_to_exclude=exact, per_channel=True, reduce_range=True
        )
        return onnx.load(path)


def weights_of(net: nn.Module, graph: onnx.GraphProto) -> dict[str, Tensor]:
    """Under the names that they have in the net, whose linear layers must be defined in the order that they run."""
    stored = {each.name: torch.from_numpy(to_array(each).copy()) for each in graph.initializer}
    names = [node.input[1].removesuffix("_quantized") for node in graph.node if node.op_type == "MatMulInteger"]
    layers = [name for name, layer in net.named_modules() if isinstance(layer, nn.Linear)]
    for layer, name in zip(layers, names, strict=True):
        stored[f"{layer}.weight"] = (stored[f"{name}_quantized"] * stored[f"{name}_scale"]).T
    return stored
