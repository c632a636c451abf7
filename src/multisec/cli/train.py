"""`multisec train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from multisec.cli.options import make_folder, train_extra
from multisec.errors import MultisecError

UTTERANCES = "How many utterances to make with"


class Name(StrEnum):
    KEYWORDS = "keywords"
    HANDGUN = "handgun"
    SOUNDS = "sounds"
    SPEAKERS = "speakers"


class Language(StrEnum):
    ES = "es"
    EN = "en"


class StockModel(StrEnum):
    N = "yolov5n"
    S = "yolov5s"
    M = "yolov5m"


STEPS_AND_BATCH = {
    Name.KEYWORDS: (8000, 6),
    Name.HANDGUN: (11000, 16),
    Name.SOUNDS: (4800, 48),
    Name.SPEAKERS: (320, 24),
}
ADAPTING_STEPS = 600  # for keywords without --data
USUAL_UTTERANCES = {"espeak": 1500, "piper": 2200, "kokoro": 950}
ADAPTING_UTTERANCES = {"espeak": 200, "piper": 400, "kokoro": 200}


def _keywords(text: str, **limits: Any) -> Any:
    return Option(description=text, rich_help_panel="Keywords", **limits)


def _stock_model(given: str) -> StockModel:
    try:
        return StockModel("yolov5" + given.lower().removeprefix("yolov5").removesuffix(".yaml"))
    except ValueError:
        raise BadParameter(f"give one of {', '.join(StockModel)}.") from None


def train(
    name: Annotated[Name, Argument(description="The model to train.")],
    data: Annotated[
        Path | None, Option(description="A folder laid out as datasets/README.md says. Handgun: or YOLO format.")
    ] = None,
    out: Annotated[
        Path | None, Option(description="Where to work and leave the model.", show_default="runs/NAME")
    ] = None,
    steps: Annotated[int | None, Option(ge=0, description="Training steps.", show_default="a full training")] = None,
    batch: Annotated[int | None, Option(ge=2, description="Examples a step.", show_default="by model")] = None,
    start: Annotated[
        str | None,
        Option(
            description="Start from `shipped` weights, the model's public `origin`, or an .onnx file.",
            show_default="shipped",
        ),
    ] = None,
    wake: Annotated[list[str] | None, _keywords('Your own word for "secunet". Repeat it for other forms.')] = None,
    duress: Annotated[list[str] | None, _keywords('For "tranquilízate". It is said twice, too.')] = None,
    arm: Annotated[list[str] | None, _keywords('For "encender".')] = None,
    disarm: Annotated[list[str] | None, _keywords('For "apagar".')] = None,
    language: Annotated[Language, _keywords("How those are pronounced.")] = Language.ES,
    recordings: Annotated[Path | None, _keywords("A folder of your own recordings, to adapt to.")] = None,
    kokoro: Annotated[int | None, _keywords(f"{UTTERANCES} Kokoro, if it has --voices.", ge=0)] = None,
    piper: Annotated[int | None, _keywords(f"{UTTERANCES} Piper.", ge=0)] = None,
    espeak: Annotated[int | None, _keywords(f"{UTTERANCES} espeak-ng.", ge=0)] = None,
    voices: Annotated[Path | None, _keywords("A folder of Kokoro's voice files.")] = None,
    label_people: Annotated[bool, Option(description="Handgun: have a model add person boxes to the data.")] = True,
    verifier_steps: Annotated[
        int | None, Option(ge=0, description="Steps for the second stage.", show_default="by --steps")
    ] = None,
    model: Annotated[
        StockModel | None,
        Option(parser=_stock_model, metavar="yolov5n|s|m", description="Handgun: train a stock YOLOv5."),
    ] = None,
    corpora: Annotated[
        Path | None, Option(description="Speakers: a directory of git clones from which to build DATA/speakers.")
    ] = None,
) -> None:
    """Train a model and export it. Run the same command again to resume."""
    from multisec.detectors.model import shipped
    from multisec.events import Word
    from multisec.training.job import Job

    if model and (name is not Name.HANDGUN or start == "shipped"):
        raise MultisecError("--model is for `train handgun`, and has no shipped weights to start from.")
    phrases = {word: ways for word, ways in zip(Word, (wake, arm, disarm, duress), strict=True) if ways}
    if (phrases or recordings) and name is not Name.KEYWORDS:
        raise MultisecError("--wake, --duress, --arm, --disarm and --recordings are for `train keywords`.")
    if name is Name.KEYWORDS and not (data or phrases or recordings):
        raise MultisecError("Give your own words (--wake, --duress), --recordings of your voice, or --data.")
    if corpora and name is not Name.SPEAKERS:
        raise MultisecError(f"--corpora is for `train speakers`; got `train {name}`.")
    counts = {"espeak": espeak, "piper": piper, "kokoro": kokoro}
    usual_counts = USUAL_UTTERANCES if data else ADAPTING_UTTERANCES
    start = start or ("origin" if model else "shipped")
    usual_steps, usual_batch = STEPS_AND_BATCH[name]
    usual_steps = usual_steps if data else ADAPTING_STEPS
    job = Job(
        name=name.value,
        data=data and data.resolve(),
        out=make_folder(out or Path("runs", name)),
        steps=usual_steps if steps is None else steps,
        steps_are_usual=steps is None,
        batch=batch or usual_batch,
        start={"shipped": shipped(f"{name}.onnx"), "origin": None}.get(start, Path(start)),
        utterances=usual_counts | {engine: count for engine, count in counts.items() if count is not None},
        phrases=phrases,
        language=language.value,
        recordings=recordings,
        kokoro_voices=voices,
        label_people=label_people,
        verifier_steps=verifier_steps,
        stock=model,
    )
    if corpora:
        train_extra("multisec.training.speakers.preparation").prepare_data(corpora, job.needed_data)
    train_extra(f"multisec.training.{name}.train").train(job)
    print((job.out / f"{name}.md").read_text("utf-8"))
    if name is Name.SPEAKERS:
        print(f"To measure it, run: multisec eval speakers --data {data} --model {job.out / 'speakers.onnx'}")
        return
    print(f"To use it, add this to the config:\n\n[models]\n{name} = '{(job.out / f'{name}.onnx').resolve()}'")
