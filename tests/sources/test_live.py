import signal
import time
from http.server import BaseHTTPRequestHandler
from itertools import islice

import cv2
import numpy as np
import pytest
from helpers.system import HANDGUN, cut_scene

from multisec.errors import MultisecError
from multisec.events import AudioChunk, Frame
from multisec.sources import stream
from multisec.sources.stream import StreamSource, escape_credentials
from multisec.sources.webcam import WebcamSource


@pytest.mark.parametrize(
    "codecs",
    [
        "-c:v libx264 -c:a aac",
        "-c:v libx265 -x265-params log-level=none -c:a pcm_alaw -ar 8000",
        "-c:a pcm_mulaw -ar 8000",
    ],
)
def test_rtsp_gives_picture_and_sound(rtsp, tmp_path, codecs):
    with rtsp.publishing(cut_scene(HANDGUN, tmp_path / "a.mov", "-s", "640x360", "-g", 12, "-bf", 0, *codecs.split())):
        media = list(islice(StreamSource("caja", rtsp.url, 3, sound=True).read(), 50))
        assert {type(each) for each in islice(StreamSource("caja", rtsp.url, 0, True).read(), 5)} == {AudioChunk}
    frames = [each for each in media if isinstance(each, Frame)]
    assert len(frames) >= 3
    assert frames[-1].image.shape == (360, 640, 3)
    assert frames[-1].image.std() > 20
    assert sum(len(each.samples) for each in media if isinstance(each, AudioChunk)) > 16000


def test_rtsp_faults_are_told_apart_and_quote_no_password(rtsp, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_S", 3)

    def fault(media):
        with pytest.raises(MultisecError) as caught:
            list(media)
        assert "nary" not in str(caught.value)
        return str(caught.value)

    def read(url):
        return StreamSource("caja", url, 3, sound=True).read()

    assert "refuses the connection" in fault(read(rtsp.url))
    with rtsp.publishing(cut_scene(HANDGUN, tmp_path / "a.mov", "-g", 12)) as server:
        assert "user name or password" in fault(read(rtsp.url.replace("2027", "1999")))
        assert "no stream at that path" in fault(read(rtsp.url + "2"))
        next(media := read(rtsp.url))
        server.send_signal(signal.SIGSTOP)  # frozen, with its socket open
        assert "its power" in fault(media)


def test_a_camera_that_refuses_tcp_is_read_over_udp(rtsp, tmp_path):
    with rtsp.publishing(cut_scene(HANDGUN, tmp_path / "a.mov", "-s", "640x360", "-g", 12), transport="udp"):
        frames = list(islice(StreamSource("caja", rtsp.url, 3, sound=False).read(), 4))
    assert [each.image.std() > 20 for each in frames] == [True] * 4


def test_a_slow_mjpeg_camera_is_timed_by_the_clock(http_server):
    jpeg = cv2.imencode(".jpg", np.full((240, 320, 3), 200, np.uint8))[1].tobytes()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            for _ in range(20):
                part = b"\r\n--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(part + jpeg)
                time.sleep(0.2)

    frames = []
    with pytest.raises(MultisecError):
        frames.extend(StreamSource("esp", f"http://127.0.0.1:{http_server(Camera).server_port}/stream", 3, True).read())
    assert len(frames) >= 8  # by FFmpeg's own times, which assume 25 a second, there would be 3
    assert frames[0].image.shape == (240, 320, 3)


@pytest.mark.parametrize(
    ("typed", "escaped"),
    [
        ("rtsp://cam/1", "rtsp://cam/1"),
        ("RTSP://admin:a@:/#?%!ñ@cam:554/1?x=y", "rtsp://admin:a%40:%2F%23%3F%25%21%C3%B1@cam:554/1?x=y"),
        ("rtsp://admin:a%40b@cam/1", "rtsp://admin:a%40b@cam/1"),
        ("rtsp://cam:554/user=admin&password=a@b&channel=1", "rtsp://cam:554/user=admin&password=a@b&channel=1"),
    ],
)
def test_passwords_are_typed_as_they_are(typed, escaped):
    assert escape_credentials(typed) == escaped


def test_a_webcam_that_stops_or_is_absent_says_so(tmp_path):
    media = WebcamSource("usb", str(cut_scene(HANDGUN, tmp_path / "device.avi", "-c:v", "mjpeg")), 3).read()
    assert next(media).image.shape == (720, 1280, 3)
    with pytest.raises(MultisecError, match="has stopped"):
        list(media)
    with pytest.raises(MultisecError, match="no webcam 57"):
        next(WebcamSource("usb", "57", 3).read())
