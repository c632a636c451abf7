"""Plays a recording at the speed of life."""

import time
from collections.abc import Iterator

from multisec.events import Media
from multisec.plugins import Source


class Paced:
    def __init__(self, source: Source) -> None:
        self.name, self.endless, self._source = source.name, source.endless, source

    def read(self) -> Iterator[Media]:
        began = time.monotonic()
        for media in self._source.read():
            time.sleep(max(0, began + media.t - time.monotonic()))
            yield media
