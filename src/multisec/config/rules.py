"""What counts as evidence, and what is done about it."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from multisec.config.section import Section

Response = Literal["log", "notice", "intrusion", "covert"]


class Rule(Section):
    labels: list[str] = Field(min_length=1, description="The detections that count.")
    need: int = Field(1, ge=1, description="How many different labels must come together, from any sources.")
    threshold: float = Field(0.5, ge=0.1, le=1, description="The lowest score that counts.")
    notice_threshold: float = Field(0.1, ge=0.1, le=1, description="Under this score, a notice is only logged.")
    hits: int = Field(1, ge=1, le=100, description="How many frames or sound windows must show each label.")
    within_s: float = Field(10, gt=0, le=600, description="The time in which they must all fall.")
    sources: list[str] = Field([], description="The cameras and microphones that count. Empty means all.")
    open: list[Response] = Field([], description="What it does while the shop is disarmed or arming.")
    closed: list[Response] = Field([], description="What it does while the shop is armed, pending or triggered.")
    siren_alone: bool = Field(True, description="Whether its intrusion sounds the siren with no other evidence.")

    @property
    def is_covert(self) -> bool:
        return "covert" in (*self.open, *self.closed)

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if self.need > len(set(self.labels)):
            raise ValueError("`need` is more than the number of `labels`, so the rule could never fire; lower it")
        if "intrusion" in self.open:
            raise ValueError('an open shop has no intruders: move "intrusion" from `open` to `closed`')
        if "duress" in self.labels and not self.open == self.closed == ["covert"]:
            raise ValueError('duress must never show in the shop: set `open` and `closed` to ["covert"]')
        return self


_COVERT_AND_INTRUSION = {"open": ["covert"], "closed": ["covert", "intrusion"]}
_SURE = {"notice_threshold": 0.85}  # a day holds 170,000 windows of sound, and may send one false message
_MAYBE_THE_STREET = {"open": ["notice"], "closed": ["intrusion"], "siren_alone": False, **_SURE}
DEFAULT_RULES: dict[str, dict[str, Any]] = {
    "duress": {"open": ["covert"], "closed": ["covert"]},
    "handgun": {"hits": 3, "within_s": 2.2, **_COVERT_AND_INTRUSION},
    "holdup": {"labels": ["handgun", "gunshot", "scream"], "need": 2, "threshold": 0.4, **_COVERT_AND_INTRUSION},
    "person": {"hits": 3, "within_s": 2.2, "closed": ["intrusion"]},
    "glass_break": {"open": ["notice"], "closed": ["intrusion"], **_SURE},
    "door_open": {"open": ["log"], "closed": ["intrusion"]},
    "scream": _MAYBE_THE_STREET,
    "gunshot": _MAYBE_THE_STREET,
    "drone": {"hits": 3, "within_s": 2.2, **_MAYBE_THE_STREET},  # three windows hold 2 s of sound
    "smoke_alarm": {"open": ["notice"], "closed": ["notice"]},
    "explosion": {"open": ["notice"], "closed": ["notice"], **_SURE},
    **{label: {"open": ["log"], "closed": ["notice"], **_SURE} for label in ("door_slam", "loud_noise")},
    "knife": {"hits": 3, "within_s": 2.2, "open": ["log"], "closed": ["log"]},
    **{
        label: {"open": ["log"], "closed": ["log"]}
        for label in ("siren", "baby_cry", "dog_bark", "car_horn", "doorbell")
    },
}
