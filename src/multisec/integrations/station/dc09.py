"""SIA DC-09 frames, carrying SIA or Contact ID codes."""

import re
import secrets
import string
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from multisec.config import Station

# SIA's code, and Contact ID's with its qualifier: 1 is a new event or an opening, 3 a restore or a closing.
CODES: dict[str, tuple[str, int]] = {
    "burglary": ("BA", 1130),
    "verified": ("BV", 1139),
    "duress": ("HA", 1121),
    "panic": ("HA", 1122),
    "opening": ("OP", 1401),
    "closing": ("CL", 3401),
    "cancel": ("BC", 1406),
    "trouble": ("UT", 1380),
    "recovered": ("UJ", 3380),
    "test": ("RP", 1602),
}
TIME_FORMAT = "%H:%M:%S,%m-%d-%Y"
REPLY = re.compile(r'\n(?P<crc>[0-9A-F]{4})[0-9A-F]{4}(?P<body>"(?P<kind>\*?[A-Z]{3})"(?P<number>\d{4})[ -~]*)\r', re.I)


@dataclass(frozen=True)
class Report:
    label: str
    """A key of `CODES`."""
    zone: int
    occurred_at: datetime | None = None
    """Sent as the extended data block `[H…]`. The frame's own timestamp must be the time of sending."""


class Reply(NamedTuple):
    kind: str
    """ACK, NAK or DUH, with `*` before it if it is encrypted."""
    sequence: int
    data: str


def compute_crc(text: str) -> int:
    value = 0
    for byte in text.encode():
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (0xA001 * (value & 1))
    return value


def encode_frame(station: Station, sequence: int, report: Report | None, now: datetime) -> bytes:
    """A `report` of None makes a heartbeat."""
    account = station.account.upper()
    if not report:
        kind, data = "NULL", ""
    elif station.format == "sia":
        kind, data = "SIA-DCS", f"#{account}|Nri1/{CODES[report.label][0]}{report.zone:03}"
    else:
        kind, data = "ADM-CID", f"#{account}|{CODES[report.label][1]} 01 {report.zone:03}"
    extended_data = f"[H{report.occurred_at:{TIME_FORMAT}}]" if report and report.occurred_at else ""
    payload = f"{data}]{extended_data}_{now:{TIME_FORMAT}}"
    if station.key_bytes:
        payload = f"|{payload}" if report else payload
        padding = "".join(secrets.choice(string.ascii_uppercase[6:]) for _ in range(16 - len(payload) % 16))
        kind, payload = (
            f"*{kind}",
            _create_cipher(station).encryptor().update((padding + payload).encode()).hex().upper(),
        )
    receiver = f"R{station.receiver.upper()}" if station.receiver else ""
    body = f'"{kind}"{sequence:04}{receiver}L{station.prefix.upper()}#{account}[{payload}'
    return f"\n{compute_crc(body):04X}{len(body):04X}{body}\r".encode()


def parse_reply(station: Station, received: bytes) -> Reply | None:
    if not (match := REPLY.search(received.decode("latin-1"))) or int(match["crc"], 16) != compute_crc(match["body"]):
        return None
    data = match["body"].partition("[")[2]
    if match["kind"].startswith("*"):
        if not (station.key_bytes and re.fullmatch("([0-9A-Fa-f]{32})+", data)):
            return None
        data = _create_cipher(station).decryptor().update(bytes.fromhex(data)).decode("latin-1")
    return Reply(match["kind"], int(match["number"]), data)


def parse_reply_time(reply: Reply) -> datetime | None:
    try:
        return datetime.strptime(reply.data.rpartition("]_")[2][:19], TIME_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        return None


def _create_cipher(station: Station) -> Cipher[modes.CBC]:
    return Cipher(algorithms.AES(station.key_bytes), modes.CBC(bytes(16)))  # the standard fixes the zero IV
