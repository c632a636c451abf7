"""Writes what a training run leaves: the ONNX model, which is also its own checkpoint, and a card."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx.numpy_helper import from_array, to_array
from torch import Tensor, nn

from multisec.detectors.model import METADATA_KEY, Model
from multisec.errors import MultisecError
from multisec.training.job import Job

STATE = "state"  # the doc string that marks a stored tensor as an entry of the model's `state_dict`


def load_checkpoint(model: nn.Module, path: Path) -> None:
    """The reverse of `export`."""
    fix = "Give --start `shipped`, `origin` or an .onnx file that `train` wrote for this model."
    if not path.is_file():
        raise MultisecError(f"There is no file {path}. {fix}")
    try:
        stored = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
        state = {each.name.removesuffix(".half"): to_array(each) for each in stored if each.doc_string == STATE}
        model.load_state_dict({name: torch.tensor(values) for name, values in state.items()})
    except Exception as error:  # protobuf's, onnx's and torch's errors have no common base
        raise MultisecError(f"{path} is not a checkpoint of this model. {fix}") from error


def export(
    job: Job, model: nn.Module, example: Tensor, free_axes: dict[int, Any], about: dict[str, Any], **more: Tensor
) -> Model:
    """Write NAME.onnx, and load it as the run time does.

    It holds the whole `state_dict` by name. onnxruntime folds the batch norms, and drops what only training uses, as it
    loads. `more` has an example of each further input.
    """
    program, state = _program(model, example, free_axes, **more), model.state_dict()
    # The optimiser would fold, merge and rename the weights. It cannot while they are inputs, of unknown value.
    draft = program.model.graph
    for name in [name for name in state if name in draft.initializers]:
        weights = draft.initializers.pop(name)
        weights.const_value = None
        draft.inputs.append(weights)
    graph = _optimised(program)
    del graph.graph.input[1 + len(more) :]
    for name, values in state.items():
        graph.graph.initializer.append(from_array(values.numpy(), name))
        graph.graph.initializer[-1].doc_string = STATE
    return save(job.out / f"{job.name}.onnx", halved(graph), job.name, about)


def trace(model: nn.Module, example: Tensor, free_axes: dict[int, Any]) -> onnx.ModelProto:
    """The graph with its weights folded, which `load_checkpoint` cannot read."""
    return _optimised(_program(model, example, free_axes))


def _program(model: nn.Module, example: Tensor, free_axes: dict[int, Any], **more: Tensor) -> torch.onnx.ONNXProgram:
    model = model.cpu().eval().to(memory_format=torch.contiguous_format)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model,
            (example, *more.values()),
            input_names=["input", *more],
            dynamic_shapes=[free_axes, *({} for _ in more)],
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program


def _optimised(program: torch.onnx.ONNXProgram) -> onnx.ModelProto:
    with warnings.catch_warnings(action="ignore"):
        program.optimize()
    graph = program.model_proto
    for part in (graph.graph, *graph.graph.node, *graph.graph.input, *graph.graph.output, *graph.graph.value_info):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that trained it
    return graph


def halved(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Stores the weights of 2-D convolutions in half precision; onnxruntime widens them once, as it loads.

    This also rounds away denormal numbers, which slow a CPU several times over. Vectors stay as they are: half
    precision would round a batch norm's smallest variances to nothing.
    """
    for stored in graph.graph.initializer:
        if len(stored.dims) == 4 and stored.data_type == onnx.TensorProto.FLOAT:
            name = stored.name
            half = from_array(to_array(stored).astype(np.float16), f"{name}.half")
            half.doc_string = stored.doc_string
            stored.CopyFrom(half)
            graph.graph.node.insert(0, onnx.helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT))
    return graph


def save(path: Path, graph: onnx.ModelProto, name: str, about: dict[str, Any]) -> Model:
    """Thresholds that `about` does not give are 0.5."""
    about = {"name": name, "thresholds": [0.5] * len(about["labels"])} | about
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(about)})
    onnx.save(graph, path)
    return Model(name, path)


def amend(model: Model, about: dict[str, Any]) -> Model:
    return save(model.path, onnx.load(model.path), model.about["name"], model.about | about)


def set_thresholds(model: Model, thresholds: dict[str, float]) -> Model:
    """Store the raw scores that the run time is to report as 0.5."""
    return amend(model, {"thresholds": [round(thresholds.get(label, 0.5), 4) for label in model.labels]})


def write_card(
    job: Job, origin: str, sources: set[str], figures: list[str], heading: str = "On the validation split"
) -> None:
    lines = [
        f"# {job.name}.onnx",
        "",
        f"{job.steps} steps of {job.batch} examples, starting from {job.start.name if job.start else origin}.",
        "",
        f"Training sources: {', '.join(sorted(sources))}.",
        "",
        f"{heading}:",
        "",
        *(f"- {line}" for line in figures),
    ]
    (job.out / f"{job.name}.md").write_text("\n".join(lines) + "\n", "utf-8")
