"""A real `multisec run`, fed by a real RTSP server with footage in which the alarms are planted at known times."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread

import av
import numpy as np
import psutil

from benchmarks import footage
from multisec.alarm.grammar import SAME_COMMAND_S
from multisec.events import SAMPLE_RATE
from multisec.sources.files import read_sound
from multisec.storage.event_log import LogEntry, LogQuery, search_log
from multisec.web.control import ask
from tests.helpers.system import ARM, DISARM, MULTISEC, ON_LOOPBACK, SCENE, RtspServer, run_in_background, wait_until

LOOP_S, GUN_AT_S, GUN_S = 64, 56, 8  # an alarm's evidence must be gone for 30 s before it can come again


def with_a_robbery(busy: Path, data: Path, size: str = "1280:720") -> Path:
    """A busy shop, which cuts to a real robbery."""
    parts = f"[0]trim=0:{GUN_AT_S},setpts=PTS-STARTPTS[a];[1]trim=0:{GUN_S},{footage.SIZE}[b];[a][b]concat,scale={size}"
    inputs = "-stream_loop", 1, "-i", busy, "-i", data / "videos/gun_cctv_shop_counter.mp4"
    return footage.made(f"{busy.stem}-{size[:3]}.mkv", *inputs, "-filter_complex", parts, "-r", 15, *footage.CAMERA)


def with_commands(data: Path) -> tuple[Path, list[float]]:
    """Talk over G.711, and when each of its two commands ends."""
    sound, scene, ends = footage.talk(data, LOOP_S), read_sound(SCENE), []
    for at, (start, length) in ((20, ARM), (52, DISARM)):
        said = scene[round(start * SAMPLE_RATE) :][: round(length * SAMPLE_RATE)]
        sound[at * SAMPLE_RATE :][: len(said)] = said
        ends.append(at + np.flatnonzero(np.abs(said) > 0.03 * np.abs(said).max())[-1] / SAMPLE_RATE)
    return footage.as_wav("commands.wav", sound, "pcm_mulaw", 8000), ends


@dataclass
class Device:
    """Sends a file's packets in real time, round and round, from `start_s` on."""

    name: str
    file: Path
    marks: list[float]
    start_s: float = 0
    planted: list[float] = field(default_factory=list)
    """When each mark was sent."""
    mode: str = "on"
    """Or `off`, or `mute` with its connection open."""

    def play(self, port: int, stop: Event) -> None:
        while not stop.wait(0.1):
            if self.mode == "on":
                with suppress(av.FFmpegError):
                    self._send(f"rtsp://127.0.0.1:{port}/{self.name}", stop)

    def _send(self, url: str, stop: Event) -> None:
        with av.open(file := self.file, options={"max_size": "320"} if file.suffix == ".wav" else {}) as source:
            track = source.streams[0]
            packets = [(bytes(e), float(e.pts * e.time_base), e.is_keyframe) for e in source.demux(track) if e.size]
            with av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out:
                copy, began = out.add_stream_from_template(track), time.time() - self.start_s
                late_s = packets[1][1] if track.type == "audio" else 0  # sound leaves once it has been heard
                for lap in range(0, sys.maxsize, LOOP_S):
                    for data, t, key in (each for each in packets if self.start_s <= lap + each[1] < lap + LOOP_S):
                        time.sleep(max(0, began + lap + t + late_s - time.time()))
                        if stop.is_set() or self.mode == "off" or self.file != file:
                            return
                        if self.mode == "on":
                            self.planted += [
                                began + lap + m for m in self.marks if -1e-3 <= t - m < packets[1][1] - 1e-3
                            ]
                            packet = av.Packet(data)
                            packet.pts = packet.dts = round((lap + t - self.start_s) / track.time_base)
                            packet.time_base, packet.is_keyframe, packet.stream = track.time_base, key, copy
                            out.mux_one(packet)


def devices(data: Path, cameras: int, microphones: int) -> tuple[list[Device], list[Device]]:
    videos, (sound, ends) = [with_a_robbery(each, data) for each in footage.busy(data)], with_commands(data)
    return (
        [Device(f"camera{n}", videos[n % len(videos)], [GUN_AT_S], n * 4 % GUN_AT_S) for n in range(cameras)],
        [Device(f"microphone{n}", sound, ends, n * 8) for n in range(microphones)],
    )


@dataclass
class Shop:
    process: psutil.Process
    folder: Path
    started: float

    def status(self) -> dict:
        return wait_until(lambda: ask(self.folder, "status"))

    def logged(self, **one_of: list[str]) -> list[LogEntry]:
        return list(search_log(self.folder, LogQuery(allowed_values=one_of)))

    def delays(self, group: list[Device], since: float, **one_of: list[str]) -> str:
        """From each planted moment to its entry in the log. A missed one is infinite.

        A command that another microphone gave at the same time counts once, and cannot be timed.
        """
        entries, waits, false, untimed = self.logged(**one_of), [], 0, 0
        for each in group:
            times = sorted(entry.time for entry in entries if entry.source == each.name)
            false += sum(not any(-1 < t - at < GUN_S + 2 for at in each.planted) for t in times)
            for at in (at for at in each.planted if since < at < time.time() - GUN_S - 2):
                wait = min((t - at for t in times if -1 < t - at < GUN_S + 2), default=np.inf)
                twins = (e for e in entries if e.kind == "command" and abs(e.time - at) < SAME_COMMAND_S + 0.5)
                if wait == np.inf and any(twins):
                    untimed += 1
                else:
                    waits.append(wait)
        return f"{spread(waits)}, {waits.count(np.inf)} missed; {false} false; {untimed} counted for another microphone"


def spread(values: list[float]) -> str:
    median, high, most = np.percentile(values or [np.nan], [50, 95, 100], method="inverted_cdf")
    return f"median {median:.3f} s, 95th percentile {high:.3f} s, worst {most:.3f} s, of {len(values)}"


@contextmanager
def live(cameras: list[Device], microphones: list[Device], settings: str = "") -> Iterator[Shop]:
    with tempfile.TemporaryDirectory() as name, (rtsp := RtspServer(Path(name))).running(stdout=subprocess.DEVNULL):
        folder, stop = Path(name), Event()
        for kind, group in (("cameras", cameras), ("microphones", microphones)):
            for each in group:
                Thread(target=each.play, args=[rtsp.port, stop], daemon=True).start()
                url = json.dumps(rtsp.url.removesuffix("shop") + each.name)
                settings += f'\n[[{kind}]]\nname = "{each.name}"\nurl = {url}\nvoice_control = true'
                time.sleep(0.137)  # real cameras are not in step
        (folder / "config.toml").write_text("speaker.enabled = false\n" + settings)
        time.sleep(2)
        started = time.time()
        with run_in_background(
            *MULTISEC, "run", "--data-dir", folder, *ON_LOOPBACK, stdout=subprocess.DEVNULL
        ) as process:
            try:
                yield Shop(psutil.Process(process.pid), folder, started)
            finally:
                stop.set()
