"""Reads a data set's `manifest.csv`."""

import csv
from pathlib import Path

from multisec.errors import MultisecError


def read_manifest(
    folder: Path, split: str, *columns: str, usual_split: str = "", all_test: str | None = None
) -> list[dict[str, str]]:
    """The rows of one split. The manifest must have `file`, `split`, `source` and the given columns.

    With a `usual_split`, it need name no splits or sources, and the split may be empty. Every row of the source
    `all_test` is in the test split.
    """
    path = folder / "manifest.csv"
    rows = read_table(path, "file", *(() if usual_split else ("split", "source")), *columns)
    rows = [row | {"split": "test"} if row.get("source", "") == all_test else row for row in rows]
    rows = [row for row in rows if row.get("split", usual_split) == split]
    if not rows and not usual_split:
        raise MultisecError(f"{path} has no row whose split is '{split}'.")
    return rows


def read_table(path: Path, *columns: str) -> list[dict[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = [line for line in file if line.strip(",; \t\r\n")] or [""]
    except FileNotFoundError:
        raise MultisecError(f"{path} is missing. Give --data a folder laid out as datasets/README.md says.") from None
    except UnicodeDecodeError:
        raise MultisecError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    table = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True)
    names = [name.strip().lower() for name in next(table)]
    if missing := set(columns).difference(names):
        raise MultisecError(f"The first line of {path} must name the column(s) {', '.join(sorted(missing))}.")
    return [dict.fromkeys(names, "") | dict(zip(names, map(str.strip, cells), strict=False)) for cells in table]
