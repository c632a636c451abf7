"""The command line. Each command imports what is heavy only when it runs, so that the others start at once."""

import io
import sys

import typer

from multisec.cli import autostart, control, demo, doctor, evaluate, events, export, password, run, scan, train
from multisec.errors import MultisecError

app = typer.Typer(
    description="An alarm for small shops that listens and watches.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # it would print local variables, and so passwords
    rich_markup_mode=None,
)
for command in (
    run.run,
    autostart.autostart,
    control.arm,
    control.disarm,
    control.status,
    password.password,
    scan.scan,
    events.events,
    doctor.doctor,
    demo.demo,
    train.train,
    export.export,
):
    app.command()(command)
app.command("eval")(evaluate.evaluate)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name with ñ must not stop a terminal that lacks it
    try:
        app(prog_name="multisec")
    except MultisecError as error:
        sys.exit(f"Error: {error}")
