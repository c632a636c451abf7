"""The owner's password, each person's PINs, and the keys of browsers, phones and programs."""

import hmac
import json
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from multisec.auth.accounts_file import AccountsFile
from multisec.auth.models import AccountsData, Key, KeyKind, Person, Role
from multisec.errors import MultisecError

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 200
MAX_SIGN_IN_COUNT = 20  # the oldest is signed out
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # OWASP's first choice
_HASH_LOCK = Lock()  # each hash takes 19 MB


class PinConflictError(Exception):
    pass


class PinMatch(NamedTuple):
    name: str
    is_duress: bool


class Accounts:
    def __init__(self, data_directory: Path) -> None:
        self.file = AccountsFile(data_directory)

    @property
    def stored(self) -> AccountsData:
        return self.file.read()

    @contextmanager
    def edit(self, must_persist: bool = True) -> Iterator[AccountsData]:
        """Unless `must_persist`, a change that cannot be written applies in memory, and is written later."""
        with self.file.lock:
            yield (draft := self.stored.model_copy(deep=True))
            if (draft := AccountsData.model_validate(draft.model_dump())) != self.stored:
                self.file.write(draft, must_persist)

    def set_password(self, password: str) -> None:
        """Sign the owner out everywhere, too."""
        if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
            raise MultisecError(f"A password takes {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters.")
        with _HASH_LOCK:
            password_hash = _HASHER.hash(_encode_text(password))
        with self.edit() as stored:
            stored.password, stored.keys = password_hash, [key for key in stored.keys if key.kind != "sign-in"]

    def verify_password(self, password: str) -> bool:
        password_hash = self.stored.password
        with suppress(VerificationError), _HASH_LOCK:
            return bool(password_hash) and _HASHER.verify(password_hash, _encode_text(password))
        return False

    def save_person(self, name: str, new_name: str = "", pin: str = "", duress_pin: str | None = "") -> None:
        """Create or update a person. An empty value keeps the current one, and a `duress_pin` of None removes it.

        Raise `PinConflictError` unless all PINs differ. A duress PIN is never derived from another.
        """
        pin_hash, duress_hash = (self._hash_pin(code) if code else "" for code in (pin, duress_pin))
        with self.edit() as stored:
            person = stored.people.setdefault(name, Person(id=f"person:{secrets.token_hex(8)}", pin=pin_hash))
            person.pin = pin_hash or person.pin
            person.duress_pin = "" if duress_pin is None else duress_hash or person.duress_pin
            hashes = [code for other in stored.people.values() for code in (other.pin, other.duress_pin) if code]
            if len(hashes) != len(set(hashes)):
                raise PinConflictError
            stored.people = {(new_name or key) if key == name else key: value for key, value in stored.people.items()}

    def remove_person(self, name: str) -> None:
        """Revoke their phones and tokens, too."""
        with self.edit() as stored:
            if person := stored.people.pop(name, None):
                stored.keys = [key for key in stored.keys if key.person_id != person.id]

    def find_pin(self, pin: str) -> PinMatch | None:
        pin_hash = self._hash_pin(pin)
        matches = [
            PinMatch(name, is_duress)
            for name, person in self.stored.people.items()
            for is_duress, code in ((False, person.pin), (True, person.duress_pin))
            if hmac.compare_digest(code, pin_hash)
        ]
        return matches[0] if matches else None

    def issue_key(self, name: str, role: Role, kind: KeyKind, person_id: str = "", sensor_id: str = "") -> str:
        """Return the new key's token, which is not stored. A sign-in works on a full disk."""
        token = secrets.token_urlsafe(32)
        with self.edit(must_persist=kind != "sign-in") as stored:
            digest = _compute_digest(token)
            stored.keys.append(
                Key(name=name, role=role, kind=kind, digest=digest, person_id=person_id, sensor_id=sensor_id)
            )
            expired = [key for key in stored.keys if key.kind == "sign-in"][:-MAX_SIGN_IN_COUNT]
            stored.keys = [key for key in stored.keys if key not in expired]
        return token

    def find_key(self, token: str) -> Key | None:
        digest = _compute_digest(token)
        return next((key for key in self.stored.keys if key.digest == digest), None)

    def sign(self, *values: str) -> str:
        """The first value names the purpose. "PIN", "reply" and "known" are part of stored data and sent links."""
        return hmac.new(self.stored.secret.encode(), json.dumps(values).encode(), sha256).hexdigest()[:24]

    def _hash_pin(self, pin: str) -> str:
        salt = bytes.fromhex(self.sign("PIN"))
        with _HASH_LOCK:
            return _HASHER.hash(_encode_text(pin), salt=salt)


def _encode_text(text: str) -> bytes:
    """Keyboards differ in how they compose ñ."""
    return unicodedata.normalize("NFKC", text).encode(errors="replace")


def _compute_digest(token: str) -> str:
    return sha256(_encode_text(token)).hexdigest()
