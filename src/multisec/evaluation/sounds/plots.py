"""The pictures of a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from multisec.evaluation.sounds.figures import Scores
from multisec.evaluation.sounds.noise import SNRS_DB


def plot_roc(labels: Sequence[str], truth: Sequence[str], scores: Sequence[Scores], path: Path) -> None:
    figure = Figure((7, 5), layout="constrained")
    axes = figure.subplots()
    for label in (label for label in labels if label in truth and len(set(truth)) > 1):
        flagged, found, _ = roc_curve([each == label for each in truth], [each.get(label, 0) for each in scores])
        axes.plot(100 * flagged, 100 * found, "--" if len(axes.lines) > 9 else "-", label=label)
    axes.set_xscale("symlog", linthresh=1)
    axes.set(xlabel="% of other clips flagged", ylabel="% found", xlim=(0, 100))
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(ncols=2)
    figure.savefig(path)


def plot_snr(recalls: Mapping[str, Mapping[str, list[float]]], path: Path) -> None:
    noises = list(next(iter(recalls.values())))
    figure = Figure((5.5 * len(noises), 4.5), layout="constrained")
    for axes, noise in zip(figure.subplots(1, len(noises), squeeze=False)[0], noises, strict=True):
        for label, by_noise in recalls.items():
            axes.plot(SNRS_DB, by_noise[noise], "o-", label=label, clip_on=False)
        axes.set(title=f"{noise} noise", xlabel="signal-to-noise ratio, dB", ylabel="recall", ylim=(0, 1))
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path)


def plot_learning(points: Sequence[Mapping[str, float]], path: Path) -> None:
    figure = Figure((6, 4.5), layout="constrained")
    axes = figure.subplots()
    for split in ("train", "val"):
        known = [each for each in points if split in each]
        axes.plot([each["examples"] for each in known], [each[split] for each in known], "o-", label=split)
    axes.set(xlabel="examples learned from", ylabel="mean average precision, on varied windows")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
