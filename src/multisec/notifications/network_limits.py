"""A total deadline and a reply size cap for the requests that a library makes on this thread.

The timeouts of requests and smtplib apply to each read, so a peer that sends one byte at a time never trips them, and
both read a reply of any size. Apprise calls them directly, and its own timeout abandons the thread with its socket
open. So two functions are wrapped for the whole process. Outside `limit_network` they behave as before.
"""

import socket
import time
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

MAX_BODY_BYTES = 256_000  # of one HTTP reply, after decompression
MAX_RECEIVED_BYTES = 2_000_000  # of all replies, with their headers


@dataclass
class NetworkActivity:
    deadline: float
    max_body_bytes: int
    received_bytes: int = 0
    was_sent: bool = False
    """A peer accepted the connection and was asked for a reply."""
    status: int | None = None
    """The last HTTP error status."""


_activity: ContextVar[NetworkActivity | None] = ContextVar("network_activity", default=None)
_read_into, _build_response = socket.SocketIO.readinto, HTTPAdapter.build_response


@contextmanager
def limit_network(timeout_s: float, max_body_bytes: int = MAX_BODY_BYTES) -> Iterator[NetworkActivity]:
    with _activity.set(activity := NetworkActivity(time.monotonic() + timeout_s, max_body_bytes)):
        yield activity


def _read_within_limits(stream: socket.SocketIO, buffer: Buffer) -> int | None:
    if not (activity := _activity.get()):
        return _read_into(stream, buffer)
    activity.was_sent = True
    remaining_s = activity.deadline - time.monotonic()
    if remaining_s <= 0 or activity.received_bytes > MAX_RECEIVED_BYTES:
        raise TimeoutError
    stream._sock.settimeout(remaining_s)  # type: ignore[attr-defined]
    byte_count = _read_into(stream, buffer)
    activity.received_bytes += byte_count or 0
    return byte_count


def _build_capped_response(adapter: HTTPAdapter, request: PreparedRequest, raw: BaseHTTPResponse) -> Response:
    """The status line says whether the request was accepted, so a body that is too long or too slow is truncated."""
    response = _build_response(adapter, request, raw)
    if activity := _activity.get():
        activity.status = activity.status if response.ok else response.status_code
        response._content = b""
        with suppress(HTTPError, OSError):
            response._content = raw.read(activity.max_body_bytes, decode_content=True)
        response._content_consumed = True  # type: ignore[attr-defined]
        raw.close()
    return response


socket.SocketIO.readinto = _read_within_limits  # type: ignore[method-assign, assignment]
HTTPAdapter.build_response = _build_capped_response  # type: ignore[method-assign, assignment]
