"""Holds each device's health, and decides which faults are trouble, which are sabotage, and when each is sent."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from multisec.alarm.throttle import MAX_SENT_COUNT, Throttle, ThrottleKey
from multisec.config.identities import DeviceKind, has_kind
from multisec.events import Health, Notice, State
from multisec.i18n.faults import Fault, FaultCode

RECOVERY_TIMEOUT_S = 300  # without a fault, before a device is reported as recovered
LOSS_TIMEOUT_S = 30  # before the loss of a sensor is sabotage
LONG_OUTAGE_S = 600  # an outage that is sent despite the throttle; it doubles with each such message
# One outage may show as any of these, from one reconnection attempt to the next.
OFFLINE_CODES = frozenset(
    {
        FaultCode.NO_DATA,
        FaultCode.NO_VIDEO,
        FaultCode.STREAM_NOT_FOUND,
        FaultCode.CONNECTION_REFUSED,
        FaultCode.TIMEOUT,
        FaultCode.STREAM_CLOSED,
        FaultCode.STREAM_ERROR,
        FaultCode.PHONE_TIMEOUT,
        FaultCode.MICROPHONE_STOPPED,
        FaultCode.MICROPHONE_NOT_FOUND,
        FaultCode.AUDIO_DEVICE_ERROR,
        FaultCode.WEBCAM_STOPPED,
        FaultCode.WEBCAM_NOT_FOUND,
        FaultCode.CONTACT_OFFLINE,
        FaultCode.BROKER_UNREACHABLE,
    }
)
LOSS_CODES = OFFLINE_CODES | {FaultCode.LOGIN_BACKOFF, FaultCode.SILENT, FaultCode.BROKER_REFUSED}
# FROZEN is excluded: a camera that removes all noise sends identical frames of an empty shop.
TAMPER_CODES = frozenset({FaultCode.COVERED, FaultCode.BLINDED, FaultCode.TURNED, FaultCode.NO_SIGNAL})


@dataclass
class FaultRecord:
    """One device's faults, from the first until it has worked for `RECOVERY_TIMEOUT_S`."""

    source_id: str
    source: str
    hidden: bool
    fault: Fault
    start_time: float
    onset_time: float
    """Of the current outage. A new cause begins a new outage."""
    end_time: float | None = None
    may_be_sabotage: bool = False
    """The current outage blinds a sensor, and began after the shop was armed."""
    is_evaluated: bool = False
    """The current outage has had its notice, or needs none."""
    is_deferred: bool = False
    """The throttle suppressed its notice, which is sent after all if the outage lasts."""
    was_notified: bool = False
    notified_causes: list[str] = field(default_factory=list)

    @property
    def cause(self) -> str:
        return _get_cause(self.fault)


@dataclass
class FaultTracker:
    records: list[FaultRecord] = field(default_factory=list)

    def get_active_records(self) -> list[FaultRecord]:
        return [record for record in self.records if record.end_time is None]

    def update(self, health: Health, state: State, now: float) -> bool:
        """Return whether `health` differs from the device's last known health."""
        record = next((r for r in self.records if (r.source_id, r.hidden) == (health.source_id, health.hidden)), None)
        previous = record.fault if record and record.end_time is None else None
        if not health.fault:
            if record and previous:
                record.end_time = now
            return previous is not None
        onset_time = now - health.lasted_s
        if not record:
            record = FaultRecord(health.source_id, health.source, health.hidden, health.fault, onset_time, onset_time)
            self.records.append(record)
        if previous is None or _get_cause(previous) != _get_cause(health.fault):
            is_blind = has_kind(health.source_id, DeviceKind.SENSOR) and health.fault.code in LOSS_CODES | TAMPER_CODES
            record.may_be_sabotage = is_blind and state is not State.DISARMED
            record.onset_time, record.end_time, record.is_evaluated, record.is_deferred = onset_time, None, False, False
        record.fault = health.fault
        return health.fault != previous

    def collect_notices(
        self, state: State, is_muted: Callable[[str], bool], throttle: Throttle, now: float
    ) -> list[Notice]:
        """A muted source's fault is sent when the muting ends, if it lasts until then."""
        notices = []
        for record in list(self.records):
            if record.end_time is None:
                if not is_muted(record.source_id) and (notice := _evaluate_outage(record, state, throttle, now)):
                    notices.append(notice)
            elif now >= record.end_time + RECOVERY_TIMEOUT_S:
                self.records.remove(record)
                if record.was_notified:
                    notice = _create_notice(record, "recovered", now)
                    notices.append(replace(notice, detail="", fault=None, lasted_s=record.end_time - record.start_time))
        return notices

    def reset_notifications(self, source_id: str) -> None:
        """The device was reconfigured, so its next outage is sent even if the cause is the same."""
        for record in self.records:
            if record.source_id == source_id:
                record.notified_causes = []

    def remove_records(self, predicate: Callable[[FaultRecord], bool]) -> None:
        self.records = [record for record in self.records if not predicate(record)]


def _evaluate_outage(record: FaultRecord, state: State, throttle: Throttle, now: float) -> Notice | None:
    if record.is_evaluated and not record.is_deferred:
        return None
    record.may_be_sabotage &= state is not State.DISARMED
    label, duration_s = "sabotage" if record.may_be_sabotage else "trouble", now - record.onset_time
    if record.may_be_sabotage:
        if not state.closed or (record.fault.code in LOSS_CODES and duration_s < LOSS_TIMEOUT_S):
            return None
    elif record.cause in record.notified_causes:
        record.is_evaluated, record.is_deferred = True, False
        return None
    key = ThrottleKey(f"hidden {label}" if record.hidden else label, record.cause, record.source_id)
    excess_count = throttle.get_sent_count(key, now) - MAX_SENT_COUNT
    if excess_count >= 0 and duration_s < LONG_OUTAGE_S * 2**excess_count:
        if record.is_deferred:
            return None
        record.is_evaluated = record.is_deferred = True
        throttle.record_suppressed(key, None if record.hidden else label, record.source, now)
        return replace(_create_notice(record, label, record.onset_time), news=False)
    record.is_evaluated, record.is_deferred, record.was_notified = True, False, True
    record.notified_causes = [*{*record.notified_causes, record.cause}]
    return replace(_create_notice(record, label, record.onset_time), is_last=throttle.record_sent(key, now))


def _create_notice(record: FaultRecord, label: str, t: float) -> Notice:
    return Notice(
        source=record.source,
        source_id=record.source_id,
        t=t,
        label=label,
        detail=str(record.fault),
        fault=record.fault,
        hidden=record.hidden,
    )


def _get_cause(fault: Fault) -> str:
    return "offline" if fault.code in OFFLINE_CODES else fault.code.value
