"""The frozen types that everything passes.

`t` is seconds on the pipeline's clock: time into the file for `scan`, a monotonic clock for `run`. For media and
detections it is the capture time, which a network stall does not change.
"""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from multisec.i18n.faults import Fault, as_fault

SAMPLE_RATE = 16_000  # Hz
START_UP = "start-up"  # the source of the state that a service begins in

Samples = NDArray[np.float32]
"""Mono sound at SAMPLE_RATE, from -1 to 1."""
Image = NDArray[np.uint8]
"""Upright, height x width x BGR."""
Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class Coding(NamedTuple):
    codec: str
    """FFmpeg's name for it."""
    width: int
    height: int
    extradata: bytes = b""


class Packet(NamedTuple):
    """One picture, as its camera compressed it."""

    coding: Coding
    data: bytes
    key: bool
    """It can be decoded without earlier ones."""
    decoded_s: float
    shown_s: float
    """Both on the stream's own clock."""


@dataclass(frozen=True)
class Frame:
    source: str
    t: float
    image: Image
    still: bool = False
    """A lone picture, with no earlier frame to show what moves."""
    packets: tuple[Packet, ...] = ()
    """All of the video since the last frame. Clips are made of these, or else of the frames themselves."""


@dataclass(frozen=True)
class AudioChunk:
    source: str
    t: float
    """When its last sample was heard."""
    samples: Samples


Media = Frame | AudioChunk


class State(StrEnum):
    DISARMED = "disarmed"
    ARMING = "arming"
    ARMED = "armed"
    PENDING = "pending"
    TRIGGERED = "triggered"

    @property
    def closed(self) -> bool:
        """Whether the shop should be empty."""
        return self not in (State.DISARMED, State.ARMING)


class Word(StrEnum):
    """The labels of the words that commands are made of. They name the part, as the owner's own words are secret."""

    WAKE = "wake_word"
    ARM = "arm_word"
    DISARM = "disarm_word"
    DURESS = "duress_word"


class Authority(IntEnum):
    """How far the giver of a command is trusted."""

    NONE = 0  # a microphone without voice control: duress only
    VOICE = 1  # anyone who knows the public phrases: arming and duress
    KEY = 2  # someone who has proved who they are, as at the PC's command line


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: ClassVar[str]
    source: str
    t: float
    label: str
    score: float | None = None
    detail: str = ""
    hidden: bool = False
    """It would betray a covert alarm, so only outputs with `sees_covert` get it."""
    incident: str = field(default="", compare=False)
    """The id of the incident that it is part of, if any."""
    news: bool = True
    """False for an alarm or a notice that adds nothing to what the recipients have been told."""
    source_id: str = field(default="", compare=False)
    """The stable id of `source`, if that is a device or a built-in component. It survives a rename."""
    alarm_id: str = field(default="", compare=False)
    """The id under which an alarm or a notice is acknowledged within its incident."""
    fault: Fault | None = field(default=None, compare=False)
    """The code and parameters of which `detail` is the English text, if any."""


@dataclass(frozen=True, kw_only=True)
class Detection(Event):
    """Something seen or heard. Scores are calibrated so that 0.5 is each label's usual threshold."""

    kind = "detection"
    score: float
    box: Box | None = None
    track: int | None = None
    """The same for one thing as it moves. A rule counts the hits of each apart."""
    lasted_s: float = 0
    """How long before `t` a word or a sound began."""
    logged: bool = False
    """A rule asks for this one to be logged. The rest come several times a second."""


@dataclass(frozen=True, kw_only=True)
class Command(Event):
    """As it was asked for, whether or not it is obeyed.

    A voice gives `arm`, `disarm` and `duress`. The panel adds `test` and `end_test`; `bypass` and `unbypass`, of the
    sensor in `detail`; and `acknowledge`, `confirm` and `dismiss` (as a false alarm), of an `incident`.
    """

    kind = "command"
    authority: Authority = Authority.NONE
    alarm_ids: tuple[str, ...] = ()
    """The alarms of `incident` that it acknowledges. Empty means all."""


@dataclass(frozen=True, kw_only=True)
class Alarm(Event):
    """The rule named by `label` fired as covert, as an intrusion, or as both."""

    kind = "alarm"
    covert: bool
    intrusion: bool
    verified: bool = False
    """Independent evidence agrees: a camera and a microphone, or two sources."""


class SuppressedCount(NamedTuple):
    """How many times a source repeated a label without a message being sent."""

    label: str
    source: str
    repeat_count: int


@dataclass(frozen=True, kw_only=True)
class Notice(Event):
    """A message for the recipients. It changes no state."""

    kind = "notice"
    lasted_s: float | None = None
    """How long the shop, or one device, was out of action."""
    is_last: bool = False
    """Further repeats of it are counted in a summary instead of being sent."""
    suppressed: tuple[SuppressedCount, ...] = ()
    """The repeats that were not sent since the last summary."""


@dataclass(frozen=True, kw_only=True)
class StateChange(Event):
    kind = "state"
    label: State
    commanded: bool = False
    """A command caused it, rather than evidence or a timer."""


@dataclass(frozen=True, kw_only=True)
class Siren(Event):
    """The siren goes `on` or `off`."""

    kind = "siren"
    follows_hold: bool = False
    """A covert hold decided its timing. A siren obeys it, but a display in the shop must not show it."""


@dataclass(frozen=True, kw_only=True)
class Health(Event):
    """A sensor or output is `ok`, or in `trouble` for the reason in `detail`."""

    kind = "health"
    lasted_s: float = field(default=0, compare=False)
    """How long before `t` the fault began."""

    @classmethod
    def of(cls, source: str, t: float, problem: Fault | str) -> Self:
        return cls(
            source=source, t=t, label="trouble" if problem else "ok", detail=str(problem), fault=as_fault(problem)
        )
