"""Sends through Apprise, within the limits and conventions of the recipient's service."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from multisec.config import Recipient
from multisec.errors import MultisecError
from multisec.i18n.faults import Fault, FaultCode
from multisec.notifications.delivery import DeliveryError

TIMEOUT_S = 15
MIN_UPLOAD_BYTES_PER_S = 20_000  # attachments extend the deadline at this rate
MAX_TEMPLATE_CHARACTERS = 1000  # WhatsApp allows 1,024 in a body

logging.getLogger("apprise").disabled = True  # its warnings quote URLs, which hold tokens


@dataclass(frozen=True)
class ServiceProfile:
    max_attachment_bytes: int = 15_000_000
    accepts_clips: bool = True
    alarm_priority: str | int | None = None
    """Replaces the URL's `priority` for an alarm: the level that passes Do Not Disturb."""
    needs_template: bool = False


# By Apprise's class name.
PROFILES = {
    "NotifyNtfy": ServiceProfile(max_attachment_bytes=1_900_000, alarm_priority="max"),
    "NotifyPushover": ServiceProfile(max_attachment_bytes=2_500_000, accepts_clips=False, alarm_priority=1),
    "NotifyGotify": ServiceProfile(alarm_priority=10),
    "NotifyEmail": ServiceProfile(max_attachment_bytes=7_000_000),  # 10 MB in base64, Postfix's default limit
    "NotifyDiscord": ServiceProfile(max_attachment_bytes=7_500_000),
    "NotifyWhatsApp": ServiceProfile(needs_template=True),
}


class SendError(DeliveryError):
    def __init__(self, was_answered: bool, status: int | None) -> None:
        super().__init__(Fault(FaultCode.DELIVERY_FAILED), was_answered)
        self.status = status


class AppriseClient:
    def __init__(self, recipient: Recipient) -> None:
        from apprise import Apprise, AppriseAsset  # slow to import, and a trial has no recipient

        # These settings make Apprise send on the calling thread, where `limit_network` applies.
        self._apprise = Apprise(asset=AppriseAsset(async_mode=False, service_timeout=0))
        if not self._apprise.add(recipient.url.get_secret_value().strip()):
            raise MultisecError(f'The `url` of the recipient "{recipient.name}" is no Apprise URL. See docs/alerts.md.')
        services: list[Any] = list(self._apprise)
        profiles = [PROFILES.get(type(service).__name__, ServiceProfile()) for service in services]
        self._services = [
            (item, profile, getattr(item, "priority", None)) for item, profile in zip(services, profiles, strict=True)
        ]
        self.service_name = str(services[0].service_name)
        self.accepts_images = all(service.attachment_support for service in services)
        self.accepts_clips = self.accepts_images and all(profile.accepts_clips for profile in profiles)
        self.max_attachment_bytes = min(profile.max_attachment_bytes for profile in profiles)
        self._needs_one_line = any(profile.needs_template for profile in profiles)
        lacks_template = any(profile.needs_template and not service.template for service, profile, _ in self._services)
        self.standing_fault: Fault | str = Fault(FaultCode.TEMPLATE_REQUIRED) if lacks_template else ""

    def send(self, title: str, body: str, is_alarm: bool = False, attachments: Sequence[Path] = ()) -> None:
        from multisec.notifications.network_limits import limit_network  # it imports requests

        timeout_s = TIMEOUT_S + sum(path.stat().st_size for path in attachments) / MIN_UPLOAD_BYTES_PER_S
        for service, profile, url_priority in self._services:
            # urllib3 applies the connect timeout to the upload too.
            service.socket_connect_timeout = service.socket_read_timeout = timeout_s
            if profile.alarm_priority is not None:
                is_higher = isinstance(url_priority, int) and url_priority > int(profile.alarm_priority)
                service.priority = profile.alarm_priority if is_alarm and not is_higher else url_priority
        if self._needs_one_line:  # a template's parameter may hold no newline, no tab and no run of spaces
            title, body = "", " ".join(f"{title}\n{body}".replace("\n", " | ").split())[:MAX_TEMPLATE_CHARACTERS]
        with limit_network(timeout_s) as activity:
            is_delivered = self._apprise.notify(
                body, title, body_format="text", attach=[*map(str, attachments)] or None
            )
        if not is_delivered:
            raise SendError(activity.was_sent, activity.status)
