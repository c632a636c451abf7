"""Restores a site's state and outbox at the start, from any released format or from the last good copy."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from multisec.alarm.covert_policy import CovertHold
from multisec.alarm.engine_state import EngineState
from multisec.alarm.responses import LIFE_SAFETY_RULES
from multisec.alarm.state_machine import AlarmStateMachine, Trip
from multisec.config.identities import DeviceKind, make_id
from multisec.events import State
from multisec.i18n.faults import FaultCode, as_fault
from multisec.integrations.station.router import PRIORITIES, STATION_ID, StationState
from multisec.notifications.outbox import OutboxMessage, Priority
from multisec.runtime.clock import MAX_COUNTED_DOWNTIME_S, Clock
from multisec.runtime.stored_state import SERIALIZER, SiteState
from multisec.storage.files import NewerFormatError
from multisec.storage.site_store import SiteStore, StoredSite

OUTBOX_1_FILE_NAME = "outbox.sqlite3"


@dataclass
class RestoredSite:
    state: SiteState
    messages: list[OutboxMessage] = field(default_factory=list)
    downtime_s: float = 0
    damage: list[FaultCode] = field(default_factory=list)


def restore_site(store: SiteStore, data_directory: Path, clock: Clock) -> RestoredSite:
    """Resume `clock`, too."""
    stored = store.load(_deserialize_site)
    if stored.state:
        site = _deserialize_site(stored)
        site.downtime_s = clock.resume(site.state.saved_at, stored.wall_time)
        site.state.engine.resume(clock.now() - site.state.saved_at)
        site.damage += [FaultCode.STATE_RESTORED] * stored.is_damaged
    else:
        site = RestoredSite(SiteState(clock.now()))
        if stored.is_damaged:  # in doubt, guard
            site.state.engine.machine.state = State.ARMED
            site.damage.append(FaultCode.STATE_LOST)
    if (path := data_directory / OUTBOX_1_FILE_NAME).exists():
        try:
            site.messages += _read_outbox_1(path, clock)
        except sqlite3.DatabaseError, ValueError, LookupError:
            site.damage.append(FaultCode.OUTBOX_LOST)
    return site


def _deserialize_site(stored: StoredSite) -> RestoredSite:
    if stored.state is None:
        return RestoredSite(SiteState(0))
    try:
        is_current = "engine" in stored.state
        state = (
            SERIALIZER.load(SiteState, stored.state)
            if is_current
            else _migrate_snapshot(stored.state, stored.wall_time)
        )
        state.get_unsaved_incidents()
    except (LookupError, TypeError) as error:
        raise ValueError("the stored state lacks a key") from error
    return RestoredSite(state, [SERIALIZER.load(OutboxMessage, message) for message in stored.messages.values()])


def _migrate_snapshot(snapshot: dict[str, Any], wall_time: float) -> SiteState:
    """Convert the state of log formats 1 and 2, whose times are relative to `wall_time`."""
    state, remaining_s = State(snapshot["state"]), snapshot["remaining_s"]
    machine = AlarmStateMachine(
        state,
        deadline=None if remaining_s is None else wall_time + remaining_s,
        trips=[Trip(rule_name, "") for rule_name in snapshot["evidence"]],
        is_audible=snapshot["audible"],
    )
    hold = CovertHold(authenticated_until=wall_time + snapshot["hold_s"])
    bypassed_ids = {make_id(DeviceKind.SENSOR, name) for name in snapshot.get("bypassed", ())}
    station = StationState(state.closed, int(state is State.TRIGGERED), covert_until=hold.authenticated_until)
    return SiteState(wall_time, EngineState(machine, hold, bypassed_ids=bypassed_ids), station)


def _read_outbox_1(path: Path, clock: Clock) -> list[OutboxMessage]:
    """Outbox format 1 was a file of its own. The site deletes it once its messages are committed."""
    with closing(sqlite3.connect(path)) as connection:
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > 1:
            raise NewerFormatError(path, version)
        rows = connection.execute("SELECT due, letter FROM letters ORDER BY rowid").fetchall()
    return [_migrate_message(due, json.loads(stored), clock) for due, stored in rows]


def _migrate_message(due: float, stored: dict[str, Any], clock: Clock) -> OutboxMessage:
    is_for_station, label = stored["lane"] == "station", stored["label"]
    priority = Priority.ALARM if label in LIFE_SAFETY_RULES else Priority(stored["urgency"])
    return OutboxMessage(
        id=stored["id"],
        target_id=STATION_ID if is_for_station else make_id(DeviceKind.RECIPIENT, stored["lane"].partition(":")[2]),
        priority=PRIORITIES[label] if is_for_station else priority,
        label=label,
        source=stored["source"],
        source_id=make_id(DeviceKind.SENSOR, stored["source"]) if is_for_station else "",
        event_time=clock.now() - min(max(0, clock.get_wall_time() - stored["time"]), MAX_COUNTED_DOWNTIME_S) - 1,
        wall_time=stored["time"],
        due_at=clock.now() + min(due - clock.get_wall_time(), stored["wait_s"]),
        detail=stored["detail"],
        fault=as_fault(stored["detail"]) if label in ("trouble", "refused") else None,
        lasted_s=stored["lasted_s"],
        incident=stored["incident"],
        hidden=stored["hidden"],
        file=stored["file"],
        repeats=not is_for_station and (priority is Priority.COVERT or label == State.TRIGGERED),
        delivered_count=stored["repeats"],
    )
