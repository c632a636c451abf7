"""Reads labelled pictures: a manifest as datasets/README.md describes, or any YOLO-format data set."""

import io
import math
import zlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import webencodings
import yaml
from numpy.typing import NDArray

from multisec.errors import MultisecError
from multisec.sources.files import STILLS
from multisec.training.manifest import read_manifest

LABELS = ("handgun", "knife", "person")
HANDGUN, KNIFE, PERSON = range(len(LABELS))
SYNONYMS = {
    HANDGUN: ("handgun", "hand gun", "gun", "pistol", "revolver", "firearm", "weapon", "pistola", "arma"),
    KNIFE: ("knife", "knives", "cuchillo", "navaja"),
    PERSON: ("person", "people", "human", "persona"),
}
FOLDER_NAMES = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}
VAL_ONE_IN = 8  # of the pictures of a data set that has no validation split


@dataclass
class Picture:
    path: Path
    labels: list[list[float]]
    """YOLO rows: label, centre x, centre y, width and height, the last four from 0 to 1."""
    source: str
    has_people_boxed: bool
    group: str = ""
    """Its scene or video."""
    domain: str = ""
    footage: str = ""
    lookalikes: list[list[float]] = field(default_factory=list)
    """Where the detector sees a handgun that is not there: rows like those of `labels`, but led by the score."""

    def shows(self, label: int) -> bool:
        return any(row[0] == label for row in self.labels)


def label_named(name: str) -> int | None:
    """Which of our labels another data set's or model's class is, if any."""
    plain = name.strip().lower().replace("_", " ").replace("-", " ")
    return next((label for label, names in SYNONYMS.items() if {plain, plain.removesuffix("s")} & set(names)), None)


def read_pictures(data: Path, split: str) -> list[Picture]:
    folder = data / "handguns" if (data / "handguns").is_dir() else data
    if (folder / "manifest.csv").exists():
        return _by_manifest(folder, split)
    return _by_folders(folder.parent, folder, split) if folder.is_file() else _by_folders(folder, None, split)


def draw_odds(pictures: list[Picture]) -> NDArray[np.float64]:
    """How often to show each. Small sources and cameras count for more than their size, and CCTV for double."""
    scenes = [
        (each.source, each.group if each.group and each.domain == "cctv" else str(each.path)) for each in pictures
    ]
    frames = Counter(scenes)
    worths = [frames[scene] ** -0.6 for scene in scenes]
    totals: dict[tuple[str, str], float] = {}
    for each, worth in zip(pictures, worths, strict=True):
        totals[each.source, each.footage] = totals.get((each.source, each.footage), 0) + worth
    boosts = [(1 + (each.domain == "cctv")) * totals[each.source, each.footage] ** -0.35 for each in pictures]
    odds = np.array(worths) * boosts
    return np.asarray(odds / odds.sum())


def _by_manifest(folder: Path, split: str) -> list[Picture]:
    pictures = []
    for row in read_manifest(folder, split):
        file = folder / "labels" / split / f"{Path(row['file']).stem}.txt"
        if not file.is_file():
            raise MultisecError(f"{file} is missing. Make an empty one for a picture that shows nothing.")
        labels = _read_labels(file, dict(enumerate(range(len(LABELS)))))
        boxed = row.get("people") == "1" or any(label[0] == PERSON for label in labels)
        group, domain, footage = (row.get(column, "") for column in ("group", "domain", "footage"))
        pictures.append(Picture(folder / row["file"], labels, row["source"], boxed, group, domain, footage))
    return pictures


def _by_folders(folder: Path, description: Path | None, split: str) -> list[Picture]:
    """Takes `images/SPLIT/`, `SPLIT/images/`, or no splits at all; labels lie under `labels/` or by the picture."""
    images = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in STILLS and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not images:
        raise MultisecError(f"{folder} has no manifest.csv and no pictures. Lay it out as datasets/README.md says.")
    classes = _read_classes(folder, description)

    def split_of(image: Path) -> str:
        parts = {part.lower() for part in image.relative_to(folder).parts[:-1]}
        return next((split for split, names in FOLDER_NAMES.items() if parts.intersection(names)), "train")

    splits = {image: split_of(image) for image in images}
    if "val" not in splits.values():
        spare = sorted(
            (each for each in images if splits[each] == "train"), key=lambda p: zlib.crc32(bytes(p.name, "utf-8"))
        )
        splits |= dict.fromkeys(spare[: math.ceil((len(spare) - 1) / VAL_ONE_IN)], "val")
    files = {image: _label_file(image, folder) for image in images if splits[image] == split}
    if not files:
        raise MultisecError(f"{folder} has no pictures for the '{split}' split. Put some in images/{split}/.")
    if split == "train" and not any(files.values()):
        raise MultisecError(f"{folder} has no label files. Each images/…/NAME.jpg needs a labels/…/NAME.txt.")
    return [
        Picture(image, _read_labels(file, classes) if file else [], folder.name, PERSON in classes.values())
        for image, file in files.items()
    ]


def _label_file(image: Path, folder: Path) -> Path | None:
    """YOLO's own rule: a picture without a label file shows nothing."""
    parts = ["labels" if part.lower() == "images" else part for part in image.relative_to(folder).parts]
    return next(filter(Path.is_file, (each.with_suffix(".txt") for each in (folder.joinpath(*parts), image))), None)


def _read_classes(folder: Path, description: Path | None) -> dict[int, int | None]:
    """Our label for each class number. Other classes, such as phones, are taught as background."""
    listings = [*sorted(folder.glob("*.y*ml"), key=lambda path: path.stem != "data"), *folder.rglob("classes.txt")]
    if not (file := description or next(iter(listings), None)):
        raise MultisecError(f"{folder} does not name its classes. Add a data.yaml with a line like: names: [handgun]")
    names: Any
    try:
        text = _text(file)
        names = text.strip().splitlines() if file.suffix == ".txt" else yaml.safe_load(text)["names"]
        numbered = {int(n): str(name) for n, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    except yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError:
        raise MultisecError(f"{file} must list the classes in order, in a line like: names: [handgun]") from None
    classes = {number: label_named(name) for number, name in numbered.items()}
    if HANDGUN not in classes.values():
        raise MultisecError(f"{file} has no class called handgun, pistol or gun. Rename the one that is.")
    return classes


def _read_labels(file: Path, classes: dict[int, int | None]) -> list[list[float]]:
    labels = []
    for number, line in enumerate(io.StringIO(_text(file), newline=None), 1):
        if not line.strip():
            continue
        place = f"{file}, line {number}"
        try:
            kind, *numbers = map(float, line.split())
            if len(numbers) > 4:  # an outline, as segmentation tools write
                corners = np.reshape(numbers, (-1, 2))
                numbers = [*(corners.max(0) + corners.min(0)) / 2, *np.ptp(corners, axis=0)]
            _, _, width, height = numbers
        except ValueError:
            raise MultisecError(f"{place}: write five numbers, as in: 0 0.5 0.4 0.05 0.08") from None
        if kind not in classes:
            raise MultisecError(f"{place}: there is no class {kind:g}. They run from 0 to {len(classes) - 1}.")
        if not all(-0.05 <= each <= 1.05 for each in numbers):
            raise MultisecError(f"{place}: a box's centre and size go from 0 to 1, as shares of the picture.")
        if (label := classes[int(kind)]) is not None and min(width, height) > 0:
            labels.append([label, *map(float, numbers)])
    return labels


def _text(file: Path) -> str:
    return str(webencodings.decode(file.read_bytes(), "utf-8")[0])
