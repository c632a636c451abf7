"""Stable ids for the devices of a config, which survive a rename in the panel or in the file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from hashlib import sha256
from itertools import count

from multisec.config import PHONE, Config, Contact, Input, Recipient, Relay

MAX_ZONE = 999  # Contact ID has three digits
MAX_RETIRED_COUNT = 200
MAX_FORMER_NAMES = 10


class DeviceKind(StrEnum):
    SENSOR = "sensor"
    RECIPIENT = "recipient"
    RELAY = "relay"
    SYSTEM = "system"


KINDS_BY_SECTION = {
    "cameras": DeviceKind.SENSOR,
    "microphones": DeviceKind.SENSOR,
    "contacts": DeviceKind.SENSOR,
    "recipients": DeviceKind.RECIPIENT,
    "relays": DeviceKind.RELAY,
}


def make_id(kind: DeviceKind, key: str) -> str:
    """A device's `key` is its first name, so the same ids result if the stored registry is lost."""
    return f"{kind}:{key}"


def get_key(device_id: str) -> str:
    return device_id.partition(":")[2]


def has_kind(device_id: str, kind: DeviceKind) -> bool:
    return device_id.partition(":")[0] == kind


@dataclass(frozen=True)
class Identity:
    id: str
    name: str
    section: str
    fingerprint: str
    """A hash of the device's address. Empty for a phone or an HTTP contact, which have none."""
    zone: int = 0
    """A sensor's number at the monitoring station."""
    is_retired: bool = False
    """It has left the config. The record stays, so that it gets its id and zone back if it returns."""
    former_names: tuple[str, ...] = ()
    generation: int = 0
    """How often one edit changed both its name and its address, which may have made it another person."""


class DeviceRegistry:
    """Immutable: `reconcile` returns a new registry."""

    def __init__(self, identities: Iterable[Identity] = ()) -> None:
        self.identities = tuple(identities)
        self._zones = {identity.id: identity.zone for identity in self.identities}
        self.generations = {identity.id: identity.generation for identity in self.identities}
        active = [identity for identity in self.identities if not identity.is_retired]
        self.names_by_id = {identity.id: identity.name for identity in active}
        self._ids = {(KINDS_BY_SECTION[identity.section], identity.name): identity.id for identity in active}

    def find_id(self, kind: DeviceKind, name: str) -> str:
        """Return "" if the config has no such device."""
        return self._ids.get((kind, name), "")

    def get_zone(self, device_id: str) -> int:
        return self._zones.get(device_id, 0)

    def reconcile(self, config: Config) -> DeviceRegistry:
        entries = [
            Identity("", entry.name, section, _compute_fingerprint(entry))
            for section in KINDS_BY_SECTION
            for entry in getattr(config, section)
        ]
        matches = _match_entries(entries, list(self.identities))
        unmatched = [identity for identity in self.identities if identity not in matches.values()]
        retired = [replace(identity, is_retired=True) for identity in unmatched][:MAX_RETIRED_COUNT]
        used_ids = {identity.id for identity in self.identities}
        free_zones = _iterate_free_zones({identity.zone for identity in (*matches.values(), *retired)})
        active = []
        for entry in entries:
            kind = KINDS_BY_SECTION[entry.section]
            if known := matches.get(entry):
                former_names = (name for name in dict.fromkeys((known.name, *known.former_names)) if name != entry.name)
                former_names_kept = tuple(former_names)[:MAX_FORMER_NAMES]
                generation = known.generation + (entry.name != known.name and entry.fingerprint != known.fingerprint)
                active.append(
                    replace(entry, id=known.id, zone=known.zone, former_names=former_names_kept, generation=generation)
                )
            else:
                candidates = (make_id(kind, entry.name + f"#{number}" * (number > 1)) for number in count(1))
                used_ids.add(new_id := next(candidate for candidate in candidates if candidate not in used_ids))
                active.append(replace(entry, id=new_id, zone=next(free_zones) if kind is DeviceKind.SENSOR else 0))
        return DeviceRegistry([*active, *retired])


def _match_entries(entries: list[Identity], candidates: list[Identity]) -> dict[Identity, Identity]:
    """Pair each entry of a config with the stored identity that it continues, by the strongest evidence first."""

    def has_same_name(entry: Identity, known: Identity) -> bool:
        return (KINDS_BY_SECTION[entry.section], entry.name) == (KINDS_BY_SECTION[known.section], known.name)

    def has_same_address(entry: Identity, known: Identity) -> bool:
        return (entry.section, entry.fingerprint) == (known.section, known.fingerprint)

    def replaces(entry: Identity, known: Identity) -> bool:
        """One edit changed both the name and the address of one entry."""
        added = [other for other in entries if other.section == entry.section and other not in matches]
        removed = [other for other in candidates if other.section == entry.section and not other.is_retired]
        return (added, removed) == ([entry], [known])

    criteria: list[Callable[[Identity, Identity], bool]] = [
        lambda entry, known: has_same_name(entry, known) and has_same_address(entry, known),
        lambda entry, known: has_same_address(entry, known) and bool(entry.fingerprint) and not known.is_retired,
        lambda entry, known: has_same_name(entry, known) and not known.is_retired,
        lambda entry, known: has_same_address(entry, known) and not known.is_retired,
        lambda entry, known: (
            has_same_name(entry, known) or (has_same_address(entry, known) and bool(entry.fingerprint))
        ),
        replaces,
    ]
    matches: dict[Identity, Identity] = {}
    for criterion in criteria:
        for entry in entries:
            if entry not in matches and (match := next((item for item in candidates if criterion(entry, item)), None)):
                matches[entry] = match
                candidates.remove(match)
    return matches


def _compute_fingerprint(entry: Input | Contact | Recipient | Relay) -> str:
    match entry:
        case Contact():
            address = entry.topic and f"{entry.topic} {entry.key} {entry.active}"
        case Relay():
            address = entry.on_url.get_secret_value() if entry.on_url else entry.topic
        case Input() if not entry.url:
            address = None if entry.device == PHONE else str(entry.device)
        case _:
            address = entry.url.get_secret_value() if entry.url else None
    return sha256(address.encode()).hexdigest()[:8] if address else ""


def _iterate_free_zones(used_zones: set[int]) -> Iterator[int]:
    """A gap is reused only once the numbers above the highest zone have run out."""
    highest = max(used_zones, default=0)
    yield from range(highest + 1, MAX_ZONE + 1)
    yield from (zone for zone in range(1, highest) if zone not in used_zones)
