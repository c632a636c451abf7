"""When the shop is open."""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from multisec.config.section import AnyCase, Section

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
CLOCK = r"\s*([01]?\d|2[0-3]|24(?=[:.]00))[:.]([0-5]\d)\s*"


def _spans(text: str) -> Iterator[tuple[timedelta, timedelta]]:
    """From midnight. A closing that is not after its opening falls on the next day."""
    for part in text.split(",") if text else ():
        if not (times := re.fullmatch(f"{CLOCK}[-–]{CLOCK}", part)):
            raise ValueError('write the hours as "09:00-21:00", or "09:00-14:00, 16:00-20:00", on a 24-hour clock')
        opens, closes = (timedelta(hours=int(times[at]), minutes=int(times[at + 1])) for at in (1, 3))
        yield opens, closes + timedelta(days=closes <= opens)


Day = Annotated[
    str,
    AfterValidator(lambda text: text if list(_spans(text)) else ""),
    Field(max_length=100, description="That day's opening hours."),
]


class Hours(Section):
    mon: Day = ""
    tue: Day = ""
    wed: Day = ""
    thu: Day = ""
    fri: Day = ""
    sat: Day = ""
    sun: Day = ""
    grace_min: float = Field(30, ge=0, le=720, description="How long after closing it waits for someone to arm.")
    unarmed: Annotated[Literal["remind", "arm"], AnyCase] = Field("remind", description="What it does if nobody has.")

    def due(self, now: datetime) -> datetime | None:
        """When the shop should have been armed, unless it is open now or that time is still to come."""
        days = (now.date() - timedelta(days=ago) for ago in range(9))
        ends = [closes for day in days for opens, closes in self._on(day) if opens <= now]
        due = max(ends) + timedelta(minutes=self.grace_min) if ends else None
        return due if due and due <= now else None

    def _on(self, day: date) -> list[tuple[datetime, datetime]]:
        midnight = datetime(day.year, day.month, day.day)
        return [(midnight + opens, midnight + closes) for opens, closes in _spans(getattr(self, DAYS[day.weekday()]))]
