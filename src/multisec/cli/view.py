"""The status panel: live under `run` and `demo`, printed once by `status`."""

import math
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from io import StringIO
from threading import Event as Flag
from threading import Thread
from typing import IO, TYPE_CHECKING, Any

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from multisec.outputs.terminal import Terminal
    from multisec.runtime.site import SiteRuntime

STATES = {
    "disarmed": ("green", "the shop is open"),
    "arming": ("yellow", "{} s to leave"),
    "armed": ("blue", "the shop is closed"),
    "pending": ("dark_orange", "{} s to disarm"),
    "triggered": ("red", "arms again in {} s"),
}
REFRESH_S = 0.3
METER_CELLS, METER_FLOOR_DB = 10, -70


def literal_console(stderr: bool = False) -> Console:
    """Prints text as it is: a camera may well be named [red]."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


class LossyStream:
    """Drops the text that `stream` cannot take, so that a full disk or a closed pipe does not stop the site."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def state_line(status: dict[str, Any]) -> Text:
    colour, meaning = STATES[status["state"]]
    if status["testing_s"]:
        meaning = f"test mode, so nothing alerts for {math.ceil(status['testing_s'])} s"
    return Text.assemble(
        (status["state"], f"bold {colour}"), f": {meaning.format(math.ceil(status['remaining_s'] or 0))}"
    )


def panel(status: dict[str, Any], labels_of: Callable[[str], list[str]] = lambda source: []) -> Panel:
    table = Table.grid(padding=(0, 2))
    for sensor in status["sensors"]:
        name = Text(sensor["name"], "bold")
        if sensor["health"] != "ok":
            table.add_row(name, Text(f"{sensor['health']}: {sensor['detail']}".rstrip(": "), "yellow"))
            continue
        parts = ["bypassed" if sensor["name"] in status["bypassed"] else "ok"]
        if sensor["picture_size"]:
            parts.append("{}x{}".format(*sensor["picture_size"]))
        if sensor["level_db"] is not None:
            cells = round(METER_CELLS * min(1, max(0, 1 - sensor["level_db"] / METER_FLOOR_DB)))
            parts.append(f"{'█' * cells:░<{METER_CELLS}} {sensor['level_db']:4.0f} dB")
        table.add_row(name, Text("  ".join([*parts, ", ".join(labels_of(sensor["name"]))])))
    for trouble in status["troubles"]:
        table.add_row(Text(trouble["name"], "bold"), Text(f"trouble: {trouble['detail']}", "yellow"))
    sensors = table if status["sensors"] else Text("No camera or microphone: nothing is guarded.", "yellow")
    return Panel(Group(state_line(status), sensors), title="multisec", border_style=STATES[status["state"]][0])


def show_link(console: Console, link: str) -> None:
    """With a QR code while the panel is still to be set up."""
    if "#" not in link:
        console.print(f"The panel: {link}")
        return
    import segno

    segno.make(link, error="l").terminal(code := StringIO(), compact=True, border=2)
    console.print(Text(code.getvalue().rstrip("\n"), "bright_white on black"))
    console.print(
        "To set up, scan the code with a phone on the shop's Wi-Fi, or open this, and accept the browser's warning."
    )
    console.print(
        "Para empezar, escanee el código con un teléfono en el wifi de la tienda, y acepte el aviso del navegador."
    )
    console.print(link)


def watch(
    site: SiteRuntime,
    terminal: Terminal,
    console: Console,
    until: Callable[[], bool] = lambda: False,
    beside: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> None:
    """Run the service, with its lines and its status on show, until Ctrl+C, a request to terminate, or `until`."""
    from multisec.runtime.site import TICK_INTERVAL_S
    from multisec.runtime.status import get_status

    stop, stopped = Flag(), Flag()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def paint() -> None:
        with Live(console=console, auto_refresh=False, transient=True) as live:
            while not stopped.wait(REFRESH_S) or terminal.lines:
                while terminal.lines:
                    console.print(terminal.lines.popleft())
                if console.is_terminal:
                    live.update(panel(get_status(site), terminal.recent_labels), refresh=True)

    painter = Thread(target=paint, daemon=True)
    try:
        with site.run(), beside():
            painter.start()
            while not stop.is_set() and not until():
                site.clock.sleep(TICK_INTERVAL_S)
                site.step()
    finally:
        stopped.set()
        if painter.is_alive():
            painter.join(2)
