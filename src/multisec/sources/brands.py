"""Where each brand of camera keeps its streams, and which of them to use."""

import re
from collections.abc import Iterable
from contextlib import closing
from urllib.parse import quote

from multisec.errors import MultisecError, get_fault
from multisec.events import Frame, Image
from multisec.i18n.faults import Fault, FaultCode
from multisec.sources.stream import SCHEMES, StreamSource

LEAST_PX = 720
PROBE_TIMEOUT_S = 25  # for each stream, so that two fit into the panel's request
# The scheme, the port, and the paths with the largest stream first.
PATHS = {
    "hikvision": ("rtsp", 554, "/Streaming/Channels/101", "/Streaming/Channels/102"),
    "dahua": ("rtsp", 554, "/cam/realmonitor?channel=1&subtype=0", "/cam/realmonitor?channel=1&subtype=1"),
    "tapo": ("rtsp", 554, "/stream1", "/stream2"),
    "ezviz": ("rtsp", 554, "/h264/ch1/main/av_stream", "/h264/ch1/sub/av_stream"),
    "xmeye": (
        *("rtsp", 554),
        *(
            f"/user={{user}}{mark}password={{password}}{mark}channel=1{mark}stream={n}.sdp"
            for mark in "&_"
            for n in "01"
        ),
    ),
    "v380": ("rtsp", 554, "/live/ch00_0", "/live/ch00_1"),
    "ip_webcam": ("http", 8080, "/video"),
    "esp32": ("http", 81, "/stream"),
}
# Another path would fail in the same way, and cameras lock an address out after wrong passwords.
NON_RETRYABLE_CODES = FaultCode.UNAUTHORIZED, FaultCode.CONNECTION_REFUSED, FaultCode.TIMEOUT


def with_login(url: str, user: str, password: str) -> str:
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{quote(user, '')}:{quote(password, '')}@{rest}" if user or password else url


def host_and_port(address: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"(?:\w+://)?([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?/?", address)):
        raise MultisecError(Fault(FaultCode.INVALID_ADDRESS))
    return match[1], match[2] or ""


def stream_urls(brand: str, address: str, user: str, password: str) -> list[str]:
    """For the brand `url`, the address is the stream's own."""
    if brand == "url":
        if address.partition("://")[0].lower() not in SCHEMES:
            raise MultisecError(Fault(FaultCode.INVALID_URL))
        return [address if "@" in address else with_login(address, user, password)]
    if brand not in PATHS:
        raise MultisecError(f"the brand must be one of onvif, url, {', '.join(PATHS)}")
    (scheme, usual_port, *paths), (host, port) = PATHS[brand], host_and_port(address)
    start = with_login(f"{scheme}://{host}:{port or usual_port}", user, password)
    return [start + str(path).format(user=quote(user, ""), password=quote(password, "")) for path in paths]


def best_stream(urls: Iterable[str]) -> tuple[str, Image]:
    """The smallest that shows a handgun, as it takes the least CPU. Failing that, the largest."""
    found: list[tuple[str, Image]] = []
    problem = MultisecError(Fault(FaultCode.STREAM_NOT_FOUND))
    for url in urls:
        try:
            with closing(StreamSource("", url, fps=1, sound=False, keyframe_timeout_s=PROBE_TIMEOUT_S).read()) as media:
                found.append((url, next(each.image for each in media if isinstance(each, Frame))))
        except MultisecError as error:
            if get_fault(problem := error).code in NON_RETRYABLE_CODES:
                break
    if not found:
        raise problem
    enough = [each for each in found if min(each[1].shape[:2]) >= LEAST_PX]
    return min(enough, key=lambda each: each[1].size) if enough else max(found, key=lambda each: each[1].size)
