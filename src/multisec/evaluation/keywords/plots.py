"""The pictures of a report."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure


def plot_sweep(sweeps: dict[str, dict[str, list[dict[str, Any]]]], path: Path) -> None:
    figure = Figure((6 * len(sweeps), 4.5), layout="constrained")
    for axes, (name, words) in zip(figure.subplots(1, len(sweeps), squeeze=False)[0], sweeps.items(), strict=True):
        for word, points in words.items():
            usual = [each["threshold"] == 0.5 for each in points]
            hourly, missed = ([each[key] for each in points] for key in ("false_per_hour", "missed_share"))
            axes.plot(hourly, 100 * np.array(missed), "o-", markevery=usual, label=word, clip_on=False)
        axes.set_xscale("symlog", linthresh=1)
        axes.set(title=f"{name} (dots: the usual threshold)", xlabel="false accepts an hour", ylabel="% missed")
        axes.set(xlim=0, ylim=0)
        axes.grid(alpha=0.3)
        if words:
            axes.legend()
    figure.savefig(path)
