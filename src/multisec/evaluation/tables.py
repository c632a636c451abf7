"""Prints the figures of yes-or-no tests."""

from collections.abc import Sequence
from typing import Any

from rich.table import Table

from multisec.outputs.terminal import plain

COLUMNS = ("found", "missed", "flagged", "passed", "accuracy", "precision", "recall", "f1")


def figures_table(
    title: str, first: str, rows: dict[str, dict[str, Any]], caption: str = "", bold: str = "", more: Sequence[str] = ()
) -> Table:
    columns = [*COLUMNS, *more]
    table = Table(first, *columns, title=plain(title), caption=f"{caption}\n", box=None, padding=(0, 1, 0, 0))
    for name, figures in rows.items():
        table.add_row(plain(name), *(cell(figures[key]) for key in columns), style="bold" if name == bold else "")
    return table


def cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
