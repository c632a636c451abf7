"""The pictures of a report."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from multisec.detectors.handgun.boxes import centre, length
from multisec.detectors.handgun.verifier import patch
from multisec.evaluation.handgun.stills import Still, count
from multisec.evaluation.handgun.videos import Video
from multisec.events import Box, Frame, Image
from multisec.outputs.annotate import GREEN, RED, mark
from multisec.sources.files import FileSource, read_image

WORST = 18  # of each kind of error
COLUMNS, TILE_PX = 6, 300


def plot_sweep(groups: dict[str, list[Still]], threshold: float, path: Path) -> None:
    figure = Figure((14, 4.5), layout="constrained")
    steps = np.linspace(0.1, 0.99, 90)
    titles = {"f1": "F1", "recall": "Handguns found", "flagged_share": "Gun-free pictures flagged"}
    sweeps = {name: [count(stills, step).figures() for step in steps] for name, stills in groups.items()}
    for axes, (key, title) in zip(figure.subplots(1, len(titles)), titles.items(), strict=True):
        for name, sweep in sweeps.items():
            axes.plot(steps, np.array([each[key] for each in sweep], float), label=_literal(name))
        axes.axvline(threshold, color="grey", linestyle=":")
        axes.set(title=title, xlabel="threshold", ylim=(0, None if key == "flagged_share" else 1.02))
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path)


def plot_confusion(groups: dict[str, list[Still]], threshold: float, path: Path) -> None:
    figure = Figure((3.6 * len(groups), 3.6), layout="constrained")
    for axes, (name, stills) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups.items(), strict=True):
        counts = count(stills, threshold)
        table = np.array([[counts.found, counts.missed], [counts.flagged, counts.passed]])
        axes.imshow(table / table.sum(1, keepdims=True).clip(1), "Blues", vmin=0, vmax=1.8)
        for (row, column), number in np.ndenumerate(table):
            axes.text(column, row, str(number), ha="center", va="center", size=16)
        axes.set_xticks([0, 1], ["flagged", "not flagged"])
        axes.set_yticks([0, 1], ["handgun", "none"])
        axes.set_title(_literal(name))
    figure.savefig(path)


def plot_errors(stills: list[Still], videos: list[Video], threshold: float, path: Path) -> None:
    """False alarms, then the surest false detections, then the worst misses. True boxes are green, found ones red."""
    tiles = list(_errors(stills, videos, threshold))
    rows = max(1, -(-len(tiles) // COLUMNS))
    figure = Figure((2.6 * COLUMNS, 3 * rows), layout="constrained")
    figure.suptitle("The worst errors. Green: labelled. Red: detected." if tiles else "No errors.")
    for number, (title, tile) in enumerate(tiles, 1):
        axes = figure.add_subplot(rows, COLUMNS, number)
        axes.imshow(cv2.cvtColor(tile, cv2.COLOR_BGR2RGB))
        axes.set_title(_literal(title), size=9)
        axes.set_axis_off()
    figure.savefig(path)


def _errors(stills: list[Still], videos: list[Video], threshold: float) -> Iterator[tuple[str, Image]]:
    false_alarms = [(each, alarm) for each in videos for alarm in each.false_alarms]
    for video, alarm in false_alarms[:WORST]:
        frames = (each for each in FileSource("", video.path, fps=1000, sound=False).read() if isinstance(each, Frame))
        image = next(each.image for each in frames if each.t >= alarm.t)
        yield f"false alarm at {alarm.t:.1f} s\n{video.path.name[-34:]}", _tile(image, [], alarm.box)
    flagged = sorted((each for each in stills if not each.armed and each.score >= threshold), key=lambda s: -s.score)
    missed = sorted((each for each in stills if each.armed and each.score < threshold), key=lambda each: each.score)
    for still in flagged[:WORST] + missed[:WORST]:
        title = f"{'missed' if still.armed else 'flagged'}, score {still.score:.2f}\n{still.picture.path.name[-34:]}"
        found = still.best.box if still.best else None
        yield title, _tile(read_image(still.picture.path), still.boxes["handgun"], found)


def _tile(image: Image, true: list[Box], found: Box | None) -> Image:
    image, marks = image.copy(), [*((box, GREEN) for box in true), *([(found, RED)] if found else [])]
    for box, colour in marks:
        mark(image, box, "", colour)
    return patch(image, centre(marks[0][0]), min(max(image.shape), max(160, 5 * length(marks[0][0]))), TILE_PX)


def _literal(text: str) -> str:
    """Between dollar signs, matplotlib would read a formula."""
    return text.replace("$", r"\$")
