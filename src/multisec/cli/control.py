"""`multisec arm`, `disarm` and `status`."""

import json
from pathlib import Path
from typing import Any

from multisec.cli.options import DataDir, Json, find_data_dir
from multisec.errors import MultisecError


def arm(data_dir: DataDir = None) -> None:
    """Arm the running service. The exit delay begins."""
    from multisec.cli.view import state_line

    reply = _ask(data_dir, "arm")
    print(state_line(reply).plain)
    for sensor in (*reply["sensors"], *reply["contacts"]):
        if sensor["health"] == "trouble":
            print(f"{sensor['name']} is not guarding: {sensor['detail']}")
        elif sensor.get("open"):
            print(f"{sensor['name']} is open, and does not guard until it is closed.")


def disarm(data_dir: DataDir = None) -> None:
    """Disarm the running service, and stop the siren."""
    from multisec.cli.view import state_line

    print(state_line(_ask(data_dir, "disarm")).plain)


def status(data_dir: DataDir = None, as_json: Json = False) -> None:
    """Show the state of the running service, and of its sensors."""
    from multisec.cli.view import literal_console, panel, show_link

    reply = _ask(data_dir, "status")
    if as_json:
        print(json.dumps(reply))
    else:
        literal_console().print(panel(reply), soft_wrap=False)
        show_link(literal_console(), reply["panel"])


def _ask(data_dir: Path | None, request: str) -> dict[str, Any]:
    from multisec.web.control import ask

    folder = find_data_dir(data_dir)
    if reply := ask(folder, request):
        return reply
    raise MultisecError(f"multisec is not running from {folder}. Start `multisec run`, or give its --data-dir.")
