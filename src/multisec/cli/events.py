"""`multisec events`."""

import json
import re
import sys
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Option

from multisec.cli.options import DataDir, Json, find_data_dir
from multisec.errors import MultisecError

if TYPE_CHECKING:
    from multisec.storage.event_log import LogEntry

WHEN = "a date (2027-01-31), a local time (2027-01-31 18:30), or a time ago (30m, 12h, 7d)"
SHOWN = 50


class Kind(StrEnum):
    ALARM = "alarm"
    NOTICE = "notice"
    STATE = "state"
    COMMAND = "command"
    DETECTION = "detection"
    HEALTH = "health"
    SIREN = "siren"


def events(
    data_dir: DataDir = None,
    since: Annotated[str | None, Option(description=f"From {WHEN}.")] = None,
    until: Annotated[str | None, Option(description="Up to such a time. A date includes that whole day.")] = None,
    kind: Annotated[list[Kind] | None, Option(description="Only this kind. May be repeated.")] = None,
    label: Annotated[list[str] | None, Option(description="Only this label, such as handgun. May be repeated.")] = None,
    source: Annotated[list[str] | None, Option(description="Only this camera or microphone. May be repeated.")] = None,
    last: Annotated[int | None, Option(ge=1, description=f"Only the newest so many. The table shows {SHOWN}.")] = None,
    csv_file: Annotated[
        Path | None, Option("--csv", description="Export to this new file, or to standard output for -.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or export the owner's log. It includes covert alarms."""
    from multisec.storage.event_log import LogQuery, search_log

    limit = last or (None if csv_file or as_json else SHOWN)
    filters = {"kind": [each.value for each in kind or ()], "label": label or [], "source": source or []}
    query = LogQuery(
        since=_moment(since), until=_moment(until, end_of_day=True), last_count=limit, allowed_values=filters
    )
    entries = search_log(find_data_dir(data_dir), query)
    if csv_file == Path("-"):
        _write_csv(entries, sys.stdout)
    elif csv_file:
        try:
            with csv_file.open("x", encoding="utf-8-sig") as file:  # Excel needs the mark to read ñ
                print(f"Wrote {_write_csv(entries, file)} events to {csv_file}.")
        except OSError as error:
            raise MultisecError(f"Cannot write {csv_file}: {error.strerror}. Choose another name.") from None
    elif as_json:
        for entry in entries:
            print(json.dumps(entry.to_export()))
    else:
        _print_table(list(entries), cut_at=None if last else SHOWN)


def _moment(text: str | None, end_of_day: bool = False) -> float | None:
    if text is None:
        return None
    text = text.strip()
    try:
        if ago := re.fullmatch(r"(\d+) ?([smhd])", text):
            return datetime.now().timestamp() - int(ago[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[ago[2]]
        return (datetime.fromisoformat(text) + timedelta(days=end_of_day and len(text) <= 10)).timestamp()
    except ValueError, OverflowError:
        raise MultisecError(f'"{text}" is no time. Write {WHEN}.') from None


def _write_csv(entries: Iterable[LogEntry], file: TextIO) -> int:
    from multisec.storage.event_log import format_csv_lines

    return sum(bool(file.write(line)) for line in format_csv_lines(entries)) - 1


def _print_table(entries: list[LogEntry], cut_at: int | None) -> None:
    from rich.text import Text

    from multisec.cli.view import literal_console
    from multisec.outputs.terminal import STYLES, plain

    if not entries:
        print("No event matches.")
        return
    width = max(len("source"), *(len(entry.source) for entry in entries))
    lines = [Text(f"{'time':<21}{'kind':<11}{'label':<13}{'source':<{width}}  score  detail", "dim")]
    for entry in entries:
        when, score = datetime.fromtimestamp(entry.time), "" if entry.score is None else f"{entry.score:.2f}"
        text = f"{when:%Y-%m-%d %H:%M:%S}  {entry.kind:<11}{entry.label:<12} {entry.source:<{width}}  {score:<7}"
        lines.append(Text(plain(text + entry.detail).rstrip(), STYLES.get(entry.kind, "")))
    if len(entries) == cut_at:
        lines.append(Text(f"These are the newest {cut_at}. --last shows more.", "dim"))
    literal_console().print(Text("\n").join(lines))
