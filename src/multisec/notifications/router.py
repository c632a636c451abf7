"""Decides which recipients get which messages."""

from collections import defaultdict, deque
from dataclasses import replace

from multisec.alarm.responses import LIFE_SAFETY_RULES
from multisec.config import Config
from multisec.config.identities import DeviceKind, DeviceRegistry, has_kind
from multisec.events import Alarm, Command, Event, Notice, State, StateChange
from multisec.notifications.outbox import Outbox, OutboxMessage, Priority, create_reference
from multisec.runtime.clock import Clock

ALARM_LABELS = frozenset({"intrusion", "triggered", "sabotage", *LIFE_SAFETY_RULES})
ROUTINE_LABELS = frozenset({"trouble", "recovered", "summary", "refused"})
# When many sensors fail together, the first few get a message each, and the rest share one.
GROUPED_LABELS = frozenset({"trouble", "sabotage", "recovered"})
MAX_UNGROUPED_COUNT, GROUP_WINDOW_S, GROUP_DELAY_S = 2, 60, 10


class NotificationRouter:
    """It queues for every recipient who may see an event. A covert hold only delays delivery."""

    def __init__(self, outbox: Outbox, clock: Clock) -> None:
        self._outbox, self._clock = outbox, clock
        self._is_covert_by_id: dict[str, bool] = {}
        self._ungrouped_times: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MAX_UNGROUPED_COUNT))
        self._grouped_alarm_ids: deque[str] = deque(maxlen=256)

    def configure(self, config: Config, registry: DeviceRegistry) -> None:
        self._is_covert_by_id = {
            registry.find_id(DeviceKind.RECIPIENT, recipient.name): recipient.covert for recipient in config.recipients
        }

    def route_event(self, event: Event, covert_delay_s: float = 0) -> None:
        match event:
            case Alarm(covert=True, news=True) | Notice(news=True):
                message = self._create_message(event)
                if self._joins_group(event):
                    self._add_to_group(message)
                else:
                    self._add_for_recipients(replace(message, due_at=self._clock.now() + covert_delay_s * event.hidden))
            case Command() if event.incident:
                self._outbox.stop_repeats(
                    lambda message: (
                        message.incident == event.incident
                        and (not event.alarm_ids or message.alarm_id in event.alarm_ids)
                    )
                )
            case StateChange(label=State.DISARMED, commanded=True):
                self._outbox.stop_repeats(lambda message: message.priority is Priority.ALARM)

    def route_clip(self, event: Event, file: str) -> None:
        """Send the clip of an alarm as a second message."""
        if event.alarm_id not in self._grouped_alarm_ids:
            what = event.detail if event.label == "intrusion" and event.detail else event.label
            message = replace(
                self._create_message(event), id=create_reference(), fault=None, repeats=False, is_last=False
            )
            self._add_for_recipients(replace(message, priority=Priority.NOTICE, label="clip", detail=what, file=file))

    def _create_message(self, event: Event) -> OutboxMessage:
        message = OutboxMessage(
            priority=Priority.COVERT,
            label=event.label,
            source=event.source,
            source_id=event.source_id,
            event_time=event.t,
            wall_time=self._clock.to_wall_time(event.t),
            incident=event.incident,
            alarm_id=event.alarm_id,
            hidden=event.hidden,
            repeats=True,
        )
        if not isinstance(event, Notice):
            return message
        is_routine = event.label in ROUTINE_LABELS
        return replace(
            message,
            priority=Priority.ALARM
            if event.label in ALARM_LABELS
            else Priority.ROUTINE
            if is_routine
            else Priority.NOTICE,
            detail=event.detail,
            fault=event.fault,
            lasted_s=event.lasted_s,
            repeats=event.label == State.TRIGGERED and not event.is_last,
            is_last=event.is_last,
            suppressed=event.suppressed,
        )

    def _get_target_ids(self, message: OutboxMessage) -> list[str]:
        # A recipient's own outage is not sent to them. They learn its duration when they are reachable again.
        return [
            target_id
            for target_id, is_covert in self._is_covert_by_id.items()
            if (is_covert or not message.hidden) and (message.label, message.source_id) != ("trouble", target_id)
        ]

    def _add_for_recipients(self, message: OutboxMessage) -> None:
        for target_id in self._get_target_ids(message):
            self._outbox.add(replace(message, target_id=target_id))

    def _joins_group(self, event: Event) -> bool:
        if event.label not in GROUPED_LABELS or not has_kind(event.source_id, DeviceKind.SENSOR):
            return False
        times, now = self._ungrouped_times[event.label], self._clock.now()
        if len(times) == MAX_UNGROUPED_COUNT and now - times[0] < GROUP_WINDOW_S:
            return True
        times.append(now)
        return False

    def _add_to_group(self, message: OutboxMessage) -> None:
        """A group is a stored message that is not due yet, so a crash while it collects sensors loses none."""
        now = self._clock.now()
        self._grouped_alarm_ids.append(message.alarm_id)
        for target_id in self._get_target_ids(message):
            waiting = (other for other in self._outbox.get_queue(target_id) if other.due_at > now)
            if group := next((other for other in waiting if other.label == message.label), None):
                group = group if group.fault == message.fault else replace(group, fault=None, detail="")
                self._outbox.update(replace(group, other_sources=(*group.other_sources, message.source)))
            else:
                self._outbox.add(replace(message, target_id=target_id, due_at=now + GROUP_DELAY_S))
