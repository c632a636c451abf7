"""Peers on loopback: a webhook receiver, an MQTT broker and a monitoring station."""

import json
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, TCPServer
from threading import Thread

from helpers.system import find_free_port, find_program, is_listening, run_in_background, wait_until
from jinja2 import Template
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pysiaalarm import SIAAccount, SIAClient, SIAEvent

STATION_ACCOUNT = "A123"


@contextmanager
def serve_http(handler, port=0):
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        server.handle_error = lambda *_: None
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serve_inbox(port=0):
    """Receive Apprise's json:// messages, by URL path. A request gets status 500 unless `accepts(path)` is true."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message["at"] = time.monotonic()
            server.attempts.append(message)
            if is_accepted := server.accepts(self.path):
                server.messages.setdefault(self.path.strip("/"), []).append(message)
            self.send_response(200 if is_accepted else 500)
            self.end_headers()

    with serve_http(Handler, port) as server:
        server.attempts, server.messages, server.accepts = [], {}, lambda path: True
        server.url = f"json://127.0.0.1:{server.server_port}"
        server.get_titles = lambda path: [message["title"] for message in server.messages.get(path, [])]
        yield server


@contextmanager
def serve_station(port, key=None):
    """Run pysiaalarm, an independent DC-09 receiver, and yield the list of events that it receives."""
    events = []
    receiver = SIAClient("127.0.0.1", port, [SIAAccount(STATION_ACCOUNT, key)], events.append)
    receiver.start(poll_interval=0.05)
    try:
        wait_until(lambda: is_listening(port))
        yield events
    finally:
        receiver.stop()


@contextmanager
def serve_scripted_station():
    """Record DC-09 frames with any timestamp. `get_reply(frame)` gives `ACK`, `NAK`, `DUH`, or None to hang up."""

    class Handler(BaseRequestHandler):
        def handle(self):
            frame = self.request.recv(1024).decode()
            server.frames.append(frame)
            if reply_kind := server.get_reply(frame):
                if reply_kind == "ACK" and (report := re.search(r"/([A-Z]{2}\d{3})]", frame)):
                    server.reports.append(report[1])
                body = f'"{reply_kind}"{re.search(r'"(\d{4})', frame)[1]}L0#{STATION_ACCOUNT}[]'
                self.request.sendall(f"\n{compute_crc(body):04X}{len(body):04X}{body}\r".encode())

    with TCPServer(("127.0.0.1", 0), Handler) as server:
        server.port, server.frames, server.reports, server.get_reply = (
            server.server_address[1],
            [],
            [],
            lambda frame: "ACK",
        )
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def compute_crc(text):
    return int(SIAEvent._crc_calc(text), 16)


class MqttBroker:
    """mosquitto, with a client that records every message."""

    def __init__(self, directory):
        self.port, self.messages = find_free_port(), []
        self.config = f'[mqtt]\nhost = "127.0.0.1"\nport = {self.port}\n'
        self._config_path, self._stack = directory / "mosquitto.conf", ExitStack()
        self._config_path.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")

    def start(self):
        command = find_program("mosquitto"), "-c", self._config_path
        self._stack.enter_context(run_in_background(*command, stderr=subprocess.DEVNULL))
        wait_until(lambda: is_listening(self.port))
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload.decode()))
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        self._stack.callback(client.loop_stop)
        self._stack.callback(client.disconnect)

    def stop(self):
        self._stack.close()

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, 1, retain).wait_for_publish()

    def get_payloads(self, topic):
        return [payload for message_topic, payload in self.messages if message_topic == topic]

    def wait_for_payload(self, topic, expected):
        wait_until(lambda: self.get_payloads(topic)[-1:] == [expected])

    def send_panel_command(self, action, code=None):
        """Render the command from the discovery payload, as Home Assistant does."""
        panel = json.loads(self.get_payloads("homeassistant/alarm_control_panel/multisec/state/config")[-1])
        self.publish(panel["command_topic"], Template(panel["command_template"]).render(action=action, code=code))
