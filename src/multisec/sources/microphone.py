"""A microphone on the PC's sound card or USB."""

from collections.abc import Iterator
from queue import Empty, SimpleQueue

import av

from multisec.errors import MultisecError
from multisec.events import Media, Samples
from multisec.i18n.faults import Fault, FaultCode
from multisec.soundcard import open_stream
from multisec.sources.decode import Chunker

TIMEOUT_S = 5


class MicrophoneSource:
    endless = True

    def __init__(self, name: str, device: int | str) -> None:
        self.name, self._device = name, device

    def read(self) -> Iterator[Media]:
        blocks: SimpleQueue[Samples] = SimpleQueue()
        chunker = Chunker(self.name)
        # A callback, because a blocking read never returns from a device that has been unplugged.
        with open_stream(
            "input", self._device, blocksize=2048, callback=lambda data, *_: blocks.put(data.copy())
        ) as mic:
            while True:
                try:
                    block = blocks.get(timeout=TIMEOUT_S)
                except Empty:
                    raise MultisecError(Fault(FaultCode.MICROPHONE_STOPPED)) from None
                frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "flt", ("mono", "stereo")[block.shape[1] - 1])
                frame.sample_rate = round(mic.samplerate)
                yield from chunker.feed(frame)
