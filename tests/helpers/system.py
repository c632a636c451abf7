"""What the tests share: the real command line, real programs, and media of the project's own making."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCENE = ROOT / "src/multisec/demo/scene.mp4"
# Stretches of the scene, as start and length in seconds.
ARM, GLASS, DISARM, HANDGUN, DURESS = (0.5, 3.5), (6, 2), (10, 3.5), (15.6, 3.2), (18.6, 4)
MULTISEC = [sys.executable, "-m", "multisec"]
ON_LOOPBACK = ("--host", "127.0.0.1", "--port", 0)


def find_program(name):
    """CI installs every program, so there a missing one is a failure."""
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def run_ffmpeg(*arguments):
    subprocess.run([find_program("ffmpeg"), "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


def cut_scene(stretch, path, *options):
    run_ffmpeg("-ss", stretch[0], "-t", stretch[1], "-i", SCENE, "-preset", "ultrafast", *options, path)
    return path


def run_multisec(*arguments, command=MULTISEC, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=900, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def parse_json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def get_labels(lines, kind):
    return [line["label"] for line in lines if line["kind"] == kind]


def wait_until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.1)
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_in_background(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class RtspServer:
    """mediamtx on loopback, with nothing but RTSP switched on. Readers need a password full of symbols."""

    PASSWORD = "c@nary/#?%!ñ2027"

    def __init__(self, folder):
        self.port, self._config = find_free_port(), folder / "mediamtx.yml"
        self.url = f"rtsp://admin:{self.PASSWORD}@127.0.0.1:{self.port}/shop"

    @contextmanager
    def running(self, transport="tcp", stdout=subprocess.PIPE):
        hashed = f"sha256:{b64encode(sha256(self.PASSWORD.encode()).digest()).decode()}"
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": hashed, "permissions": [{"action": "read"}]},
        ]
        off = dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False)
        even = find_free_port() // 2 * 2
        ports = {"rtspAddress": self.port, "rtpAddress": even, "rtcpAddress": even + 1}
        rtsp = {"rtspTransports": [transport], **{key: f"127.0.0.1:{port}" for key, port in ports.items()}}
        self._config.write_text(json.dumps({**off, **rtsp, "authInternalUsers": users, "paths": {"all_others": {}}}))
        with run_in_background(
            find_program("mediamtx"), self._config, stdout=stdout, cwd=self._config.parent
        ) as server:
            wait_until(lambda: is_listening(self.port))
            yield server

    @contextmanager
    def publishing(self, file, path="shop", *more, transport="tcp"):
        """`more` are further pairs of a file and its path."""
        with self.running(transport) as server, ExitStack() as stack:
            for own_file, own_path in ((file, path), *more):
                play = (
                    find_program("ffmpeg"),
                    "-v",
                    "error",
                    "-re",
                    "-stream_loop",
                    "-1",
                    "-i",
                    own_file,
                    "-c",
                    "copy",
                )
                address = f"rtsp://127.0.0.1:{self.port}/{own_path}"
                stack.enter_context(run_in_background(*play, "-f", "rtsp", "-rtsp_transport", transport, address))
                assert any(b"is publishing" in line for line in server.stdout)
            yield server
