"""The part of a camera's picture that counts."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from multisec.detectors.handgun.boxes import Size
from multisec.events import Box

Outline = Sequence[tuple[float, float]]
"""Corners, as shares of the picture's width and height."""

GRID = 256
MASKED_SHARE = 0.7  # of a box


class Zones:
    """Doubt goes the safe way: a box is in a zone if it touches it, and masked only if most of it is."""

    def __init__(self, zones: Sequence[Outline] = (), masks: Sequence[Outline] = ()) -> None:
        self._zones, self._masks = _drawn(zones), _drawn(masks)

    def watches(self, box: Box, picture: Size) -> bool:
        return self._zones is None or bool(_under(self._zones, box, picture).any())

    def hides(self, box: Box, picture: Size, share: float = MASKED_SHARE) -> bool:
        return self._masks is not None and bool(_under(self._masks, box, picture).mean() >= share)


def _drawn(outlines: Sequence[Outline]) -> NDArray[np.uint8] | None:
    grid = np.zeros((GRID, GRID), np.uint8)
    for outline in outlines:
        cv2.fillPoly(grid, [np.round(np.array(outline) * (GRID - 1)).astype(np.int32)], [1])
    return grid if outlines else None


def _under(grid: NDArray[np.uint8], box: Box, picture: Size) -> NDArray[np.uint8]:
    left, top, right, bottom = (np.array(box) * GRID // (*picture, *picture)).clip(0, GRID - 1)
    return grid[top : bottom + 1, left : right + 1]
