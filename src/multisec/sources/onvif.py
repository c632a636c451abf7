"""Finds ONVIF cameras on the shop's network, and asks one for its streams."""

import secrets
import select
import socket
import time
from base64 import b64encode
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha1
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from uuid import uuid4
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.sax.saxutils import escape

import requests
from requests.auth import HTTPDigestAuth
from urllib3.exceptions import HTTPError

from multisec.errors import MultisecError, get_fault
from multisec.i18n.faults import Fault, FaultCode
from multisec.sources.brands import host_and_port, with_login

GROUP = "239.255.255.250", 3702  # WS-Discovery's
LISTEN_S, TIMEOUT_S, MOST_BYTES, MOST_CAMERAS, MOST_STREAMS = 2.5, 5, 500_000, 100, 4
TIME = "Year", "Month", "Day", "Hour", "Minute", "Second"
USUAL_PORTS = "80", "2020", "8899", "8000"
ADDRESSING, DISCOVERY = (
    f"http://schemas.xmlsoap.org/ws/{each}" for each in ("2004/08/addressing", "2005/04/discovery")
)
WSS, ONVIF = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss", "http://www.onvif.org/ver10"


class Found(NamedTuple):
    name: str
    address: str


def discover(interfaces: Iterable[str]) -> list[Found]:
    """Asks from each of those addresses of this PC."""
    probe = _envelope(
        f'<a:MessageID xmlns:a="{ADDRESSING}">uuid:{uuid4()}</a:MessageID>'
        f'<a:To xmlns:a="{ADDRESSING}">urn:schemas-xmlsoap-org:ws:2005:04:discovery</a:To>'
        f'<a:Action xmlns:a="{ADDRESSING}">{DISCOVERY}/Probe</a:Action>',
        f'<Probe xmlns="{DISCOVERY}"><Types xmlns:n="{ONVIF}/network/wsdl">n:NetworkVideoTransmitter</Types></Probe>',
    )
    found: set[Found] = set()
    with ExitStack() as stack:
        links = []
        for interface in interfaces:
            with suppress(OSError):
                link = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                link.bind((interface, 0))
                link.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(interface))
                for _ in range(2):  # either may be lost
                    link.sendto(probe, GROUP)
                links.append(link)
        until = time.monotonic() + LISTEN_S
        while links and len(found) < MOST_CAMERAS and (left_s := until - time.monotonic()) > 0:
            for link in select.select(links, [], [], left_s)[0]:
                with suppress(OSError):
                    answer, (host, _) = link.recvfrom(65_000)
                    found.update(parse_match(answer, host))
    return sorted(found, key=lambda each: each.address)


def parse_match(answer: bytes, host: str) -> list[Found]:
    """The address is that of whoever answered, as cameras often name one that they no longer have."""
    with suppress(ParseError, ValueError, LookupError):
        root = fromstring(answer)
        url = urlsplit(root.findtext(".//{*}XAddrs", "").split()[0])
        scopes = dict(each.rpartition("/")[::2] for each in root.findtext(".//{*}Scopes", "").split())
        names = (unquote(scopes.get(f"onvif://www.onvif.org/{key}", "")) for key in ("name", "hardware"))
        return [Found(" ".join(dict.fromkeys(names)).strip()[:60], f"{host}:{url.port or 80}")]
    return []


def stream_urls(address: str, user: str, password: str) -> list[str]:
    host, given_port = host_and_port(address)
    *earlier, last = [given_port] if given_port else USUAL_PORTS
    for port in earlier:
        try:
            return _Camera(host, port, user, password).stream_urls()
        except MultisecError as error:
            if get_fault(error) != Fault(FaultCode.NO_ONVIF):
                raise
    return _Camera(host, last, user, password).stream_urls()


class _Camera:
    def __init__(self, host: str, port: str, user: str, password: str) -> None:
        self._host, self._port, self._user, self._password = host, port, user, password
        self._ahead = timedelta()

    def stream_urls(self) -> list[str]:
        device = f"http://{self._host}:{self._port}/onvif/device_service"
        # A login is signed with the camera's own time, which is often years out.
        clock = self._ask(device, "device", "GetSystemDateAndTime", signed=False).find(".//{*}UTCDateTime")
        with suppress(ValueError, OverflowError):
            parts = (clock.findtext(f".//{{*}}{each}", "") if clock is not None else "" for each in TIME)
            year, month, day, hour, minute, second = map(int, parts)
            self._ahead = datetime(year, month, day, hour, minute, second, tzinfo=UTC) - datetime.now(UTC)
        abilities = self._ask(device, "device", "GetCapabilities", "<Category>Media</Category>")
        media = self._own(abilities.findtext(".//{*}Media/{*}XAddr") or device, "http")
        setup = f'<Stream xmlns="{ONVIF}/schema">RTP-Unicast</Stream>'
        setup += f'<Transport xmlns="{ONVIF}/schema"><Protocol>RTSP</Protocol></Transport>'
        urls = []
        for profile in self._ask(media, "media", "GetProfiles").findall(".//{*}Profiles")[:MOST_STREAMS]:
            asked = f"<StreamSetup>{setup}</StreamSetup><ProfileToken>{escape(profile.get('token', ''))}</ProfileToken>"
            if uri := self._ask(media, "media", "GetStreamUri", asked).findtext(".//{*}Uri"):
                urls.append(with_login(self._own(uri, "rtsp"), self._user, self._password))
        return urls

    def _own(self, url: str, scheme: str) -> str:
        """The password goes to this camera alone, whichever host it names."""
        try:
            parts = urlsplit(url.strip())
            return parts._replace(scheme=scheme, netloc=self._host + (f":{parts.port}" if parts.port else "")).geturl()
        except ValueError:
            raise MultisecError(Fault(FaultCode.NO_ONVIF)) from None

    def _ask(self, url: str, service: str, request: str, content: str = "", signed: bool = True) -> Element:
        body = f'<{request} xmlns="{ONVIF}/{service}/wsdl">{content}</{request}>'
        try:
            with requests.post(
                url,
                _envelope(self._login() if signed and self._user else "", body),
                headers={"Content-Type": "application/soap+xml; charset=utf-8"},
                auth=HTTPDigestAuth(self._user, self._password),
                proxies={"http": ""},
                timeout=TIMEOUT_S,
                allow_redirects=False,
                stream=True,
            ) as response:
                answer = response.raw.read(MOST_BYTES, decode_content=True)
        except requests.Timeout:
            raise MultisecError(Fault(FaultCode.TIMEOUT)) from None
        except requests.RequestException, HTTPError, ValueError:
            raise MultisecError(Fault(FaultCode.NO_ONVIF)) from None
        if response.status_code == 401 or b"NotAuthorized" in answer:
            raise MultisecError(Fault(FaultCode.UNAUTHORIZED))
        with suppress(ParseError, ValueError, LookupError):
            if response.ok:
                return fromstring(answer)
        raise MultisecError(Fault(FaultCode.NO_ONVIF))

    def _login(self) -> str:
        nonce, created = secrets.token_bytes(16), f"{datetime.now(UTC) + self._ahead:%Y-%m-%dT%H:%M:%SZ}"
        digest = b64encode(sha1(nonce + (created + self._password).encode()).digest()).decode()
        return (
            f'<Security xmlns="{WSS}-wssecurity-secext-1.0.xsd"><UsernameToken>'
            f"<Username>{escape(self._user)}</Username>"
            f'<Password Type="{WSS}-username-token-profile-1.0#PasswordDigest">{digest}</Password>'
            f'<Nonce EncodingType="{WSS}-soap-message-security-1.0#Base64Binary">{b64encode(nonce).decode()}</Nonce>'
            f'<Created xmlns="{WSS}-wssecurity-utility-1.0.xsd">{created}</Created></UsernameToken></Security>'
        )


def _envelope(header: str, body: str) -> bytes:
    soap = "http://www.w3.org/2003/05/soap-envelope"
    return f'<s:Envelope xmlns:s="{soap}"><s:Header>{header}</s:Header><s:Body>{body}</s:Body></s:Envelope>'.encode()
