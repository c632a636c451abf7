"""Prepares an outbox message for one recipient: its text, its link, and attachments that the service accepts."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from multisec.config import Config, Recipient
from multisec.errors import MultisecError
from multisec.events import State
from multisec.incidents.models import Incident
from multisec.incidents.service import IncidentService
from multisec.media.transcoding import shrink_clip, shrink_image
from multisec.notifications.apprise_client import AppriseClient, SendError
from multisec.notifications.formatting import MessageContext, format_message
from multisec.notifications.outbox import OutboxMessage, Priority
from multisec.runtime.clock import Clock

MAX_IMAGE_COUNT = 2
MAX_CLIP_REJECTIONS = 4  # each halves the size. After the last, a text says where the clip is.
MAX_CLIP_AGE_S = 86400  # after which any failure that the service answers counts as a rejection
TRANSIENT_STATUSES = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS


@dataclass(frozen=True)
class ChannelContext:
    clock: Clock
    incidents: IncidentService
    get_config: Callable[[], Config]
    get_name: Callable[[str], str | None]
    """The current name of a device id."""
    is_held: Callable[[], bool]
    is_waiting_for_images: Callable[[str], bool]
    """By alarm id."""
    create_reply_code: Callable[[str, str, str], str]
    """From an incident id, a recipient id and an alarm id."""


def send_test_message(recipient: Recipient, config: Config) -> None:
    message = OutboxMessage(priority=Priority.ROUTINE, label="test", source="command line", event_time=0, wall_time=0)
    client = AppriseClient(recipient)
    if client.standing_fault:
        raise MultisecError(client.standing_fault)
    client.send(*format_message(message, config, MessageContext(wall_time=time.time())))


class RecipientChannel:
    heartbeat_interval_s: float | None = None

    def __init__(self, recipient: Recipient, context: ChannelContext) -> None:
        self.name, self._is_covert, self._context = recipient.name, recipient.covert, context
        self._client = AppriseClient(recipient)
        self.standing_fault = self._client.standing_fault
        self._is_during_hold = False
        self._rejection_counts: dict[str, int] = {}  # of attachments, by message key

    def is_ready(self, message: OutboxMessage) -> bool:
        """A phone in the shop must not ring during a hold, even for an older message. A disarm is sent as usual."""
        self._is_during_hold = self._context.is_held()
        if not self._is_covert and (message.hidden or (self._is_during_hold and message.label != State.DISARMED)):
            return False
        return not (self._client.accepts_images and self._context.is_waiting_for_images(message.alarm_id))

    def send(self, message: OutboxMessage | None) -> None:
        assert message
        message = replace(message, source=self._context.get_name(message.source_id) or message.source)
        incident = self._context.incidents.repository.get(message.incident)
        paths = self._find_attachments(message, incident) if incident else []
        if message.file and not paths:
            return
        rejection_count = self._rejection_counts.get(message.key, 0)
        # If it is the image that a service refuses, the text must still get through.
        if rejection_count >= MAX_CLIP_REJECTIONS if message.file else rejection_count % 2:
            paths = []
        try:
            self._send_with_attachments(message, incident, paths, rejection_count if message.file else 0)
        except SendError as error:
            self._rejection_counts[message.key] = rejection_count + self._is_rejection(message, error)
            raise
        self._rejection_counts.pop(message.key, None)

    def _send_with_attachments(
        self, message: OutboxMessage, incident: Incident | None, paths: list[Path], halving_count: int
    ) -> None:
        largest_bytes = max((path.stat().st_size for path in paths), default=0)
        max_bytes = min(self._client.max_attachment_bytes, largest_bytes) >> halving_count
        with ExitStack() as stack:
            if largest_bytes > max_bytes:
                try:
                    directory = Path(stack.enter_context(TemporaryDirectory()))
                    for path in paths:
                        (directory / path.name).write_bytes(
                            (shrink_clip if message.file else shrink_image)(path, max_bytes)
                        )
                    paths = [directory / path.name for path in paths]
                except OSError, av.FFmpegError, MultisecError:
                    paths = []
            context = replace(self._create_context(message, incident), is_clip_omitted=bool(message.file and not paths))
            title, body = format_message(message, self._context.get_config(), context)
            self._client.send(title, body, message.priority <= Priority.ALARM, paths)

    def _is_rejection(self, message: OutboxMessage, error: SendError) -> bool:
        """An outage, of the network or of the service, uses up none of a clip's attempts."""
        if not message.file or self._context.clock.now() - message.event_time > MAX_CLIP_AGE_S:
            return error.was_answered
        return (
            bool(error.status and error.status < HTTPStatus.INTERNAL_SERVER_ERROR)
            and error.status not in TRANSIENT_STATUSES
        )

    def _create_context(self, message: OutboxMessage, incident: Incident | None) -> MessageContext:
        clock, address, reply_link = self._context.clock, self._context.get_config().panel.address, ""
        if address and incident and message.priority <= Priority.ALARM:
            code = self._context.create_reply_code(message.incident, message.target_id, message.alarm_id)
            reply_link = f"{address.rstrip('/')}/reply#{code}"
        wall_time = clock.to_wall_time(message.event_time, message.wall_time)
        is_covert_alarm = message.priority is Priority.COVERT
        return MessageContext(
            wall_time=wall_time,
            delay_s=clock.get_wall_time() - wall_time,
            reply_link=reply_link,
            is_during_hold=self._is_covert and self._is_during_hold,
            needs_confirmation=bool(
                is_covert_alarm and incident and self._context.incidents.awaits_confirmation(incident)
            ),
        )

    def _find_attachments(self, message: OutboxMessage, incident: Incident) -> list[Path]:
        is_accepted = self._client.accepts_clips if message.file else self._client.accepts_images
        if not is_accepted or (incident.covert and not self._is_covert):
            return []
        images = [item for item in incident.items if item.kind == "picture"]
        own_images = [item for item in images if item.label in (message.label, message.detail)] or images
        names = [message.file] if message.file else [item.file for item in reversed(own_images[-MAX_IMAGE_COUNT:])]
        paths = (self._context.incidents.repository.get_path(incident.id, name) for name in names)
        return [path for path in paths if path.is_file()]
