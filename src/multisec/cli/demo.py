"""`multisec demo`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from multisec.cli.options import Armed
from multisec.errors import MultisecError

STORY = (
    "A made-up scene plays through the real models, in real time. The owner arms by voice, someone breaks in, the owner"
    " disarms, a robber draws a handgun, and the clerk says the duress phrase. What follows is what the models find."
)


def demo(
    file: Annotated[
        Path | None, Argument(description="Your own video or sound, instead of the built-in scene.")
    ] = None,
    armed: Armed = False,
    mute: Annotated[bool, Option("--mute", description="Play no chime and no siren.")] = False,
) -> None:
    """Watch the alarm work on a short scene. It needs no camera or microphone, and stores and sends nothing."""
    from multisec.alarm.engine_state import EngineState
    from multisec.alarm.state_machine import AlarmStateMachine
    from multisec.cli.view import literal_console, watch
    from multisec.config import Config
    from multisec.events import Authority, State
    from multisec.outputs.terminal import Terminal
    from multisec.runtime.scheduler import Scheduler
    from multisec.runtime.site import SiteRuntime
    from multisec.soundcard import has_speaker

    path = file or Path(str(files("multisec.demo") / "scene.mp4"))
    config = Config.model_validate(
        {
            "cameras": [{"name": "shop", "url": str(path.absolute()), "voice_control": True}],
            "timing": {"exit_delay_s": 2, "entry_delay_s": 15},
            "speaker": {"enabled": not mute and has_speaker()},
        }
    )
    console = literal_console()
    terminal = Terminal(show_covert=True, show_health=False)
    state = EngineState(AlarmStateMachine(State.ARMED if armed else State.DISARMED))
    site = SiteRuntime(Scheduler(), [terminal], state=state, get_authority=lambda name: Authority.KEY)
    site.apply_config(config)
    console.print(f"Playing {file} through the models, in real time." if file else STORY, soft_wrap=False)
    (source,) = site.sources.values()
    watch(site, terminal, console, until=lambda: source.is_finished)
    if source.read_fault:
        raise MultisecError(f"{path}: {source.read_fault}.")
    console.print("The end. To guard a real shop, see `multisec run --help`.")
