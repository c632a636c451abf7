"""Periodic checks of a site: the opening hours, the CPU load and the disk."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from multisec.config import Hours
from multisec.events import Authority, Command, Event, Frame, Notice, State
from multisec.i18n.faults import Fault, FaultCode
from multisec.incidents.repository import MIN_FREE_BYTES
from multisec.plugins import HealthReporter, Report
from multisec.runtime.source_worker import SourceWorker

HOURS_SOURCE = "opening hours"
OVERLOAD_DROP_RATE, RECOVERY_DROP_RATE = 0.2, 0.05
LOW_FREE_BYTES = 500_000_000


class ClosingTimeMonitor:
    """Acts once for each closing time, even one that passed while the PC was off."""

    def __init__(self, last_checked: datetime) -> None:
        self._checked_until = last_checked

    def check(self, hours: Hours, state: State, now: datetime) -> list[Event]:
        due, checked_until = hours.due(now), self._checked_until
        # A clock set back an hour must not repeat a closing, but one that was years ahead has been corrected.
        self._checked_until = max(checked_until, now) if (checked_until - now).days < 1 else now
        if not due or due <= checked_until or state is not State.DISARMED:
            return []
        if hours.unarmed == "remind":
            return [Notice(source=HOURS_SOURCE, t=0, label="unarmed")]
        arm = Command(source=HOURS_SOURCE, t=0, label="arm", authority=Authority.KEY)
        return [arm, Notice(source=HOURS_SOURCE, t=0, label="auto_armed")]


class LoadMonitor:
    """Reports dropped frames, once for all cameras."""

    def __init__(self, report: Report) -> None:
        self._health = HealthReporter("PC", report)

    def check(self, sources: Iterable[SourceWorker]) -> None:
        counts = [source.runners[Frame].take_counts() for source in sources if Frame in source.runners]
        frame_count, dropped_count = sum(count for count, _ in counts), sum(count for _, count in counts)
        max_drop_rate = RECOVERY_DROP_RATE if self._health.problem else OVERLOAD_DROP_RATE
        self._health.set(Fault(FaultCode.OVERLOADED) if dropped_count > max_drop_rate * frame_count + 5 else "")


def find_disk_fault(data_directory: Path, is_writable: bool) -> Fault | str:
    free_bytes = LOW_FREE_BYTES
    with suppress(OSError):
        free_bytes = shutil.disk_usage(data_directory).free
    if free_bytes < MIN_FREE_BYTES:
        return Fault(FaultCode.DISK_FULL)
    if not is_writable:
        return Fault(FaultCode.WRITE_FAILED)
    return Fault(FaultCode.DISK_LOW) if free_bytes < LOW_FREE_BYTES else ""
