"""Exports the network with 8-bit weights, and loads such a file to continue training."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from multisec.detectors.model import Model
from multisec.errors import MultisecError
from multisec.training.export import STATE, export, save
from multisec.training.job import Job
from multisec.training.speakers.network import EMBEDDING_SIZE, SpeakerNetwork
from multisec.training.speakers.segmentation import COMMAND_LENGTH

LABEL = "same_speaker"
QUANTIZED_SUFFIX, SCALE_SUFFIX = ".int8", ".scale"


def export_network(job: Job, network: SpeakerNetwork) -> Model:
    """Writes `speakers.onnx` with a placeholder threshold."""
    metadata = {"labels": [LABEL], "embedding_size": EMBEDDING_SIZE}
    path = export(job, network, torch.randn(1, COMMAND_LENGTH), {1: torch.export.Dim.DYNAMIC}, metadata).path
    return save(path, _quantize_weights(onnx.load(path)), job.name, metadata)


def load_network(network: SpeakerNetwork, path: Path) -> None:
    remedy = "Give --start `shipped`, `origin` or an .onnx file that `train speakers` wrote."
    if not path.is_file():
        raise MultisecError(f"There is no file {path}. {remedy}")
    try:
        initializers = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
        state = {tensor.name: torch.tensor(to_array(tensor)) for tensor in initializers if tensor.doc_string == STATE}
        for name in [key.removesuffix(SCALE_SUFFIX) for key in state if key.endswith(SCALE_SUFFIX)]:
            state[name] = state.pop(name + QUANTIZED_SUFFIX) * state.pop(name + SCALE_SUFFIX)
        network.load_state_dict(state)
    except Exception as error:  # protobuf's, onnx's and torch's errors have no common base
        raise MultisecError(f"{path} is not a checkpoint of the speakers model. {remedy}") from error


def _quantize_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Stores convolution weights as int8 with one scale an output channel.

    onnxruntime folds the Cast and Mul nodes on load, so inference is float32 and needs no activation calibration.
    """
    graph = model.graph
    for tensor in [tensor for tensor in graph.initializer if tensor.doc_string == STATE and len(tensor.dims) == 3]:
        name, weights = tensor.name, to_array(tensor)
        scales = np.maximum(np.abs(weights).max(axis=(1, 2), keepdims=True) / 127, 1e-12).astype(np.float32)
        graph.initializer.remove(tensor)
        for suffix, values in ((QUANTIZED_SUFFIX, np.round(weights / scales).astype(np.int8)), (SCALE_SUFFIX, scales)):
            graph.initializer.append(from_array(values, name + suffix))
            graph.initializer[-1].doc_string = STATE
        graph.node.insert(0, make_node("Mul", [f"{name}.float", name + SCALE_SUFFIX], [name]))
        graph.node.insert(0, make_node("Cast", [name + QUANTIZED_SUFFIX], [f"{name}.float"], to=onnx.TensorProto.FLOAT))
    return model
