"""A phone's browser, which posts its sound and pictures to the panel."""

from collections.abc import Iterator
from queue import Empty, SimpleQueue
from threading import Lock

import av
import numpy as np

from multisec.errors import MultisecError
from multisec.events import Coding, Frame, Media, Packet
from multisec.i18n.faults import Fault, FaultCode
from multisec.sources.decode import Chunker, upright

MAX_PIXELS = 3840 * 2176
TIMEOUT_S = 12  # the page keeps 10 s of audio through a gap in the Wi-Fi, and then sends it


class PhoneSource:
    """`hear` and `see` may be called from any thread."""

    endless = True

    def __init__(self, name: str) -> None:
        self.name = name
        self._arrived: SimpleQueue[Media] = SimpleQueue()
        self._chunker, self._lock = Chunker(name), Lock()

    def hear(self, pcm: bytes, rate: int) -> None:
        """Mono, in 16 bits with the low byte first."""
        if not pcm or len(pcm) % 2:
            raise MultisecError("the sound must be whole 16-bit samples")
        frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
        frame.sample_rate = rate
        with self._lock:
            for chunk in self._chunker.feed(frame):
                self._arrived.put(chunk)

    def see(self, jpeg: bytes) -> None:
        decoder = av.CodecContext.create("mjpeg", "r")
        decoder.thread_count, decoder.options = 1, {"max_pixels": str(MAX_PIXELS)}
        try:
            (frame,) = decoder.decode(av.Packet(jpeg))
        except av.FFmpegError, ValueError:
            raise MultisecError("the picture must be a JPEG of at most 8 megapixels") from None
        packet = Packet(Coding("mjpeg", frame.width, frame.height), jpeg, True, 0, 0)
        self._arrived.put(Frame(self.name, 0, upright(frame), packets=(packet,)))

    def read(self) -> Iterator[Media]:
        while True:
            try:
                media = self._arrived.get(timeout=TIMEOUT_S)
            except Empty:
                raise MultisecError(Fault(FaultCode.PHONE_TIMEOUT)) from None
            yield media
