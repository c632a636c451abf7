"""The content of `accounts.json`. The field names are its keys. It holds hashes, never a password, PIN or token."""

import secrets
import time
import unicodedata
from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from multisec.config.identities import DeviceKind, DeviceRegistry


class Role(StrEnum):
    OWNER = "owner"
    STAFF = "staff"
    SENSOR = "sensor"


KeyKind = Literal["sign-in", "phone", "token"]


class Key(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    name: str
    role: Role
    kind: KeyKind
    made: float = Field(default_factory=time.time)
    digest: str = ""
    person_id: str = ""
    """Whose phone or token it is. It is revoked with that person."""
    sensor_id: str = ""
    """The phone or contact that a sensor's key reports for."""


class Person(BaseModel):
    id: str = ""
    pin: str
    duress_pin: str = ""


class AccountsData(BaseModel):
    format: Literal[1] = 1
    secret: str = Field(default_factory=lambda: secrets.token_hex(32))
    """Signs reply links, and gives all PINs one salt, so that one hash identifies a PIN's owner."""
    password: str = ""
    people: dict[str, Person] = {}
    keys: list[Key] = []

    @model_validator(mode="after")
    def link_keys_to_people(self) -> Self:
        """A phone or token that bears a person's name is theirs, and stays theirs when either is renamed."""
        for name, person in self.people.items():
            person.id = person.id or f"person:{name}"  # the first release stored no ids
        for key in self.keys:
            if not key.person_id and key.kind != "sign-in" and key.role is not Role.SENSOR:
                key.person_id = self.people[owner].id if (owner := self.find_person_name(key.name)) else ""
        return self

    def link_keys_to_sensors(self, registry: DeviceRegistry) -> None:
        for key in (key for key in self.keys if key.role is Role.SENSOR):
            key.name = registry.names_by_id.get(key.sensor_id, key.name)
            key.sensor_id = registry.find_id(DeviceKind.SENSOR, key.name) or key.sensor_id

    def find_person_name(self, typed_name: str) -> str | None:
        """Ignore case, accents and spacing, unless two stored names differ only in those."""
        if typed_name in self.people:
            return typed_name
        return next((name for name in self.people if _normalize_name(name) == _normalize_name(typed_name)), None)


def _normalize_name(name: str) -> list[str]:
    letters = (letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return "".join(letters).casefold().split()
