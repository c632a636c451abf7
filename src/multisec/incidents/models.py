"""The record of an incident. Its field names are the keys of `incident.json` and of the API."""

import secrets
import time
from typing import Any, Literal

from pydantic import BaseModel, model_validator

from multisec.events import Box

ID_PATTERN = r"\d{8}-\d{6}-[0-9a-f]{6}"
INTERNAL_FIELDS = {"site_time", "revision"}


def create_incident_id(wall_time: float) -> str:
    """Unique even if the wall clock is set back."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(wall_time))}-{secrets.token_hex(3)}"


class EvidenceItem(BaseModel):
    file: str
    kind: Literal["picture", "plain", "clip", "sound"]
    """A `plain` image is the same as a `picture`, without boxes."""
    source: str
    label: str
    """The rule that it was recorded for."""
    found: bool
    """This source gave the evidence, rather than being near one that did."""
    at_s: float = 0
    """How far into a clip the rule matched."""
    boxes: list[tuple[str, Box]] = []


class AlarmRecord(BaseModel):
    """An alarm or a notice that the recipients were sent."""

    id: str
    label: str
    source: str
    source_id: str = ""
    time: float
    acknowledged_by: str = ""


class Incident(BaseModel):
    format: Literal[1] = 1
    id: str
    time: float
    """Unix seconds."""
    site_time: float
    """The same moment on the site's clock, which its age is measured by."""
    revision: int = 0
    labels: list[str] = []
    sources: list[str] = []
    covert: bool = False
    alarms: list[AlarmRecord] = []
    acknowledged_by: str = ""
    """Empty while any of `alarms` is unacknowledged."""
    confirmed_by: str = ""
    reported: bool = False
    """A hold-up report for it was queued for the monitoring station."""
    verdict: Literal["real", "false"] | None = None
    keep: bool = False
    items: list[EvidenceItem] = []

    @model_validator(mode="before")
    @classmethod
    def _add_fields_missing_from_first_release(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or "site_time" in stored:
            return stored
        reported = bool(stored.get("confirmed_by") or {"duress", "holdup"} & set(stored.get("labels", ())))
        return stored | {"site_time": stored.get("time"), "reported": reported}

    def to_reply(self) -> dict[str, Any]:
        return self.model_dump(exclude=INTERNAL_FIELDS)
