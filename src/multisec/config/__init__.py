"""The settings, each with its default, bounds and help."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from multisec.config.hours import Hours
from multisec.config.inputs import PHONE, Camera, Contact, Input, Microphone, Outline, Sensitivity
from multisec.config.outputs import Alive, Evidence, Mqtt, Recipient, Relay, Speaker, Station
from multisec.config.rules import DEFAULT_RULES, Response, Rule
from multisec.config.section import AnyCase, Name, Section

__all__ = [
    "DEFAULT_RULES",
    "PHONE",
    "Alive",
    "Camera",
    "Config",
    "Contact",
    "Evidence",
    "Hours",
    "Input",
    "Microphone",
    "Models",
    "Mqtt",
    "Name",
    "Outline",
    "Panel",
    "Recipient",
    "Relay",
    "Response",
    "Rule",
    "Section",
    "Speaker",
    "Station",
    "Timing",
]
MOST = 64  # of each kind of device, and of recipients


class Timing(Section):
    exit_delay_s: float = Field(60, ge=0, le=255, description="Time to leave after arming.")
    entry_delay_s: float = Field(30, ge=0, le=240, description="Time to disarm after an intrusion.")
    siren_s: float = Field(180, ge=1, le=1800, description="How long the alarm stays triggered.")
    covert_hold_s: float = Field(600, ge=60, le=3600, description="How long a covert alarm keeps the shop quiet.")


class Models(Section):
    keywords: Path | None = Field(None, description="An ONNX file from `multisec train keywords`.")
    handgun: Path | None = Field(None, description="An ONNX file from `multisec train handgun` or `multisec export`.")
    sounds: Path | None = Field(None, description="An ONNX file from `multisec train sounds`.")


class Panel(Section):
    address: str = Field(
        "", pattern=r"^(https://[^\s/@#?]+/?)?$", description="Its https:// address from outside the shop, if any."
    )
    certificate: Path | None = Field(None, description="Your own certificate chain, in PEM.")
    key: Path | None = Field(None, description="Its private key, unless that file holds it too.")


class Config(Section):
    name: Name = Field("multisec", description="The shop's name, in messages.")
    language: Annotated[Literal["es", "en"], AnyCase] = Field("es", description="The language of the messages.")
    sensitivity: Sensitivity = Field("normal", description="High finds more handguns, and gives more false alarms.")
    frames_per_second: float = Field(3, ge=3, le=30, description="How many of each camera's frames are analysed.")
    cameras: list[Camera] = Field([], max_length=MOST)
    microphones: list[Microphone] = Field([], max_length=MOST)
    contacts: list[Contact] = Field([], max_length=MOST)
    recipients: list[Recipient] = Field([], max_length=MOST)
    relays: list[Relay] = Field([], max_length=MOST)
    mqtt: Mqtt | None = None
    station: Station | None = None
    alive: Alive | None = None
    hours: Hours = Hours()
    evidence: Evidence = Evidence()
    panel: Panel = Panel()
    plugins: dict[Name, dict[str, Any]] = Field({}, repr=False, description="The plug-ins to use, with their settings.")
    timing: Timing = Timing()
    speaker: Speaker = Speaker()
    models: Models = Models()
    rules: dict[Name, Rule] = Field(
        {}, validate_default=True, description="Changes to the default rules, and new ones."
    )

    @property
    def inputs(self) -> list[Input]:
        return [*self.cameras, *self.microphones]

    @property
    def zones(self) -> list[Input | Contact]:
        """All that gives evidence."""
        return [*self.inputs, *self.contacts]

    @property
    def covert_reaches_someone(self) -> bool:
        return self.station is not None or any(recipient.covert for recipient in self.recipients)

    @field_validator("rules", mode="before")
    @classmethod
    def _over_the_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            name: {"labels": [name], **DEFAULT_RULES.get(name, {}), **rule} if isinstance(rule, dict) else rule
            for name, rule in (DEFAULT_RULES | given).items()
        }

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names, relays = [each.name for each in self.zones], [each.name for each in self.relays]
        for group in (names + relays, [each.name for each in self.recipients]):
            if twice := {name for name in group if group.count(name) > 1}:
                raise ValueError(f'the name "{min(twice)}" is used twice; give each its own')
        for name, rule in self.rules.items():
            if unknown := set(rule.sources).difference(names):
                raise ValueError(f'[rules.{name}], `sources`: "{min(unknown)}" is no camera or microphone of this file')
        wired: list[Contact | Relay] = [*self.contacts, *self.relays]
        if not self.mqtt and (first := next((each for each in wired if each.topic), None)):
            raise ValueError(f'"{first.name}" has a `topic`, so add an [mqtt] section with the broker\'s `host`')
        return self
