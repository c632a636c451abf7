"""The part of the alarm engine that outlives a restart."""

from dataclasses import dataclass, field

from multisec.alarm.contacts import ContactStates
from multisec.alarm.covert_policy import CovertHold
from multisec.alarm.fault_tracker import FaultTracker
from multisec.alarm.state_machine import AlarmStateMachine
from multisec.alarm.throttle import Throttle
from multisec.config.identities import DeviceKind, has_kind


@dataclass
class EngineState:
    """All times are on the site's clock, which continues across restarts."""

    machine: AlarmStateMachine = field(default_factory=AlarmStateMachine)
    hold: CovertHold = field(default_factory=CovertHold)
    faults: FaultTracker = field(default_factory=FaultTracker)
    throttle: Throttle = field(default_factory=Throttle)
    contacts: ContactStates = field(default_factory=ContactStates)
    bypassed_ids: set[str] = field(default_factory=set)
    refused_voice_count: int = 0
    """Attempts to disarm by voice since the shop was armed."""

    def resume(self, downtime_s: float) -> None:
        """A delay or an outage continues from where it was saved. A covert hold runs on while the PC is off."""
        if self.machine.deadline is not None:
            self.machine.deadline += downtime_s
        self.contacts.stale_ids = set(self.contacts.active)
        # Components other than sensors report nothing until they are used, so their old faults would never clear.
        self.faults.remove_records(lambda record: not has_kind(record.source_id, DeviceKind.SENSOR))
        for record in self.faults.records:
            record.onset_time += downtime_s
