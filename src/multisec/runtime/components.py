"""Keeps running components in step with the config: build the new ones, swap, and then close the old ones."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from multisec.errors import MultisecError


class Component(Protocol):
    """Its constructor may fail, and has no side effects on the site."""

    def start(self) -> None: ...

    def close(self, timeout_s: float) -> None: ...


class ComponentSpec(NamedTuple):
    settings: object
    """All that the component is built from. While this is equal, it runs on undisturbed."""
    create: Callable[[], Component]


@dataclass(frozen=True)
class ComponentSet:
    """By key, which is the id under which a component reports its health."""

    components: dict[str, Component] = field(default_factory=dict)
    settings: dict[str, object] = field(default_factory=dict)
    errors: dict[str, MultisecError] = field(default_factory=dict)

    def build_successor(self, specs: Mapping[str, ComponentSpec], skips_errors: bool) -> ComponentSet:
        """Leave this set running. Unless `skips_errors`, a failure closes what was built and is raised."""
        successor = ComponentSet()
        for key, spec in specs.items():
            try:
                is_unchanged = key in self.components and self.settings[key] == spec.settings
                successor.components[key] = self.components[key] if is_unchanged else spec.create()
                successor.settings[key] = spec.settings
            except MultisecError as error:
                if not skips_errors:
                    close_components(successor.subtract(self).values(), 0)
                    raise
                successor.errors[key] = error
        return successor

    def subtract(self, other: ComponentSet) -> dict[str, Component]:
        return {key: item for key, item in self.components.items() if other.components.get(key) is not item}

    def get_by_type[Type](self, cls: type[Type]) -> dict[str, Type]:
        return {key: item for key, item in self.components.items() if isinstance(item, cls)}


def close_components(components: Iterable[Component], timeout_s: float) -> None:
    """In reverse order, as a later component may use an earlier one. `timeout_s` is for all of them."""
    deadline = time.monotonic() + timeout_s
    for component in reversed(list(components)):
        component.close(max(0, deadline - time.monotonic()))
