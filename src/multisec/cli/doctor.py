"""`multisec doctor`."""

from contextlib import suppress
from typing import Annotated

from typer import Exit, Option

from multisec.cli.options import ConfigFile, DataDir, config_or_trial, usual_data_dir
from multisec.errors import MultisecError

COLOURS = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def doctor(
    config_file: ConfigFile = None,
    data_dir: DataDir = None,
    send_test: Annotated[bool, Option("--send-test", description="Send each recipient a test message.")] = False,
) -> None:
    """Try each model, device and address, and say how to mend what fails."""
    from rich.text import Text

    from multisec.checks import check_all
    from multisec.cli.view import literal_console
    from multisec.soundcard import device_names

    console = literal_console()
    config, warnings = config_or_trial(config_file, data_dir or usual_data_dir())
    for warning in warnings:
        console.print(warning, style="yellow")
    failed = 0
    for subject, verdict, text in check_all(config, send_test):
        console.print(Text.assemble((f"{verdict:<9}", COLOURS[verdict]), (f"{subject}: ", "bold"), text))
        failed += verdict == "failed"
    with suppress(MultisecError):  # a missing PortAudio has been reported above, if anything needs it
        for title, names in (("Microphones", device_names("input")), ("Speakers", device_names("output"))):
            console.print(f"{title} on this PC: " + (", ".join(f'"{name}"' for name in names) or "none"))
    console.print(f"{failed} to mend." if failed else "Nothing has failed.")
    raise Exit(1 if failed else 0)
