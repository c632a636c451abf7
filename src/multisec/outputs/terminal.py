"""Shows events on the terminal, a line each."""

import time
from collections import deque
from datetime import datetime

from rich.text import Text

from multisec.alarm.covert_policy import SirenRequest
from multisec.events import Alarm, Detection, Event, Health, Notice, Siren

STYLES = {"alarm": "bold red", "notice": "yellow", "command": "cyan", "state": "bold", "siren": "red"}
RECENT_S = 3


def repeats_another(event: Event) -> bool:
    """Some notices only tell the recipients what the event before them says."""
    return isinstance(event, Notice) and event.label in ("intrusion", "disarmed", "triggered", "trouble")


def plain(text: str) -> str:
    """Names come from users and their files, and must not steer the terminal."""
    return "".join(sign if sign.isprintable() else "?" for sign in text)


class Terminal:
    """Only queues its lines. A terminal can block, as Windows' does on a click, and the alarm must not wait for it."""

    name = "terminal"

    def __init__(self, show_covert: bool, show_health: bool = True) -> None:
        self.sees_covert, self._show_health = show_covert, show_health
        self.lines: deque[Text] = deque(maxlen=1000)
        self._seen_at: dict[tuple[str, str], float] = {}

    def handle(self, event: Event) -> None:
        if isinstance(event, Detection):
            self._seen_at[event.source, event.label] = time.monotonic()
            if not event.logged:
                return
        if repeats_another(event) or (isinstance(event, Health) and not self._show_health):
            return
        # The shop's screen shows the siren as it would be without a covert hold.
        if isinstance(event, SirenRequest) and not self.sees_covert:
            event = Siren(source=event.source, t=event.t, label=event.label)
        elif isinstance(event, SirenRequest) or (
            isinstance(event, Siren) and event.follows_hold and not self.sees_covert
        ):
            return
        style = "yellow" if event.label == "trouble" else STYLES.get(event.kind, "")
        line = Text.assemble((f"{datetime.now():%H:%M:%S}  ", "dim"), (f"{event.kind:<10}{event.label:<12} ", style))
        line.append(plain(f" {event.source}: {event.detail}" if event.detail else f" {event.source}"))
        if isinstance(event, Alarm) and event.hidden:
            line.append(" (normally not shown in the shop)", "dim")
        self.lines.append(line)

    def recent_labels(self, source: str) -> list[str]:
        seen = self._seen_at.copy().items()
        return [label for (name, label), at in seen if name == source and time.monotonic() - at < RECENT_S]

    def close(self) -> None:
        pass
