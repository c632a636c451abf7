"""Exchanges DC-09 frames with the monitoring station over TCP."""

import secrets
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from multisec.config import Station
from multisec.i18n.faults import Fault, FaultCode
from multisec.integrations.station.dc09 import CODES, Reply, Report, encode_frame, parse_reply, parse_reply_time
from multisec.notifications.delivery import DeliveryError
from multisec.notifications.outbox import OutboxMessage
from multisec.runtime.clock import Clock

CONNECT_TIMEOUT_S, REPLY_TIMEOUT_S = 5, 10
MAX_REPLY_BYTES = 1024
LATE_AFTER_S = 60  # a report that waited longer carries its time of occurrence


class StationChannel:
    name = "station"
    standing_fault: Fault | str = ""

    def __init__(self, station: Station, clock: Clock, get_zone: Callable[[str], int] = lambda source_id: 0) -> None:
        self.heartbeat_interval_s: float | None = station.heartbeat_s
        self._station, self._clock, self._get_zone = station, clock, get_zone
        self._last_sequence, self._station_offset = secrets.randbelow(9999), timedelta()
        self._sequences: dict[str, int] = {}
        """By message id: a retry keeps its sequence number, by which the station recognizes a copy."""

    def is_ready(self, message: OutboxMessage) -> bool:
        return True

    def send(self, message: OutboxMessage | None) -> None:
        if not message:
            return self.send_report(None)
        wall_time = self._clock.to_wall_time(message.event_time, message.wall_time)
        is_late = self._clock.get_wall_time() - wall_time > LATE_AFTER_S
        occurred_at = datetime.fromtimestamp(wall_time, UTC) if is_late else None
        sequence = self._sequences[message.id] = self._sequences.get(message.id) or self._take_sequence()
        self.send_report(Report(message.label, self._get_zone(message.source_id), occurred_at), sequence)
        del self._sequences[message.id]
        return None

    def send_report(self, report: Report | None, sequence: int = 0) -> None:
        """None sends a heartbeat."""
        sequence = sequence or self._take_sequence()
        reply = self._exchange_frames(report, sequence)
        if reply and reply.kind == "NAK" and (station_time := parse_reply_time(reply)):
            self._station_offset = station_time - self._get_utc_time()
            reply = self._exchange_frames(report, sequence)
        if report and reply and reply.kind.endswith("DUH"):
            code = CODES[report.label][self._station.format != "sia"]
            raise DeliveryError(
                Fault(FaultCode.REPORT_UNSUPPORTED, {"code": code, "zone": report.zone}), True, is_permanent=True
            )
        # With a key, only a reply that decrypts can be the station's.
        is_ack = reply and (
            reply.kind == "*ACK" and parse_reply_time(reply) if self._station.key_bytes else reply.kind == "ACK"
        )
        if not (reply and is_ack and reply.sequence == sequence):
            raise DeliveryError(Fault(FaultCode.STATION_REFUSED), was_answered=True)

    def _take_sequence(self) -> int:
        self._last_sequence = self._last_sequence % 9999 + 1
        return self._last_sequence

    def _get_utc_time(self) -> datetime:
        return datetime.fromtimestamp(self._clock.get_wall_time(), UTC)

    def _exchange_frames(self, report: Report | None, sequence: int) -> Reply | None:
        if report and report.occurred_at:
            report = replace(report, occurred_at=report.occurred_at + self._station_offset)
        received, is_connected = b"", False
        try:
            with socket.create_connection((self._station.host, self._station.port), CONNECT_TIMEOUT_S) as connection:
                is_connected, deadline = True, time.monotonic() + REPLY_TIMEOUT_S
                connection.sendall(
                    encode_frame(self._station, sequence, report, self._get_utc_time() + self._station_offset)
                )
                while b"\r" not in received and len(received) < MAX_REPLY_BYTES and time.monotonic() < deadline:
                    if not (data := connection.recv(MAX_REPLY_BYTES)):
                        break
                    received += data
        except OSError, UnicodeError:
            code = FaultCode.STATION_REFUSED if received else FaultCode.STATION_UNREACHABLE
            raise DeliveryError(Fault(code), was_answered=is_connected) from None
        return parse_reply(self._station, received)
