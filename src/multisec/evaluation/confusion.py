"""Draws what was taken for what."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def plot_confusion(
    tables: Mapping[str, Counter[tuple[str, str]]], labels: Sequence[str], rows: str, path: Path
) -> None:
    side = max(5, 0.55 * len(labels))
    figure = Figure((1.1 * side * len(tables), side), layout="constrained")
    for axes, (name, table) in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True):
        grid = np.array([[table[said, heard] for heard in labels] for said in labels])
        axes.imshow(grid / grid.sum(1, keepdims=True).clip(1), "Blues", vmin=0, vmax=1.8)
        for (row, column), number in np.ndenumerate(grid):
            axes.text(column, row, str(number), ha="center", va="center", size=12, alpha=1 if number else 0.25)
        axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right", parse_math=False)
        axes.set_yticks(range(len(labels)), labels, parse_math=False)
        axes.set(title=name, xlabel="heard", ylabel=rows)
    figure.savefig(path)
