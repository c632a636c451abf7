"""Writes an MP4 of H.264 and AAC, which browsers and WhatsApp play."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from io import BytesIO
from itertools import groupby
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from multisec.events import SAMPLE_RATE, AudioChunk, Packet, Samples

TICK = Fraction(1, 90_000)
MOST_BYTES = 15_000_000  # WhatsApp takes 16 MB
MOST_PX = 1280  # the longer side of what has to be encoded again
GAP_S = 1  # chunks that arrive closer together than this are one unbroken sound


def joined(chunks: Sequence[AudioChunk], start: float, end: float) -> Samples:
    """That stretch of the clock, with silence where no sound came. It counts back, as sound may come late."""
    whole, until = np.zeros(round((end - start) * SAMPLE_RATE), np.float32), np.inf
    for chunk in reversed(chunks):
        until = chunk.t if chunk.t < until - GAP_S else until
        first = round((until - start) * SAMPLE_RATE) - len(chunk.samples)
        if -len(chunk.samples) < first < len(whole):
            piece = chunk.samples[max(0, -first) : len(whole) - first]
            whole[max(0, first) :][: len(piece)] = piece
        until -= len(chunk.samples) / SAMPLE_RATE
    return whole


def add_sound(out: OutputContainer) -> av.AudioStream:
    """FFmpeg's other AAC coders can take hours over a sound that starts after digital silence."""
    return out.add_stream("aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout="mono", bit_rate=48_000)


def make_clip(packets: Sequence[Packet], sound: Samples | None) -> bytes:
    """The sound begins with the first packet. A camera's own H.264 is copied, and anything else is encoded."""
    with av.open(file := BytesIO(), "w", "mp4") as out:
        video, audio = _video(out, packets) if packets else (), []
        if sound is not None and len(sound):
            stream = add_sound(out)
            frame = av.AudioFrame.from_ndarray(sound.clip(-1, 1)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            audio = stream.encode(frame) + stream.encode()
        out.mux(sorted([*video, *audio], key=lambda each: (each.dts or 0) * each.time_base))
    return file.getvalue()


def _video(out: OutputContainer, packets: Sequence[Packet]) -> Iterator[av.Packet[Any]]:
    """Adds the stream at once, and gives its packets when they are asked for."""
    coding, start = packets[0].coding, packets[0].decoded_s
    if {each.coding for each in packets} == {coding._replace(codec="h264")} and _size(packets) < MOST_BYTES:
        copy = out.add_mux_stream("h264", width=coding.width, height=coding.height)
        copy.time_base = TICK
        return (_timed(each, start, copy) for each in packets)
    options = {"preset": "superfast", "crf": "24", "profile": "baseline", "maxrate": "3M", "bufsize": "6M"}
    stream = out.add_stream("libx264", 15, options=options, time_base=TICK, thread_count=1)
    coding = max((packet.coding for packet in packets), key=lambda other: other.width * other.height)
    scale = min(1, MOST_PX / max(coding.width, coding.height))
    width, height = (max(2, round(side * scale / 2) * 2) for side in (coding.width, coding.height))
    stream.cctx.width, stream.cctx.height = width, height

    def encoded() -> Iterator[av.Packet[Any]]:
        tick = -1
        for frame in decode_packets(packets, start):
            picture = frame.reformat(width, height, "yuv420p", dst_color_range="MPEG", threads=1)
            picture.pts = tick = max(tick + 1, frame.pts or 0)
            picture.time_base, picture.pict_type = TICK, av.video.frame.PictureType.NONE
            yield from stream.encode(picture)
        yield from stream.encode()

    return encoded()


def decode_packets(packets: Sequence[Packet], start: float) -> Iterator[av.VideoFrame]:
    for coding, run in groupby(packets, lambda each: each.coding):
        decoder = av.CodecContext.create(coding.codec, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.width, decoder.height, decoder.extradata = coding.width, coding.height, coding.extradata or None
        decoder.thread_count = 1
        for packet in (*(_timed(each, start) for each in run), None):
            with suppress(av.FFmpegError):  # the rest is still evidence
                yield from decoder.decode(packet)


def _timed(kept: Packet, start: float, stream: av.stream.Stream | None = None) -> av.Packet[Any]:
    packet: av.Packet[Any] = av.Packet(kept.data)
    packet.dts, packet.pts = (round((t - start) / TICK) for t in (kept.decoded_s, kept.shown_s))
    packet.time_base, packet.is_keyframe = TICK, kept.key
    if stream:
        packet.stream = stream
    return packet


def _size(packets: Sequence[Packet]) -> int:
    return sum(len(each.data) for each in packets)
