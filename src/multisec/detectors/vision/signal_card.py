"""Recognizes the card that a recorder shows for a lost input: sharp graphics on a perfectly uniform background."""

import cv2
import numpy as np

from multisec.detectors.vision.darkness import MAX_DARK_LEVEL, MAX_DIGITAL_BLACK_LEVEL
from multisec.detectors.vision.frame_features import (
    HEIGHT_PX,
    WIDTH_PX,
    BoolArray,
    FloatArray,
    FrameFeatures,
    compute_correlation,
)

MIN_BACKGROUND_FRACTION = 0.6
BACKGROUND_TOLERANCE = 2  # grey levels
MIN_NOISE_FREE_FRACTION = 0.9  # of the background, at exactly the median grey level
MAX_SHADED_FRACTION = 0.02
MIN_GRAPHIC_CONTRAST = 25
MIN_GRAPHIC_WIDTH_PX = 7  # of the thumbnail; an indicator LED is narrower
MIN_CARD_CHROMA = 60
MAX_CARD_LEVEL = 245  # a saturated sensor is perfectly uniform too
OVERLAY_MARGIN_PX = 16  # rows at the top and bottom where cameras draw their own clock and name

_KERNEL = np.ones((3, 3), np.uint8)


def is_signal_card(features: FrameFeatures, last_live_grey: FloatArray | None) -> bool:
    """`last_live_grey` is the last thumbnail that showed the scene, or None if there has been none."""
    samples = np.sort(features.grey[2::4, 2::4], axis=None)
    level = float(samples[len(samples) // 2])
    if np.count_nonzero(np.abs(samples - level) <= BACKGROUND_TOLERANCE) < MIN_BACKGROUND_FRACTION * len(samples):
        return False
    if level > MAX_CARD_LEVEL:
        return False

    deviation = np.abs(features.grey - level)
    gradient = cv2.morphologyEx(features.grey, cv2.MORPH_GRADIENT, _KERNEL)
    is_near_edge = cv2.dilate((gradient > MIN_GRAPHIC_CONTRAST).view(np.uint8), _KERNEL, iterations=2) > 0
    is_shaded = (deviation > BACKGROUND_TOLERANCE + 1) & (gradient > 0) & ~is_near_edge
    if is_shaded.mean() > MAX_SHADED_FRACTION:
        return False
    background = deviation[(deviation <= BACKGROUND_TOLERANCE) & ~is_near_edge]
    is_noise_free = np.count_nonzero(background == 0) >= MIN_NOISE_FREE_FRACTION * background.size
    chroma = float(np.ptp(np.median(features.color[4::8, 4::8].reshape(-1, 3), axis=0)))
    if is_noise_free and chroma > MIN_CARD_CHROMA:
        return True
    is_dark = level < MAX_DARK_LEVEL and chroma <= MIN_CARD_CHROMA
    if is_dark and not is_noise_free:
        return False

    for rows, columns in _find_graphics(deviation > MIN_GRAPHIC_CONTRAST):
        is_in_margin = not OVERLAY_MARGIN_PX <= (rows.start + rows.stop) / 2 <= HEIGHT_PX - OVERLAY_MARGIN_PX
        if last_live_grey is not None:
            if _is_new_graphic(features.grey[rows, columns], last_live_grey[rows, columns], level, is_in_margin):
                return True
        # Without a live frame, text in the margin of a dark image may be the clock of a camera in an unlit room.
        elif not is_in_margin or (is_noise_free and (not is_dark or level < MAX_DIGITAL_BLACK_LEVEL)):
            return True
    return False


def _find_graphics(is_foreground: BoolArray) -> list[tuple[slice, slice]]:
    """Return the rows and columns of each line of text or logo."""
    joined = cv2.morphologyEx(is_foreground.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8))
    boxes = cv2.connectedComponentsWithStats(joined)[2][1:, :4].tolist()
    return [
        (slice(max(y - 1, 0), y + height + 1), slice(max(x - 1, 0), x + width + 1))
        for x, y, width, height in boxes
        if MIN_GRAPHIC_WIDTH_PX <= width < WIDTH_PX
    ]


def _is_new_graphic(patch: FloatArray, live_patch: FloatArray, level: float, is_in_margin: bool) -> bool:
    """Whether the graphic is neither the camera's own overlay nor an illuminated sign in the scene."""
    if abs(compute_correlation(patch, live_patch)) > 0.4:
        return False
    if not is_in_margin:
        return True
    # A white clock on a white wall appears only when the wall goes dark. Opaque or not, a light stroke cannot have
    # been darker against the lit scene, nor a dark stroke lighter.
    is_stroke = np.abs(patch - level) > MIN_GRAPHIC_CONTRAST
    contrast_gain = (patch - live_patch) * np.sign(patch - level)
    return bool((contrast_gain[is_stroke] > MIN_GRAPHIC_CONTRAST).mean() > 0.3)
