"""`multisec run`."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import IO, Annotated, cast

from typer import Option

from multisec.cli.options import ConfigFile, DataDir, create_trial_config, note_data_dir, usual_data_dir
from multisec.errors import MultisecError

NO_SENSOR = "There is no camera or microphone, so nothing is guarded. Add one in the panel."
Host = Annotated[str, Option(description="The address of the panel. The default lets phones reach it.")]
Port = Annotated[int | None, Option(ge=0, le=65535, description="Its port; 0 takes any.", show_default="8443")]


def run(
    config_file: ConfigFile = None,
    data_dir: DataDir = None,
    host: Host = "0.0.0.0",
    port: Port = None,
    show_covert: Annotated[
        bool, Option("--show-covert", description="Show covert alarms here. Never in the shop.")
    ] = False,
) -> None:
    """Guard the shop and serve its panel, until Ctrl+C."""
    from multisec.cli.view import LossyStream, literal_console, show_link, watch
    from multisec.i18n.faults import Fault, FaultCode
    from multisec.outputs.terminal import Terminal
    from multisec.runtime.config_reloader import ConfigReloader
    from multisec.runtime.config_store import ConfigStore
    from multisec.runtime.data_directory import open_data_directory
    from multisec.runtime.scheduler import Scheduler
    from multisec.runtime.site import SiteRuntime
    from multisec.web.listener import listen, origin_of

    console = literal_console()
    console.file = cast("IO[str]", LossyStream(console.file))

    def warn(text: str) -> None:
        console.print(text, style="yellow")

    data_directory = data_dir or usual_data_dir()
    warnings: list[str] = []
    terminal, scheduler = Terminal(show_covert), Scheduler()
    with open_data_directory(data_directory, scheduler.clock) as data, listen(host, port) as listener:
        create_trial = None if config_file else partial(create_trial_config, warnings)
        runtime = SiteRuntime(scheduler, [terminal], data)
        reloader = ConfigReloader(
            runtime, ConfigStore(config_file or data_directory / "config.toml", data_directory, create_trial)
        )
        config = runtime.config
        warnings += [NO_SENSOR] * (not config.inputs)
        warnings += [str(Fault(FaultCode.NO_COVERT_RECIPIENT))] * (not config.covert_reaches_someone)

        @contextmanager
        def panel() -> Iterator[None]:
            """It is slow to import, so the sensors start first. The shop is guarded even if it fails."""
            from multisec.web.certificate import certificate_for
            from multisec.web.server import serve
            from multisec.web.site import Site

            with ExitStack() as stack:
                stack.enter_context(closing(reloader)).start()
                try:
                    site, certificate = (
                        Site(runtime, reloader, origin_of(listener)),
                        certificate_for(config.panel, data_directory, warn),
                    )
                    stack.enter_context(serve(site, listener, certificate, warn))
                    # Under systemd, all that is printed goes to the system's log.
                    link = (
                        "run `multisec status`"
                        if "JOURNAL_STREAM" in os.environ and not console.is_terminal
                        else site.link
                    )
                    show_link(console, link)
                except MultisecError as error:
                    warnings.append(f"There is no panel: {error}")
                with suppress(OSError):  # a service account may have no home; its commands then need --data-dir
                    note_data_dir(data_directory)
                for warning in warnings:
                    warn(warning)
                console.print(f"Running, with the log in {data_directory}. Ctrl+C stops it.")
                yield

        watch(runtime, terminal, console, beside=panel)
