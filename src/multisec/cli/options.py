"""The options that several commands share, and what they mean when left out."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

from platformdirs import user_data_path
from typer import Option

from multisec.errors import MultisecError

if TYPE_CHECKING:
    from multisec.config import Config

ConfigFile = Annotated[Path | None, Option("--config", description="The settings; see config.example.toml.")]
DataDir = Annotated[Path | None, Option(description="Where the log and the state are kept.")]
Armed = Annotated[bool, Option("--armed", description="Start with the shop closed and armed.")]
Json = Annotated[bool, Option("--json", description="Print one JSON object a line.")]

ELSEWHERE = "elsewhere.txt"  # in the usual folder: the data folder of the last `run` that had another


def train_extra(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MultisecError(f'This needs {error.name}. In the checkout, run: pip install ".[train]"') from None


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MultisecError(f"The folder {folder} cannot be made: {error.strerror}. Give another.") from None
    return folder


def usual_data_dir() -> Path:
    return user_data_path("multisec", appauthor=False)


def note_data_dir(folder: Path) -> None:
    usual_data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    (usual_data_dir() / ELSEWHERE).write_text(str(folder.resolve()), "utf-8")


def find_data_dir(given: Path | None) -> Path:
    """The usual folder, unless the only running service has another."""
    from multisec.web import control

    usual = usual_data_dir()
    if given or not (usual / ELSEWHERE).is_file() or control.ask(usual, "status"):
        return given or usual
    other = Path((usual / ELSEWHERE).read_text("utf-8"))
    return other if control.ask(other, "status") else usual


def create_trial_config(warnings: list[str]) -> Config:
    from multisec.wiring import trial_config

    config, problems = trial_config()
    warnings += ["There is no config yet, so the default microphone and webcam are used.", *problems]
    return config


def config_or_trial(given: Path | None, data_dir: Path) -> tuple[Config, list[str]]:
    """The config, and what to tell the user if there is none."""
    from multisec.config_file import load_config

    warnings: list[str] = []
    if given or (data_dir / "config.toml").exists():
        return load_config(given or data_dir / "config.toml"), warnings
    return create_trial_config(warnings), warnings
