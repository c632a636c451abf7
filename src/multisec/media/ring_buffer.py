"""The last seconds of one source, in memory only."""

from collections import deque
from threading import Lock

from multisec.events import AudioChunk, Coding, Detection, Frame, Media, Packet
from multisec.media.transcoding import encode_jpeg

PRE_ROLL_S = POST_ROLL_S = 10  # around an alarm
DURATION_S = 35  # the pre-roll, and the time that it takes to recognize a frozen or turned camera
MAX_VIDEO_BYTES = 16_000_000
MAX_DRIFT_S = 1.5  # packets keep the stream's own spacing until it is this far from their frames' capture times


class MediaRingBuffer:
    def __init__(self) -> None:
        self.last_frame: Frame | None = None
        """The last one that was analysed."""
        self._detections: deque[Detection] = deque(maxlen=100)
        self._packets: deque[Packet] = deque()
        self._keyframe_times: deque[float] = deque()
        self._chunks: deque[AudioChunk] = deque(maxlen=50 * DURATION_S)
        self._video_bytes, self._offset_s = 0, 0.0
        self._lock = Lock()

    def add_media(self, media: Media) -> None:
        if isinstance(media, AudioChunk):
            with self._lock:
                self._chunks.append(media)
                while media.t - self._chunks[0].t > DURATION_S:
                    self._chunks.popleft()
        else:
            height, width = media.image.shape[:2]
            packets = media.packets or (
                Packet(Coding("mjpeg", width, height), encode_jpeg(media.image, 80), True, 0, 0),
            )
            with self._lock:
                self._add_packets(packets, media.t)

    def add_detections(self, media: Media | None, detections: list[Detection]) -> None:
        with self._lock:
            self._detections.extend(detections)
            if isinstance(media, Frame):
                self.last_frame = media

    def get_detections(self, since: float) -> list[Detection]:
        with self._lock:
            return [detection for detection in self._detections if detection.t >= since]

    def get_packets(self, start: float, end: float) -> list[Packet]:
        """From the last keyframe before `start`, timed by the site's clock. Empty if the video ended before `start`."""
        with self._lock:
            if not self._packets or self._packets[-1].decoded_s < start:
                return []
            first = max((t for t in self._keyframe_times if t <= start), default=self._keyframe_times[0])
            return [packet for packet in self._packets if first <= packet.decoded_s < end]

    def get_audio(self, since: float) -> list[AudioChunk]:
        with self._lock:
            return [chunk for chunk in self._chunks if chunk.t > since]

    def has_media_since(self, t: float) -> bool:
        with self._lock:
            return bool(self._packets and self._packets[-1].decoded_s > t) or bool(
                self._chunks and self._chunks[-1].t > t
            )

    def copy(self) -> MediaRingBuffer:
        copy = MediaRingBuffer()
        with self._lock:
            copy._packets, copy._keyframe_times = self._packets.copy(), self._keyframe_times.copy()
            copy._chunks = self._chunks.copy()
        return copy

    def _add_packets(self, packets: tuple[Packet, ...], capture_time: float) -> None:
        # A JPEG has no timestamp of its own.
        drift_s = abs(packets[-1].decoded_s + self._offset_s - capture_time)
        if drift_s > MAX_DRIFT_S or packets[-1].coding.codec == "mjpeg":
            self._offset_s = capture_time - packets[-1].decoded_s
        for packet in packets:
            t = packet.decoded_s + self._offset_s
            t = max(t, self._packets[-1].decoded_s + 0.002) if self._packets else t
            self._packets.append(packet._replace(decoded_s=t, shown_s=t + max(0, packet.shown_s - packet.decoded_s)))
            self._video_bytes += len(packet.data)
            if packet.key:
                self._keyframe_times.append(t)
        keyframe_times = self._keyframe_times
        while len(keyframe_times) > 1 and keyframe_times[1] < capture_time - DURATION_S:
            keyframe_times.popleft()
        while self._packets and (
            self._video_bytes > MAX_VIDEO_BYTES or not keyframe_times or self._packets[0].decoded_s < keyframe_times[0]
        ):
            dropped = self._packets.popleft()
            self._video_bytes -= len(dropped.data)
            if keyframe_times and dropped.decoded_s >= keyframe_times[0]:
                keyframe_times.popleft()
