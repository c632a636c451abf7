"""`multisec autostart`."""

import sys
from typing import Annotated

from typer import Option

from multisec.cli.options import ConfigFile, DataDir, usual_data_dir
from multisec.cli.run import Host, Port
from multisec.errors import MultisecError


def autostart(
    config_file: ConfigFile = None,
    data_dir: DataDir = None,
    host: Host = "0.0.0.0",
    port: Port = None,
    remove: Annotated[bool, Option("--remove", description="Stop it, and no longer start it at boot.")] = False,
) -> None:
    """Guard the shop now and at each boot, under systemd's watchdog."""
    from multisec import systemd
    from multisec.config_file import load_config
    from multisec.web.control import ask

    if remove:
        systemd.remove()
        print("multisec has stopped, and no longer starts at boot. The shop is not guarded.")
        return
    folder = (data_dir or usual_data_dir()).resolve()
    if ask(folder, "status") and not systemd.is_active():
        raise MultisecError("`multisec run` is running. Stop it with Ctrl+C, and give this command again.")
    command = [sys.executable, "-m", "multisec", "run", "--data-dir", str(folder), "--host", host]
    command += ["--port", str(port)] * (port is not None)
    if config_file:
        load_config(config_file)
        command += ["--config", str(config_file.resolve())]
    print(f"multisec runs, and starts at each boot, by {systemd.install(command)}.")
    print("`multisec status` shows its state and its panel's address.")
