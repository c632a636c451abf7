"""Turns what FFmpeg reads into upright frames and 16 kHz mono sound."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer

from multisec import MAX_PIXELS
from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, AudioChunk, Frame, Image, Media
from multisec.media.audio import Downmixer
from multisec.media.timestamps import TimestampFilter
from multisec.sources.packets import Packets

CHUNK_S = 0.1
SMEARED_S = 8  # at most, for a stream that marks no keyframes
TOO_LARGE = f"the picture is over {MAX_PIXELS // 10**6} megapixels; use a smaller one"
TIMESTAMPED_FORMATS = ("rtsp", "rtp", "sdp", "flv", "live_flv", "mpegts")
TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Sampler:
    """Picks which frames to analyse, so that the rest need no colour conversion."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._due = -np.inf

    def is_due(self, t: float) -> bool:
        return not self._due - 2 * self._period_s < t < self._due - 0.01

    def takes(self, t: float) -> bool:
        if not self.is_due(t):
            return False
        on_time = abs(t - self._due) < self._period_s
        self._due = (self._due if on_time else t) + self._period_s
        return True


class Chunker:
    """Takes sound of any rate, sample format and channel count, even if these change on the way."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._format: tuple[str, str, int] | None = None
        self._resampler, self._downmixer = av.AudioResampler(), Downmixer()
        self.t = 0.0

    def feed(self, frame: av.AudioFrame) -> Iterator[AudioChunk]:
        incoming = frame.format.name, frame.layout.name, frame.sample_rate
        if incoming != self._format:
            yield from self.flush()
            self._format = incoming
            self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=round(CHUNK_S * SAMPLE_RATE))
        frame.pts = None
        yield from self._chunks(frame)

    def flush(self) -> Iterator[AudioChunk]:
        if self._format:
            yield from self._chunks(None)
        self._format = None

    def _chunks(self, frame: av.AudioFrame | None) -> Iterator[AudioChunk]:
        for piece in self._resampler.resample(frame):
            channels = np.nan_to_num(piece.to_ndarray().reshape(piece.samples, -1), copy=False).clip(-4, 4)
            self.t += piece.samples / SAMPLE_RATE
            yield AudioChunk(self._source, self.t, self._downmixer.downmix(np.asarray(channels, np.float32)))


class Decoder:
    """Decodes the first picture track, unless `fps` is 0, and the first sound track, if `sound` is set.

    `clock` gives a live stream's arrival times. They identify stray timestamps, and time an MJPEG camera, which sends
    none. `on_packet` is called for each packet, with whether it is video.
    """

    def __init__(
        self,
        container: InputContainer,
        source: str,
        fps: float,
        sound: bool,
        clock: Callable[[], float] | None = None,
        on_packet: Callable[[bool], None] = lambda is_video: None,
    ) -> None:
        self._container, self._source, self._fps, self._clock = container, source, fps, clock
        cover_art = av.stream.Disposition.attached_pic
        pictures = [each for each in container.streams.video if each.cctx and not each.disposition & cover_art]
        self.video = next(iter(pictures), None) if fps else None
        self.audio = next((each for each in container.streams.audio if each.cctx), None) if sound else None
        if self.video:
            if self.video.cctx.width * self.video.cctx.height > MAX_PIXELS:
                raise MultisecError(TOO_LARGE)
            self.video.cctx.thread_count = 1
            self.video.cctx.options = {"max_pixels": str(MAX_PIXELS)}
        elif not self.audio:
            raise MultisecError(
                f"it holds no {'picture or sound' if fps and sound else 'sound' if sound else 'picture'}"
            )
        self._start_s = 0 if clock else (container.start_time or 0) / av.time_base
        self._on_packet, self._last_sampled_arrival = on_packet, -np.inf
        self._timestamp_filters: dict[bool, TimestampFilter] = defaultdict(TimestampFilter)  # by whether it is video
        has_video_timestamps = (
            container.format.name in TIMESTAMPED_FORMATS and self.video and self.video.cctx.name != "mjpeg"
        )
        self._video_clock = None if has_video_timestamps else clock
        self.good_packets = self.bad_packets = 0
        self.reached_s = 0.0
        self._sampler = Sampler(fps or 1)
        self._damaged_at: float | None = None

    def __iter__(self) -> Iterator[Media]:
        chunker, packets = Chunker(self._source), Packets(self.video) if self.video else None
        for frame in self._frames(packets):
            stamp = None if frame.time is None else max(0, frame.time - self._start_s)
            if isinstance(frame, av.AudioFrame):
                if stamp is not None and stamp > chunker.t + 1:  # a DVR that records only now and then
                    yield from chunker.flush()
                    chunker.t = stamp
                yield from chunker.feed(frame)
                t = chunker.t
            else:
                assert self.video and packets
                t = self.reached_s + 1 / float(self.video.guessed_rate or 25) if stamp is None else stamp
                t = self._video_clock() if self._video_clock else t
                if self._is_intact(frame, t) and self._should_sample(t):
                    taken = packets.take()
                    yield Frame(self._source, t, upright(frame), packets=() if frame.rotation else taken)
            self.reached_s = max(self.reached_s, t)
        yield from chunker.flush()

    def _should_sample(self, t: float) -> bool:
        """Arrival time also makes a frame due, so that a slow camera clock cannot lower the rate of analysis."""
        arrival_time = self._clock() if self._clock else -np.inf
        if is_due := self._sampler.takes(t) or arrival_time > self._last_sampled_arrival + 2 / self._fps:
            self._last_sampled_arrival = arrival_time
        return bool(is_due)

    def _repair_timestamps(self, packet: av.Packet[Any], is_video: bool, arrival_time: float) -> None:
        if packet.pts is not None:
            reorder_delay = 0 if packet.dts is None else packet.pts - packet.dts
            reorder_delay = reorder_delay if 0 <= reorder_delay * packet.time_base < 1 else 0
            timestamp = float((packet.pts - reorder_delay) * packet.time_base)
            packet.dts = round(
                self._timestamp_filters[is_video].filter_timestamp(timestamp, arrival_time) / packet.time_base
            )
            packet.pts = packet.dts + reorder_delay

    def _is_intact(self, frame: av.VideoFrame, t: float) -> bool:
        """Damage smears each later frame up to the next keyframe, and a smear can look like anything."""
        if frame.is_corrupt:
            self._damaged_at = t
        elif self._damaged_at is not None and (frame.key_frame or t - self._damaged_at > SMEARED_S):
            self._damaged_at = None
        return self._damaged_at is None

    def _frames(self, packets: Packets | None) -> Iterator[av.VideoFrame | av.AudioFrame]:
        for packet in self._container.demux([stream for stream in (self.video, self.audio) if stream]):
            is_picture, now = packet.stream is self.video, self._clock() if self._clock else None
            self._on_packet(is_picture)
            if now is not None:
                self._repair_timestamps(packet, is_picture, now)
            if is_picture and packets and packets.stand_alone and now is not None and not self._sampler.is_due(now):
                continue
            try:
                frames = packet.decode()
                if is_picture and packets:
                    packets.add(packet, now)
            except av.FFmpegError:
                self.bad_packets += 1
                self._damaged_at = self.reached_s if is_picture else self._damaged_at
                continue
            self.good_packets += bool(frames)
            yield from (frame for frame in frames if isinstance(frame, av.VideoFrame | av.AudioFrame))


def upright(frame: av.VideoFrame) -> Image:
    image = frame.to_ndarray(format="bgr24", threads=1)
    turn = TURNS.get(round(frame.rotation / 90) % 4)
    return np.asarray(image if turn is None else cv2.rotate(image, turn), np.uint8)
