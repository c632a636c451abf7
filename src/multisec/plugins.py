"""The protocols that multisec is built from. The built-in parts use them like anyone else's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Protocol, runtime_checkable

from multisec.config.identities import DeviceKind, make_id
from multisec.events import AudioChunk, Detection, Event, Frame, Health, Media
from multisec.i18n.faults import Fault

Report = Callable[[Event], object]
"""Hands an event to the alarm, from any thread."""


class Source(Protocol):
    """Yields frames, sound or both, and knows nothing of models."""

    name: str
    endless: bool
    """True for a device or a stream, which is opened again whenever it stops. A file plays once."""

    def read(self) -> Iterator[Media]:
        """Connect and yield until the end. Raise `MultisecError` on a fault, and never block for more than seconds."""


class Detector(Protocol):
    """Turns one source's frames or sound into detections, and knows nothing of the alarm."""

    takes: type[Frame] | type[AudioChunk]

    def feed(self, media: Media) -> Iterable[Detection]:
        """Analyse the next item of the type `takes`. Weak candidates count too: the rules hold the thresholds."""

    def flush(self) -> Iterable[Detection]:
        """The stream has broken off: report what is left of it, and forget it."""


@runtime_checkable
class Watchful(Protocol):
    """A detector or a source that can also tell when the source is of no use."""

    trouble: Fault | str
    """What is wrong and what to do about it, or nothing."""


def find_trouble(components: Iterable[object]) -> tuple[Fault | str, float | None]:
    """Return the first `trouble` among `components`, and that component's `onset_time` if it has one."""
    failing = next((item for item in components if isinstance(item, Watchful) and item.trouble), None)
    return (failing.trouble, getattr(failing, "onset_time", None)) if failing else ("", None)


def trouble_of(detectors: Iterable[Detector]) -> str:
    return str(find_trouble(detectors)[0])


class Output(Protocol):
    """Acts on what the alarm decides."""

    name: str
    sees_covert: bool
    """Whether it gets hidden events. True only where nobody in the shop can notice them."""

    def handle(self, event: Event) -> None:
        """Called on the output's own thread, in order. Events are dropped if it falls 1,000 behind."""

    def close(self) -> None: ...


class HealthReporter:
    """Reports each change in a component's health.

    The first call is always reported, as an earlier instance of the component may have left a fault.
    """

    def __init__(self, name: str, report: Report, source_id: str = "") -> None:
        self._name, self._report, self._source_id = name, report, source_id or make_id(DeviceKind.SYSTEM, name)
        self._problems: dict[bool, Fault | str] = {}  # by `hidden`
        self._is_closed = False

    @property
    def problem(self) -> str:
        return str(self._problems.get(False) or self._problems.get(True, ""))

    def set(self, problem: Fault | str, hidden: bool = False) -> None:
        """Report `problem`, or "" for none.

        A `hidden` failure and its recovery would each reveal a covert alarm, so they never change the visible health.
        A visible recovery ends a hidden failure too.
        """
        if not problem and not hidden and self._problems.get(True):
            self.set("", hidden=True)
        if problem != self._problems.get(hidden) and not self._is_closed:
            self._problems[hidden] = problem
            self._report(replace(Health.of(self._name, 0, problem), source_id=self._source_id, hidden=hidden))

    def close(self) -> None:
        """Ignore later calls, so that a replaced component cannot overwrite its successor's health."""
        self._is_closed = True
