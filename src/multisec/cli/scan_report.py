"""The two forms of `scan`'s output."""

import json
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.text import Text

from multisec.cli.view import literal_console
from multisec.events import Alarm, Detection, Event, Siren
from multisec.outputs.terminal import STYLES, plain, repeats_another

SAME_ROW_S = 2.5  # detections of one label this close together share a row


class Report:
    def __init__(self, errors: Console) -> None:
        self._errors = errors

    def end_file(self, file: str, problem: str | None) -> None:
        if problem:
            self._errors.print(plain(f"Error: {file}: {problem}."))

    def end(self, files: int, failed: int) -> None:
        pass


class JsonReport(Report):
    def event(self, file: str, event: Event) -> None:
        if isinstance(event, Siren):
            return
        line: dict[str, Any] = {"file": file, "t": round(event.t, 2), "kind": event.kind, "label": event.label}
        if event.score is not None:
            line["score"] = round(event.score, 3)
        if isinstance(event, Detection) and event.box:
            line["box"] = event.box
        if isinstance(event, Alarm):
            line |= {"covert": event.covert, "intrusion": event.intrusion, "verified": event.verified}
        elif event.detail:
            line["detail"] = event.detail
        print(json.dumps(line), flush=True)

    def end_file(self, file: str, problem: str | None) -> None:
        if problem:
            print(json.dumps({"file": file, "t": 0, "kind": "error", "label": "unreadable", "detail": problem}))
        super().end_file(file, problem)


@dataclass
class _Row:
    event: Event
    until: float
    score: float | None
    count: int = 1


class TableReport(Report):
    def __init__(self, errors: Console) -> None:
        super().__init__(errors)
        self._console = literal_console()
        self._rows: list[_Row] = []
        self._open: dict[str, _Row] = {}
        self._with_alarms = 0

    def event(self, file: str, event: Event) -> None:
        if isinstance(event, Detection):
            if (row := self._open.get(event.label)) and event.t - row.until <= SAME_ROW_S:
                row.until, row.score, row.count = event.t, max(event.score, row.score or 0), row.count + 1
                return
            self._open[event.label] = row = _Row(event, event.t, event.score)
            self._rows.append(row)
        elif not repeats_another(event):
            self._rows.append(_Row(event, event.t, event.score))

    def end_file(self, file: str, problem: str | None) -> None:
        lines = [Text(plain(file), "bold")]
        if self._rows:
            lines.append(Text(f"{'time':>11}  {'kind':<10}{'label':<14}score", "dim"))
            lines += map(_line, sorted(self._rows, key=lambda row: row.event.t))
            self._console.print(Text("\n").join(lines))
        elif not problem:
            self._console.print(Text.assemble(*lines, (": nothing found", "dim")))
        self._with_alarms += any(isinstance(row.event, Alarm) for row in self._rows)
        self._rows, self._open = [], {}
        super().end_file(file, problem)

    def end(self, files: int, failed: int) -> None:
        unread = f", {failed} not fully read" if failed else ""
        self._console.print(f"{files} file{'s' * (files != 1)}, {self._with_alarms} with an alarm{unread}.")


def _line(row: _Row) -> Text:
    event, score = row.event, "" if row.score is None else f"{row.score:.2f}"
    note = event.detail
    if row.count > 1:
        note = f"{row.count} times" + (f", until {_clock(row.until)}" if row.until > event.t else "")
    text = f"{_clock(event.t):>11}  {event.kind:<10}{event.label:<13} {score:<7}{note}"
    return Text(text.rstrip(), STYLES.get(event.kind, ""))


def _clock(t: float) -> str:
    minutes, seconds = divmod(round(t, 1), 60)
    return f"{minutes:.0f}:{seconds:04.1f}"
