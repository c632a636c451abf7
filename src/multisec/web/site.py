"""What the routes share."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

from multisec.auth.limits import LoginBackoff, RateLimiter
from multisec.auth.models import Key, Role
from multisec.runtime.config_reloader import ConfigReloader
from multisec.runtime.site import SiteRuntime

TICKET_S, MOST_TICKETS = 600, 50


class Tickets[Held]:
    """Secret codes that each stand for something, for a few minutes."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[float, Held]] = {}

    def issue(self, held: Held) -> str:
        code = secrets.token_urlsafe(18)
        self._held = dict(list(self._held.items())[-MOST_TICKETS:]) | {code: (time.monotonic() + TICKET_S, held)}
        return code

    def get(self, code: str) -> Held | None:
        until, held = self._held.get(code, (0, None))
        return held if time.monotonic() < until else None

    def spend(self, code: str) -> None:
        self._held.pop(code, None)

    def revoke_matching(self, predicate: Callable[[Held], bool]) -> None:
        self._held = {code: entry for code, entry in self._held.items() if not predicate(entry[1])}


@dataclass(frozen=True)
class Invitation:
    name: str
    role: Role
    camera: bool
    microphone: bool
    voice_control: bool
    person_id: str


class Site:
    def __init__(self, runtime: SiteRuntime, reloader: ConfigReloader, origin: str) -> None:
        assert runtime.reporting
        self.runtime, self.reporting, self.edit_config, self.origin = runtime, runtime.reporting, reloader.edit, origin
        self.data, self.incidents = runtime.reporting.data, runtime.reporting.incidents
        self.accounts = self.data.accounts
        self.pc_token, self.setup_token = secrets.token_urlsafe(32), secrets.token_urlsafe(18)
        self.invitations, self.camera_urls = Tickets[Invitation](), Tickets[str]()
        self.redeeming = Lock()
        """Held while a single-use code is checked and spent."""
        self.login_backoff = LoginBackoff(runtime.clock)
        self.requests = RateLimiter(runtime.clock, per_s=60, burst=300)
        self.alarm_requests = RateLimiter(runtime.clock, per_s=20, burst=300)
        """For the routes that can carry duress, which a device's other traffic must not use up."""
        self.sound_s = RateLimiter(runtime.clock, per_s=2, burst=30)
        self.pictures = RateLimiter(runtime.clock, per_s=31, burst=31)

    def get_sensor_name(self, key: Key) -> str:
        return self.runtime.registry.names_by_id.get(key.sensor_id, key.name)

    @property
    def link(self) -> str:
        """Until the owner has a password, it holds the set-up token."""
        return self.origin if self.accounts.stored.password else f"{self.origin}/setup#{self.setup_token}"
