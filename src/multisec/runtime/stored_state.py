"""The stored form of a site's state and of its outbox messages."""

from dataclasses import dataclass, field
from typing import Any

from multisec.alarm.contacts import ContactStates
from multisec.alarm.covert_policy import CovertHold
from multisec.alarm.engine_state import EngineState
from multisec.alarm.fault_tracker import FaultRecord, FaultTracker
from multisec.alarm.state_machine import AlarmStateMachine, Trip
from multisec.alarm.throttle import Throttle, ThrottleEntry, ThrottleKey
from multisec.config.identities import Identity
from multisec.events import SuppressedCount
from multisec.i18n.faults import Fault
from multisec.incidents.models import Incident
from multisec.integrations.station.router import StationState
from multisec.notifications.outbox import OutboxMessage
from multisec.storage.serializer import Serializer


@dataclass
class SiteState:
    saved_at: float
    """On the site's clock."""
    engine: EngineState = field(default_factory=EngineState)
    station: StationState = field(default_factory=StationState)
    devices: list[Identity] = field(default_factory=list)
    unsaved_incidents: list[dict[str, Any]] = field(default_factory=list)

    def get_unsaved_incidents(self) -> list[Incident]:
        return [Incident.model_validate(stored) for stored in self.unsaved_incidents]


# The names in these strings are the stored format. After renaming an attribute, write `stored_key=new_name`.
SERIALIZER = Serializer(
    {
        SiteState: "saved_at engine station devices unsaved_incidents",
        EngineState: "machine hold faults throttle contacts bypassed_ids refused_voice_count",
        AlarmStateMachine: "state deadline closed_at trips is_audible incident_id",
        Trip: "rule_name source_id is_last",
        CovertHold: "authenticated_until unauthenticated_until",
        FaultTracker: "records",
        FaultRecord: "source_id source hidden fault start_time onset_time end_time may_be_sabotage is_evaluated"
        " is_deferred was_notified notified_causes",
        Fault: "code parameters",
        Throttle: "entries suppressed summary_due_at",
        ThrottleEntry: "key last_time sent_count",
        ThrottleKey: "response cause source_id",
        SuppressedCount: "label source repeat_count",
        ContactStates: "active releasing_ids momentary_ids stale_ids",
        StationState: "is_closed is_triggered burglary_count intruder_source_id is_verified covert_until"
        " had_covert_alarm abort_until",
        Identity: "id name section fingerprint zone is_retired former_names generation",
        OutboxMessage: "id target_id priority label source source_id event_time wall_time due_at detail fault lasted_s"
        " incident alarm_id hidden file repeats delivered_count is_last suppressed other_sources",
    }
)
