"""Cameras and microphones that stall, send stray timestamps or fail in part. A number is a row of the known inputs."""

import socket
import struct
import time
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread

import av
import numpy as np
import pytest
from helpers.live_site import get_fault_text
from helpers.system import DURESS, GLASS, cut_scene, get_labels, parse_json_lines, run_ffmpeg, run_multisec, wait_until

from multisec.events import AudioChunk, Frame
from multisec.i18n.faults import FaultCode
from multisec.sources.files import FileSource


@contextmanager
def proxy_rtsp(rtsp, filter_packet):
    """Relay one RTSP connection over TCP. `filter_packet` may delay or change each RTP packet."""

    def forward_requests(client, server):
        with suppress(OSError):
            while data := client.recv(4096):
                server.sendall(data)

    def forward_replies():
        with suppress(OSError, struct.error), ExitStack() as stack:
            client = stack.enter_context(listener.accept()[0])
            server = stack.enter_context(socket.create_connection(("127.0.0.1", rtsp.port)))
            Thread(target=forward_requests, args=[client, server], daemon=True).start()
            stream = server.makefile("rb")
            while first_byte := stream.read(1):
                if first_byte != b"$":
                    client.sendall(first_byte)
                    continue
                channel, length = struct.unpack(">BH", header := stream.read(3))
                packet = stream.read(length)
                client.sendall(b"$" + header + (packet if channel % 2 else filter_packet(packet)))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=forward_replies, daemon=True).start()
        yield rtsp.url.replace(f":{rtsp.port}/", f":{listener.getsockname()[1]}/")


def get_sensor_detail(live):
    return live.get_status()["sensors"][0]["detail"]


def test_a6_network_stall_between_the_duress_words_loses_no_alarm(shop, rtsp, tmp_path):
    words = parse_json_lines(run_multisec("scan", "--json", cut_scene(DURESS, tmp_path / "phrase.wav")))
    first_word_end_s = next(line["t"] for line in words if line["label"] == "duress_word")
    padding = "-af", "adelay=5s:all=1,apad=whole_dur=60", "-c:a", "pcm_alaw", "-ar", 8000, "-ac", 1
    run_ffmpeg("-i", tmp_path / "phrase.wav", *padding, tmp_path / "a.mov")
    stalls = []

    def stall_once(packet):
        if not stalls and time.monotonic() > start_time + 5 + first_word_end_s + 0.5:
            stalls.append(time.sleep(6))
        return packet

    with rtsp.publishing(tmp_path / "a.mov"), proxy_rtsp(rtsp, stall_once) as url:
        start_time = time.monotonic()
        live = shop(f'microphones = [{{name = "counter", url = "{url}"}}]')
        wait_until(lambda: live.get_logged_labels("alarm") == ["duress"], 25)
    assert stalls


@pytest.mark.parametrize("offset_s", [10_000, -10_000])
def test_02_stray_rtp_timestamps_leave_the_clip_whole(shop, rtsp, tmp_path, monkeypatch, offset_s):
    monkeypatch.setattr("multisec.incidents.recorder.POST_ROLL_S", 2)
    frame_numbers = {}

    def shift_every_12th_frame(packet):
        (timestamp,) = struct.unpack_from(">I", packet, 4)
        if frame_numbers.setdefault(timestamp, len(frame_numbers)) % 12 == 11:
            return packet[:4] + struct.pack(">I", (timestamp + offset_s * 90_000) % 2**32) + packet[8:]
        return packet

    clip = cut_scene((0, 4), tmp_path / "a.mov", "-an", "-s", "320x180", "-r", 15, "-g", 15)
    with rtsp.publishing(clip), proxy_rtsp(rtsp, shift_every_12th_frame) as url:
        live = shop(f'cameras = [{{name = "till", url = "{url}"}}]')
        wait_until(lambda: len(frame_numbers) > 110)
        live.send_command("duress")
        (path,) = wait_until(lambda: list(live.data_directory.glob("incidents/*/[!.]*.mp4")))
    with av.open(path) as container:
        times = [frame.time for frame in container.decode(video=0)]
    assert len(times) > 100 and np.diff(times).max() < 1
    assert times[-1] - times[0] == pytest.approx(len(times) / 15, abs=1.5)


@pytest.mark.parametrize(
    ("signal", "codec", "is_dead"),
    [
        ("anullsrc=r=8000", "pcm_alaw", True),
        ("aevalsrc=-1/32768:s=44100", "pcm_s16le", True),
        ("aevalsrc=0.9:s=48000", "pcm_s16le", True),
        ("anoisesrc=a=0.0003", "pcm_s16le", False),
    ],
)
def test_03_constant_signal_is_a_dead_microphone(start_site, tmp_path, signal, codec, is_dead):
    run_ffmpeg("-f", "lavfi", "-i", signal, "-t", 25, "-c:a", codec, tmp_path / "a.wav")
    site = start_site(cameras=[], microphones=[{"name": "counter", "device": "phone"}])
    site.offline_names.add("counter")
    for chunk in FileSource("counter", tmp_path / "a.wav", 0).read():
        site.feed_media("counter", chunk)
        site.advance(0.1)
    assert get_sensor_detail(site) == get_fault_text(FaultCode.SILENT) * is_dead


@pytest.mark.parametrize(("sends_audio", "code"), [(True, FaultCode.CAMERA_SILENT), (False, FaultCode.NO_AUDIO)])
def test_03_camera_that_announces_audio_must_send_some(shop, rtsp, tmp_path, monkeypatch, sends_audio, code):
    monkeypatch.setattr("multisec.runtime.source_worker.SILENCE_TIMEOUT_S", 3)
    monkeypatch.setattr("multisec.runtime.source_worker.DATA_TIMEOUT_S", 2.5)
    inputs = "-f", "lavfi", "-i", "anullsrc=r=8000:cl=mono", "-f", "lavfi", "-i", "testsrc=r=15"
    run_ffmpeg(*inputs, "-map", 0, "-map", 1, "-t", 4, "-g", 15, "-bf", 0, "-c:a", "pcm_alaw", tmp_path / "a.mov")

    def drop_audio(packet):
        is_audio = packet[1] & 0x7F == 8
        return bytes(len(packet)) if is_audio and not sends_audio else packet  # FFmpeg discards RTP version 0

    with rtsp.publishing(tmp_path / "a.mov"), proxy_rtsp(rtsp, drop_audio) as url:
        live = shop(f'cameras = [{{name = "till", url = "{url}"}}]')
        wait_until(lambda: get_sensor_detail(live) == get_fault_text(code))


@pytest.mark.parametrize(
    "channels", ["stereo|c0=c0|c1=-1*c0", "stereo|c0=-0.7*c0|c1=c0", "quad|c0=0*c0|c1=c0|c2=-1*c0|c3=0*c0"]
)
def test_09_inverted_channel_gives_the_same_alarms(tmp_path, channels):
    files = [
        cut_scene(part, tmp_path / f"{index}.wav", "-af", f"pan={channels}")
        for index, part in enumerate((GLASS, DURESS))
    ]
    assert get_labels(parse_json_lines(run_multisec("scan", "--armed", "--json", *files)), "alarm") == [
        "glass_break",
        "duress",
    ]


@pytest.mark.parametrize("audio_options", [("-an",), ("-c:a", "pcm_alaw", "-ar", 8000)])
def test_10_long_keyframe_interval_is_awaited_and_named(shop, rtsp, tmp_path, monkeypatch, audio_options):
    monkeypatch.setattr("multisec.sources.stream.TIMEOUT_S", 3)
    monkeypatch.setattr("multisec.runtime.source_worker.STARTUP_TIMEOUT_S", 8)
    monkeypatch.setattr("multisec.runtime.factories.STARTUP_TIMEOUT_S", 8)
    clip = cut_scene((0, 14), tmp_path / "a.mov", "-s", "320x180", "-g", 1000, "-sc_threshold", 0, *audio_options)
    with rtsp.publishing(clip):
        time.sleep(1)
        live = shop(f'cameras = [{{name = "till", url = "{rtsp.url}"}}]')
        assert "smart codec" in wait_until(lambda: get_sensor_detail(live))
        wait_until(lambda: live.get_status()["sensors"][0]["health"] == "ok", 12)
    assert live.get_logged_labels("health") == ["trouble", "ok"]


def test_stalled_media_keeps_its_spacing_in_the_ring_buffer(start_site):
    site, image = start_site(), np.zeros((36, 64, 3), np.uint8)
    site.offline_names = {"till", "counter"}
    for index in range(40):
        if index <= 10 or index >= 29:  # 6 s of frames arrive at once
            site.clock.advance(6 + 1 / 3 if index == 10 else 1 / 3)
        site.feed_media("till", Frame("till", index / 3, image))
        site.feed_media("counter", AudioChunk("counter", index / 3, np.zeros(100, np.float32)))
    chunks = site.runtime.sources["counter"].buffer.get_audio(0)[-40:]
    assert np.diff([chunk.t for chunk in chunks]) == pytest.approx([1 / 3] * 39, abs=1e-3)
