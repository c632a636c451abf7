"""Writes and reads the two stages' ONNX files. The spotter's also holds the words."""

from pathlib import Path
from typing import Any

import onnx
import torch

from multisec.detectors.keywords import spotter
from multisec.detectors.keywords.search import FRAME_SAMPLES, SOUNDS
from multisec.detectors.model import Model
from multisec.events import Word
from multisec.training import eight_bit
from multisec.training.export import export, save
from multisec.training.frontend import FRAME, HOP
from multisec.training.job import Job
from multisec.training.keywords.spotter import STATE_SIZES, SpotterNet
from multisec.training.keywords.verifier import VerifierNet

VERIFIER = "keywords_verifier"
VERIFIER_FILE = f"{VERIFIER}.onnx"


def write_spotter(job: Job, net: SpotterNet, words: dict[str, Any]) -> Model:
    takes, remembers = spotter.HOP + FRAME - HOP, sum(STATE_SIZES)
    about = {"labels": list(Word), "takes": takes, "state": remembers, "verifier": VERIFIER_FILE} | words
    return export(job, net, torch.zeros(1, takes), {}, about, state=torch.zeros(1, remembers))


def write_verifier(job: Job, net: VerifierNet) -> Model:
    length = {1: FRAME_SAMPLES * torch.export.Dim("frames", min=8, max=500)}
    graph = eight_bit.quantised(net, torch.zeros(1, 80 * FRAME_SAMPLES), length)
    return save(job.out / VERIFIER_FILE, graph, VERIFIER, {"labels": list(SOUNDS)})


def read_verifier(net: VerifierNet, path: Path) -> None:
    stored = eight_bit.weights_of(net, onnx.load(path).graph)
    net.load_state_dict({name: stored[name] for name in net.state_dict()})
