"""`multisec scan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from multisec.cli.options import Armed, ConfigFile, Json, make_folder
from multisec.errors import MultisecError


def scan(
    paths: Annotated[list[str], Argument(description="Sound, video and picture files, or folders of them.")],
    armed: Armed = False,
    as_json: Json = False,
    config_file: ConfigFile = None,
    camera_name: Annotated[
        str | None, Option("--camera", description="Use the zones, masks and sensitivity of this camera of the config.")
    ] = None,
    save: Annotated[Path | None, Option(description="A folder for copies with boxes, and for spectrograms.")] = None,
) -> None:
    """Run the alarm on recordings and stills, each file as a fresh shop."""
    from rich.progress import MofNCompleteColumn, Progress

    from multisec.cli.scan_report import JsonReport, TableReport
    from multisec.cli.view import literal_console
    from multisec.config import Config
    from multisec.config_file import load_config, suggest
    from multisec.events import Event, Media
    from multisec.scanning import in_turn, save_scan, scan_file
    from multisec.sources.files import media_files
    from multisec.wiring import make_detectors

    config = load_config(config_file) if config_file else Config()
    make_detectors(config)  # a missing model is one error, not one for each file
    cameras = {each.name: each for each in config.cameras}
    if camera_name and camera_name not in cameras:
        hint = suggest(camera_name, cameras) if cameras else "Give the --config that has it."
        raise MultisecError(f'There is no camera "{camera_name}". {hint}')
    if save:
        make_folder(save)
    files = [file for path in paths for file in media_files(path)]
    errors = literal_console(stderr=True)
    report = JsonReport(errors) if as_json else TableReport(errors)
    failed = 0
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
        redirect_stdout=literal_console().is_terminal,
    ) as progress:
        bar = progress.add_task("Scanning", total=len(files))
        done = 0

        def advance(media: Media, share: float) -> None:
            progress.update(bar, completed=done + share)

        scans = in_turn(files, lambda path: scan_file(path, config, armed, advance, cameras.get(camera_name or "")))
        for file, events_of in zip(files, scans, strict=True):
            problem = None
            events: list[Event] = []
            try:
                for event in events_of():
                    report.event(file, event)
                    events += [event] if save else []
                if save:
                    save_scan(Path(file), events, save)
            except MultisecError as error:
                problem, failed = str(error), failed + 1
            report.end_file(file, problem)
            done += 1
    report.end(len(files), failed)
    raise Exit(1 if failed else 0)
