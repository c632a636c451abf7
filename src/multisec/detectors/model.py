"""Loads and runs an ONNX model that `multisec train` exported."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from multisec.errors import MultisecError

METADATA_KEY = "multisec"
MIN_SCORE = 0.1  # detectors report nothing weaker
GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider")  # in onnxruntime's builds for NVIDIA and AMD


def shipped(file: str) -> Path:
    return Path(str(files("multisec.weights"))) / file


class Model:
    """One session, which any number of detectors and threads may share."""

    def __init__(self, name: str, path: Path) -> None:
        fix = f"Reinstall multisec, or correct `{name.partition('_')[0]}` under [models] in the config."
        if not path.is_file():
            raise MultisecError(f"The {name} model is missing: {path}. {fix}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # sources run in parallel already, and a pool of threads spins when idle
        options.log_severity_level = 4
        # A sound's window is too little work to be worth the trip to a GPU.
        gpus = [each for each in onnxruntime.get_available_providers() if each in GPUS and name.startswith("handgun")]
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=[*gpus, "CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no common base
            raise MultisecError(f"The {name} model is damaged: {path}. {fix}") from error
        self.about: dict[str, Any] = json.loads(
            self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "{}")
        )
        if self.about.get("name") != name:
            raise MultisecError(f"{path} was not made by `multisec train {name}`. {fix}")
        self.path, self.provider = path, self._session.get_providers()[0].removesuffix("ExecutionProvider")
        self.labels: list[str] = self.about["labels"]
        self._thresholds = np.array(self.about["thresholds"], np.float32)

    def raw(self, values: NDArray[Any], **more: NDArray[Any]) -> list[NDArray[np.float32]]:
        """The outputs for one example, the first being scores (places x labels)."""
        inputs = {name: each[None] for name, each in {"input": values, **more}.items()}
        return [output[0] for output in self._session.run(None, inputs)]

    def run(self, values: NDArray[Any]) -> list[NDArray[np.float32]]:
        """The same, with each label's threshold moved to 0.5."""
        raw, *rest = self.raw(values)
        return [self.calibrated(raw), *rest]

    def calibrated(self, raw: NDArray[np.float32]) -> NDArray[np.float32]:
        above = raw * (1 - self._thresholds)
        return np.asarray(above / (above + (1 - raw) * self._thresholds), np.float32)


@cache
def load_model(name: str, path: Path | None = None) -> Model:
    return Model(name, path or shipped(f"{name}.onnx"))


def verifier_of(first_stage: Model) -> Model:
    """The one that was trained with it and lies beside it. A first stage that names none gets the shipped one."""
    file = first_stage.about.get("verifier")
    return load_model(f"{first_stage.about['name']}_verifier", first_stage.path.with_name(file) if file else None)
