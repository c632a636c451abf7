"""`multisec export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from multisec.cli.options import make_folder, train_extra
from multisec.errors import MultisecError


def export(
    model: Annotated[
        Path, Argument(description="Your own ultralytics .pt file. Loading it runs its code, so trust it.")
    ],
    out: Annotated[Path | None, Option(description="The file to write.", show_default="MODEL.multisec.onnx")] = None,
) -> None:
    """Turn your own ultralytics handgun model into one that the config can name."""
    out = out or model.with_suffix(".multisec.onnx")
    if out.exists():
        raise MultisecError(f"{out} exists already. Remove it, or give another file as --out.")
    make_folder(out.parent)
    labels = train_extra("multisec.training.handgun.finder").export_stock(model, out).labels
    print(f"It finds: {', '.join(labels)}.")
    if "person" not in labels:
        print("It has no class for people, so the shipped model will find those, which takes more CPU.")
    print(f"To use it, add this to the config:\n\n[models]\nhandgun = '{out.resolve()}'")
