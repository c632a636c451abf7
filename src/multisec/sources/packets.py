"""Collects a video's compressed packets, so that a clip needs no encoding."""

from collections import deque
from typing import Any

import av
from av.bitstream import BitStreamFilterContext

from multisec.events import Coding, Packet

MOST = 600  # between two analysed frames


class Packets:
    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self.stand_alone = stream.cctx.name == "mjpeg"
        self._is_h264 = stream.cctx.name == "h264"
        self._filter: BitStreamFilterContext | None = None
        self._waiting: deque[Packet] = deque(maxlen=1 if self.stand_alone else MOST)

    def add(self, packet: av.Packet[Any], now: float | None) -> None:
        """Call it after decoding, as it uses the packet up. `now` times an MJPEG stream, which has no clock."""
        if not packet.size or packet.pts is None:
            return
        codec, tick = self._stream.cctx, float(packet.time_base)
        shown_s = packet.pts * tick
        decoded_s = shown_s if packet.dts is None else packet.dts * tick
        if self.stand_alone and now is not None:
            shown_s = decoded_s = now
        key = packet.is_keyframe
        if self._is_h264:  # each keyframe is to bring the parameters that decode it
            self._filter = self._filter or BitStreamFilterContext("h264_mp4toannexb,dump_extra", self._stream)
            data, extradata = b"".join(map(bytes, self._filter.filter(packet))), b""
        else:
            data, extradata = bytes(packet), codec.extradata or b""
        coding = Coding(codec.name, codec.width, codec.height, extradata)
        self._waiting.append(Packet(coding, data, key, decoded_s, shown_s))

    def take(self) -> tuple[Packet, ...]:
        taken = tuple(self._waiting)
        self._waiting.clear()
        return taken
