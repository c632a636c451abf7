"""Disarms by PIN, for the panel and for MQTT."""

from typing import Protocol

from multisec.auth.accounts import Accounts
from multisec.auth.limits import FREE_ATTEMPT_COUNT, LoginBackoff, RateLimitError
from multisec.events import Authority, Command, Event, Notice
from multisec.runtime.clock import Clock

REPLY_TIME_S = 0.3  # every reply is padded to this, which covers the hash and the commit
DURESS_DELAY_S = 0.6  # images and messages wait this long, so that their CPU load cannot show in the reply's timing


class Submit(Protocol):
    def __call__(self, *events: Event, covert_delay_s: float = 0) -> None: ...


class Keypad:
    def __init__(self, accounts: Accounts, submit: Submit, clock: Clock) -> None:
        self._accounts, self._submit, self._clock, self._backoff = accounts, submit, clock, LoginBackoff(clock)

    def enter_pin_in_constant_time(self, pin: str, device_name: str, client: str) -> bool:
        reply_at = self._clock.now() + REPLY_TIME_S
        try:
            return self.enter_pin(pin, device_name, client)
        finally:
            self._clock.sleep(reply_at - self._clock.now())

    def enter_pin(self, pin: str, device_name: str, client: str) -> bool:
        """Return whether `pin` is anyone's.

        After several wrong ones from `client`, raise `RateLimitError` and do not disarm. A duress PIN still alarms.
        """
        try:
            attempt_number, rate_limit_error = self._backoff.begin_attempt(client), None
        except RateLimitError as error:
            attempt_number, rate_limit_error = 0, error
        if match := self._accounts.find_pin(pin):
            labels = ["disarm"] * (not rate_limit_error) + ["duress"] * match.is_duress
            commands = (
                Command(source=match.name, t=0, label=label, detail=device_name, authority=Authority.KEY)
                for label in labels
            )
            self._submit(*commands, covert_delay_s=DURESS_DELAY_S)
        elif attempt_number == FREE_ATTEMPT_COUNT:
            self._submit(Notice(source=device_name, t=0, label="wrong_pin"))
        if rate_limit_error:
            raise rate_limit_error
        if match:
            self._backoff.reset(client)
        return match is not None
