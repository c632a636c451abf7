"""A camera that checks the WS-Security digest by its own clock, which is years out."""

import socket
from base64 import b64decode, b64encode
from hashlib import sha1
from http.server import BaseHTTPRequestHandler
from threading import Thread
from xml.etree.ElementTree import fromstring

import pytest
from helpers.live_site import get_fault_text
from helpers.system import HANDGUN, cut_scene, find_free_port

from multisec.errors import MultisecError
from multisec.i18n.faults import FaultCode
from multisec.sources import onvif

CLOCK = "<Date><Year>2001</Year><Month>2</Month><Day>3</Day></Date><Hour>4</Hour><Minute>5</Minute><Second>6</Second>"


def camera(rtsp):
    class Camera(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = fromstring(self.rfile.read(int(self.headers["Content-Length"])))
            nonce, created, digest = (
                asked.findtext(f".//{{*}}{each}", "") for each in ("Nonce", "Created", "Password")
            )
            signed = b64encode(sha1(b64decode(nonce) + (created + rtsp.PASSWORD).encode()).digest()).decode()
            request = asked.find("{*}Body")[0].tag.partition("}")[2]
            is_known = request == "GetSystemDateAndTime" or (digest == signed and created.startswith("2001-02-03T04"))
            answer = {
                "GetSystemDateAndTime": f"<UTCDateTime>{CLOCK}</UTCDateTime>",
                "GetCapabilities": f"<Media><XAddr>http://old.invalid:{self.server.server_port}/media</XAddr></Media>",
                "GetProfiles": '<Profiles token="small"/><Profiles token="shop"/>',
                "GetStreamUri": f"<Uri>rtsp://old.invalid:{rtsp.port}/{asked.findtext('.//{*}ProfileToken')}</Uri>",
            }[request]
            self.send_response(200 if is_known else 400)
            self.end_headers()
            self.wfile.write(f"<Envelope>{answer if is_known else 'ter:NotAuthorized'}</Envelope>".encode())

    return Camera


def test_a_camera_gives_its_streams_and_the_one_of_720p_is_picked(shop, rtsp, http_server, tmp_path):
    owner, address = shop().sign_in_owner(), f"127.0.0.1:{http_server(camera(rtsp)).server_port}"
    large, small = (
        cut_scene(HANDGUN, tmp_path / f"{size}.mov", "-an", "-g", 12, "-s", size) for size in ("hd720", "nhd")
    )
    with rtsp.publishing(large, "shop", (small, "small")):
        attempt = {"brand": "onvif", "address": address, "user": "admin", "password": rtsp.PASSWORD}
        assert owner.call("POST", "/api/cameras/try", attempt)["size"] == [1280, 720]
    with pytest.raises(MultisecError, match=get_fault_text(FaultCode.UNAUTHORIZED)):
        onvif.stream_urls(address, "admin", "wrong")
    with pytest.raises(MultisecError, match=get_fault_text(FaultCode.NO_ONVIF)):
        onvif.stream_urls(f"127.0.0.1:{find_free_port()}", "admin", "wrong")


def test_discovery_lists_whoever_answers_the_probe(monkeypatch):
    scopes = "onvif://www.onvif.org/name/Tapo%20Caja onvif://www.onvif.org/hardware/C200"
    match = f"<Envelope><Scopes>{scopes}</Scopes><XAddrs>http://old.invalid:2020/onvif</XAddrs></Envelope>"

    def answer():
        probe, sender = link.recvfrom(5000)
        if "NetworkVideoTransmitter" in fromstring(probe).findtext(".//{*}Probe/{*}Types"):
            for each in ("<broken", match, match):
                link.sendto(each.encode(), sender)

    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        monkeypatch.setattr(onvif, "GROUP", link.getsockname())
        monkeypatch.setattr(onvif, "LISTEN_S", 1)
        Thread(target=answer, daemon=True).start()
        assert onvif.discover(["127.0.0.1"]) == [("Tapo Caja C200", "127.0.0.1:2020")]
