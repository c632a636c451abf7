"""Encodes images, and makes copies of images and clips that fit a size limit."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from multisec.errors import MultisecError
from multisec.events import Image, Packet
from multisec.media.clip import TICK, decode_packets

BITS_PER_PIXEL_PER_S = 0.8  # below this, a lower resolution looks better than more compression
MAX_ENCODING_ATTEMPTS = 3


def encode_jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decode_image(packets: Sequence[Packet], t: float) -> Image | None:
    """Return the first frame at or after `t`, or else the last one. `packets` must start with a keyframe."""
    frame, start = None, packets[0].decoded_s if packets else 0
    for frame in decode_packets(packets, start):
        if start + (frame.pts or 0) * TICK >= t:
            break
    return None if frame is None else np.asarray(frame.to_ndarray(format="bgr24", threads=1), np.uint8)


def shrink_image(path: Path, max_bytes: int) -> bytes:
    content = path.read_bytes()
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    while len(content) > max_bytes and image is not None and min(image.shape[:2]) > 16:
        image = cv2.resize(image, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
        content = encode_jpeg(np.asarray(image, np.uint8), 80)
    return content


def shrink_clip(path: Path, max_bytes: int) -> bytes:
    """Encode the video again at a lower bit rate, and copy the audio."""
    target_bytes = 0.85 * max_bytes
    for _ in range(MAX_ENCODING_ATTEMPTS):
        if len(content := _encode_clip(path, target_bytes)) <= max_bytes:
            return content
        target_bytes *= 0.85 * max_bytes / len(content)
    raise MultisecError(f"{path.name} cannot be made to fit max_bytes={max_bytes}")


def _encode_clip(path: Path, target_bytes: float) -> bytes:
    with av.open(path) as source, av.open(file := BytesIO(), "w", "mp4") as output:
        if not source.streams.video:
            raise MultisecError(f"{path.name} has no video to shrink")
        video, audio = source.streams.video[0], next(iter(source.streams.audio), None)
        duration_s = max(1, (source.duration or 0) / av.time_base)
        bit_rate = max(20_000, round(8 * target_bytes / duration_s - (audio.cctx.bit_rate or 0 if audio else 0)))
        scale = min(1, (bit_rate / BITS_PER_PIXEL_PER_S / (video.cctx.width * video.cctx.height)) ** 0.5)
        width, height = (max(2, round(side * scale / 2) * 2) for side in (video.cctx.width, video.cctx.height))
        options = {"preset": "veryfast", "crf": "24", "maxrate": str(bit_rate), "bufsize": str(bit_rate)}
        encoder = output.add_stream("libx264", 15, options=options, time_base=TICK, thread_count=1)
        encoder.cctx.width, encoder.cctx.height, video.cctx.thread_count = width, height, 1
        audio_copy = output.add_stream_from_template(audio) if audio else None
        pts = -1
        packet: av.Packet[Any]
        for packet in source.demux():
            if packet.stream is video:
                for frame in video.decode(packet):
                    scaled = frame.reformat(width, height, "yuv420p", threads=1)
                    scaled.pts = pts = max(pts + 1, round((frame.time or 0) / TICK))
                    scaled.time_base, scaled.pict_type = TICK, av.video.frame.PictureType.NONE
                    output.mux(encoder.encode(scaled))
            elif audio_copy and packet.size:
                packet.stream = audio_copy
                output.mux(packet)
        output.mux(encoder.encode())
    return file.getvalue()
