"""Finds the parts of a camera's picture that move."""

import cv2
import numpy as np
from numpy.typing import NDArray

from multisec.events import Box, Image

WIDTH_PX = 160  # of the thumbnail that is compared
MIN_CHANGE = 10  # grey levels
MIN_AREA_PX = 4  # on the thumbnail
ADAPTATION = 0.15  # per frame: someone who stops moving fades into the background within seconds

cv2.setNumThreads(1)  # cameras run in parallel already, and a pool of threads spins when idle


def thumbnail(image: Image, size: tuple[int, int]) -> NDArray[np.float32]:
    """In grey. Sampling at twice the size, then averaging, quiets sensor noise for far less than a full average."""
    sampled = cv2.cvtColor(cv2.resize(image, (2 * size[0], 2 * size[1])), cv2.COLOR_BGR2GRAY)
    return cv2.resize(sampled, size, interpolation=cv2.INTER_AREA).astype(np.float32)


class Motion:
    def __init__(self) -> None:
        self._background: NDArray[np.float32] | None = None

    def regions(self, image: Image) -> list[Box]:
        """Boxes around what differs from the recent frames. All of the first frame is new."""
        height, width = image.shape[:2]
        grey = thumbnail(image, (WIDTH_PX, min(4 * WIDTH_PX, max(1, round(WIDTH_PX * height / width)))))
        if self._background is None or self._background.shape != grey.shape:
            self._background = grey
            return [(0, 0, width, height)]
        change = grey - self._background
        self._background += ADAPTATION * change
        moved = (np.abs(change) > MIN_CHANGE).view(np.uint8)
        count, blobs, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(moved, np.ones((5, 5), np.uint8)))
        areas = np.bincount(blobs[moved > 0].astype(np.intp), minlength=count)
        across, down = width / grey.shape[1], height / grey.shape[0]
        return [
            (round(x * across), round(y * down), round((x + w) * across), round((y + h) * down))
            for x, y, w, h, _ in stats[areas >= MIN_AREA_PX].tolist()
        ]
