"""Finds the sources, detectors and outputs that other packages offer by entry points."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from multisec.config import Config
from multisec.errors import MultisecError, describe

Kind = Literal["sources", "detectors", "outputs"]


@cache
def offered(kind: Kind) -> dict[str, EntryPoint]:
    return {each.name: each for each in entry_points(group=f"multisec.{kind}")}


def make(kind: Kind, name: str, *arguments: Any) -> Any:
    try:
        return offered(kind)[name].load()(*arguments)
    except Exception as error:
        raise MultisecError(f"The plug-in `{name}` cannot start: {describe(error)}.") from None


def chosen(kind: Kind, config: Config) -> dict[str, Callable[[], Any]]:
    """Being installed is not enough: each needs its [plugins.NAME] in the config."""
    for name in config.plugins:
        if name not in {*offered("detectors"), *offered("outputs")}:
            raise MultisecError(f"[plugins.{name}]: no detector or output of that name is installed.")
    return {name: partial(make, kind, name, dict(own)) for name, own in config.plugins.items() if name in offered(kind)}
