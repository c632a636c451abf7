"""Cameras, microphones and contacts."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from multisec.config.section import AnyCase, Name, Section, Topic

PHONE = "phone"  # the `device` of a phone that is paired in the panel
AREA = "The part of the shop that it is in. Its alarms take the pictures of that area's cameras."


def _as_corners(given: Any) -> Any:
    match given:
        case [int() | float() as left, int() | float() as top, int() | float() as right, int() | float() as bottom]:
            return [(left, top), (right, top), (right, bottom), (left, bottom)]
        case [[_, _], [_, _], [_, _], *_]:
            return given
    raise ValueError("write a list of shapes, each [left, top, right, bottom] or three or more corners [x, y]")


def _in_the_picture(corners: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if not all(0 <= share <= 1 for corner in corners for share in corner):
        raise ValueError("give each place as a share of the picture, from 0 to 1, rather than in pixels")
    (x0, y0), *others = corners
    if not any(abs((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)) > 1e-9 for (x1, y1), (x2, y2) in pairwise(others)):
        raise ValueError("a shape is a mere line or point; give it some width and height")
    return corners


Outline = Annotated[list[tuple[float, float]], BeforeValidator(_as_corners), AfterValidator(_in_the_picture)]
Sensitivity = Annotated[Literal["low", "normal", "high"], AnyCase]


class Input(Section):
    name: Name = Field(description="What the log and the messages call it.")
    url: SecretStr | None = Field(None, description="An rtsp:// or http:// address, or a file to play once.")
    device: int | str | None = Field(None, description='"default", "phone", or a device that `multisec doctor` lists.')
    voice_control: bool = Field(False, description="Whether speech that it hears may arm.")
    area: str = Field("", max_length=60, description=AREA)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.url) == (self.device not in (None, "")):
            raise ValueError('give either `url = "..."` or `device = "default"`, and only one of them')
        return self


class Camera(Input):
    sound: bool = Field(True, description="Whether to listen to the camera's own microphone.")
    sensitivity: Sensitivity | None = Field(None, description="To handguns, if not the same as the other cameras'.")
    zones: list[Outline] = Field([], description="Only these parts count, as in [[0, 0.3, 1, 1]]. None means all.")
    masks: list[Outline] = Field([], description="These parts are ignored, as in [[0.7, 0, 1, 0.4]].")


class Microphone(Input):
    pass


class Contact(Section):
    name: Name = Field(description="What the log and the messages call it.")
    label: Name = Field("door_open", description="The evidence that it gives to the rules.")
    area: str = Field("", max_length=60, description=AREA)
    topic: Topic | None = Field(None, description="The MQTT topic that it reports on. Without one, it uses HTTP.")
    key: str = Field("", description="The field that counts, if its messages are JSON.")
    active: list[str] = Field(["on", "open", "true", "1"], description="The values that mean it has tripped.")
