"""What one `multisec train` was asked to do."""

from dataclasses import dataclass, field
from pathlib import Path

from multisec.errors import MultisecError
from multisec.events import Word


@dataclass(frozen=True)
class Job:
    name: str
    data: Path | None
    """The folder that holds `handguns`, `sounds`, `speech` and `pretrained`."""
    out: Path
    """Gets the model and its card, and keeps what a stopped run resumes from."""
    steps: int
    batch: int
    start: Path | None
    """An exported `.onnx` file to go on from. Without one, training starts from the model's public origin."""
    steps_are_usual: bool = False
    """The user left `steps` open, so that a small data set may take fewer."""
    utterances: dict[str, int] = field(default_factory=dict)
    """Keywords only: how many to make with each synthesiser."""
    kokoro_voices: Path | None = None
    phrases: dict[Word, list[str]] = field(default_factory=dict)
    """Keywords only: the owner's own words, as typed, in `language`."""
    language: str = "es"
    recordings: Path | None = None
    """Keywords only: a folder with the owner's voice."""
    verifier_steps: int | None = None
    stock: str | None = None
    """Handgun only: a stock YOLOv5 to train instead, such as `yolov5n`."""
    label_people: bool = True
    """Handgun only: add model-labelled person boxes to the data."""

    @property
    def needed_data(self) -> Path:
        if not self.data:
            raise MultisecError("Give --data, a folder laid out as datasets/README.md says.")
        return self.data
