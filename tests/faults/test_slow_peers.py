"""A peer that answers slowly or without end delays nothing for long, and takes no memory."""

import gzip
import socket
import time
import tracemalloc
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from itertools import chain, repeat
from threading import Event, Thread

import pytest
from helpers.live_site import NO_DELAYS
from helpers.system import wait_until

from multisec.config import Recipient
from multisec.notifications.apprise_client import AppriseClient, SendError

STATUS_LINE = b"HTTP/1.1 200 OK\r\n"
# Each is the pieces of a reply, and the pause after each piece.
REPLIES = {
    "slow headers": (lambda: chain([STATUS_LINE], repeat(b"a")), 0.1),
    "slow body": (lambda: chain([STATUS_LINE + b"\r\n"], repeat(b"a")), 0.1),
    "endless body": (lambda: chain([STATUS_LINE + b"\r\n"], repeat(bytes(65536), 9000)), 0),
    "compressed body": (
        lambda: [STATUS_LINE + b"Content-Encoding: gzip\r\n\r\n", *[gzip.compress(bytes(10**6))] * 600],
        0,
    ),
}


@pytest.fixture(autouse=True)
def _shorten_deadlines(monkeypatch):
    monkeypatch.setattr("multisec.notifications.apprise_client.TIMEOUT_S", 1)
    monkeypatch.setattr("multisec.integrations.webhook.TIMEOUT_S", 1)


@pytest.fixture
def start_peer(http_server):
    def start(reply_name):
        create_pieces, pause_s = REPLIES[reply_name]

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.requests.append(self.path.encode() + self.rfile.read(int(self.headers.get("Content-Length", 0))))
                with suppress(OSError):
                    for piece in create_pieces():
                        self.wfile.write(piece)
                        time.sleep(pause_s)

            do_POST = do_GET

        server = http_server(Handler)
        server.requests, server.address = [], f"127.0.0.1:{server.server_port}"
        return server

    return start


@pytest.mark.parametrize("reply_name", REPLIES)
def test_k6_relay_is_switched_off_and_recipient_gets_the_next_alarm(shop, start_peer, reply_name):
    peer = start_peer(reply_name)
    live = shop(f"""{NO_DELAYS}
        relays = [{{name = "horn", on_url = "http://{peer.address}/on", off_url = "http://{peer.address}/off"}}]
        recipients = [{{name = "a", url = "json://{peer.address}/a", covert = true}}]""")
    live.send_command("arm")
    live.detect("glass_break")
    wait_until(lambda: b"/on" in peer.requests and any(b"Intrusi" in request for request in peer.requests))
    peer.requests.clear()
    live.send_command("duress")
    wait_until(lambda: b"/off" in peer.requests and any(b"silenciosa" in request for request in peer.requests))


@pytest.mark.parametrize("reply_name", ["slow body", "endless body", "compressed body"])
def test_k6_accepted_message_counts_as_delivered_whatever_the_body(start_peer, reply_name):
    client = AppriseClient(Recipient(name="a", url=f"json://{start_peer(reply_name).address}"))
    tracemalloc.start()
    try:
        client.send("title", "body")
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_k6_mail_server_that_never_ends_its_greeting_is_given_up():
    def send_greeting():
        with listener.accept()[0] as connection, suppress(OSError):
            while True:
                connection.sendall(b"220-wait\r\n")
                time.sleep(0.1)

    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(SendError):
        Thread(target=send_greeting, daemon=True).start()
        url = f"mailto://127.0.0.1:{listener.getsockname()[1]}?from=shop@example.org&to=owner@example.org"
        AppriseClient(Recipient(name="a", url=url)).send("title", "body")


def test_output_that_hangs_delays_neither_the_siren_nor_a_reply(shop, start_peer, monkeypatch):
    class HangingOutput:
        name, sees_covert = "hanging", True

        def handle(self, event):
            released.wait()

        def close(self):
            pass

    released, relay = Event(), start_peer("slow body")
    monkeypatch.setattr(
        "multisec.extensions.chosen", lambda kind, config: {"hanging": HangingOutput} if kind == "outputs" else {}
    )
    live = shop(f"""{NO_DELAYS}plugins.hanging = {{}}
        relays = [{{name = "horn", on_url = "http://{relay.address}/on", off_url = "http://{relay.address}/off"}}]""")
    try:
        live.sign_in_owner().call("POST", "/api/arm")
        live.detect("glass_break")
        wait_until(lambda: b"/on" in relay.requests)
        live.detect("traffic", times=1100)
        wait_until(lambda: [trouble["name"] for trouble in live.get_status()["troubles"]] == ["hanging"])
    finally:
        released.set()
