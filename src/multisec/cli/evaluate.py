"""`multisec eval`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from multisec.cli.options import ConfigFile, make_folder, train_extra
from multisec.errors import MultisecError

SAYINGS = "Keywords: how often each command is said by"
EACH_COMMAND = {"kokoro": 50, "piper": 20, "espeak": 20}


class Name(StrEnum):
    KEYWORDS = "keywords"
    HANDGUN = "handgun"
    SOUNDS = "sounds"
    SPEAKERS = "speakers"


class Split(StrEnum):
    TEST = "test"
    VAL = "val"
    TRAIN = "train"


class Sensitivity(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


def evaluate(
    name: Annotated[Name, Argument(description="The model to measure.")],
    data: Annotated[Path, Option(description="A folder laid out as datasets/README.md says, or in YOLO format.")],
    split: Annotated[Split, Option(description="The part of the data to use.")] = Split.TEST,
    out: Annotated[Path | None, Option(description="Where to leave the report.", show_default="runs/eval-NAME")] = None,
    sensitivity: Annotated[Sensitivity | None, Option(description="Handgun.", show_default="the config's")] = None,
    kokoro: Annotated[int, Option(ge=0, description=f"{SAYINGS} Kokoro, if it has --voices.")] = EACH_COMMAND["kokoro"],
    piper: Annotated[int, Option(ge=0, description=f"{SAYINGS} Piper.")] = EACH_COMMAND["piper"],
    espeak: Annotated[int, Option(ge=1, description=f"{SAYINGS} espeak-ng.")] = EACH_COMMAND["espeak"],
    voices: Annotated[Path | None, Option(description="Keywords: a folder of Kokoro's voice files.")] = None,
    model: Annotated[Path | None, Option(description="Speakers: an .onnx file.", show_default="shipped")] = None,
    config_file: ConfigFile = None,
) -> None:
    """Measure a model on labelled data, through the code that `scan` runs."""
    from multisec.cli.view import literal_console
    from multisec.config import Config
    from multisec.config_file import load_config
    from multisec.wiring import make_detectors

    if name is Name.SPEAKERS:
        speakers_report = train_extra("multisec.evaluation.speakers.report")
        output_directory = make_folder(out or Path("runs", f"eval-{name}"))
        speakers_report.evaluate(data, split.value, model, output_directory, literal_console())
        return
    if model:
        raise MultisecError(f"--model is for `eval speakers`. For `eval {name}`, set [models] in --config.")
    config = load_config(config_file) if config_file else Config()
    config = config.model_copy(update={"sensitivity": sensitivity.value} if sensitivity else {})
    make_detectors(config)  # a missing model is not the first picture's fault
    report = train_extra(f"multisec.evaluation.{name}.report")
    more = [{"kokoro": kokoro, "piper": piper, "espeak": espeak}, voices] if name is Name.KEYWORDS else []
    report.evaluate(
        data, split.value, config, make_folder(out or Path("runs", f"eval-{name}")), literal_console(), *more
    )
