"""Where to look, and how closely. A handgun on CCTV is 20-40 px long, so shrinking the whole frame loses it."""

from multisec.detectors.handgun.boxes import Size, area, around, centre, grow, length, window
from multisec.detectors.handgun.finder import STRIDE_PX, Look
from multisec.events import Box

# The model's cost goes by its input's area, in pixels.
OVERVIEW_AREA = 288 * 192
CLOSE_UP_AREA = 256 * 224
STILL_AREA = 1280 * 720
MAX_ZOOM = 1.6
MIN_SIDE_PX = 128
PERSON_PX = 320  # the height to which a close-up scales a person...
SUSPECT_PX = 44  # ...and the length to which it scales a suspected handgun


def whole(picture: Size, max_area: int) -> Look:
    crop = 0, 0, *picture
    return Look(crop, min(1, (max_area / area(crop)) ** 0.5))


def overview(regions: list[Box], picture: Size) -> Look:
    """All that moves, to find the people in it."""
    box = around(*regions)
    return _framed(grow(box, max(0.04 * max(picture), 0.1 * length(box))), picture, 1, OVERVIEW_AREA)


def at_person(box: Box, picture: Size) -> Look:
    """As far as their hands may reach, which leaves out the feet."""
    left, top, right, bottom = grow(box, 0.1 * length(box))
    bottom -= round(0.25 * (bottom - top)) if bottom - top > 1.6 * (right - left) else 0
    return _framed((left, top, right, bottom), picture, PERSON_PX / length(box), CLOSE_UP_AREA)


def at_motion(box: Box, picture: Size) -> Look:
    return _framed(grow(box, 0.2 * length(box)), picture, 1, CLOSE_UP_AREA)


def at_suspect(box: Box, picture: Size) -> Look:
    zoom = min(MAX_ZOOM, max(SUSPECT_PX / length(box), min(1, 2 * SUSPECT_PX / length(box))))
    return Look(window(centre(box), (192 / zoom, 160 / zoom), picture), zoom)


def _framed(box: Box, picture: Size, zoom: float, max_area: int) -> Look:
    """The model takes whole strides, so the crop is widened to fill them."""
    box = max(0, box[0]), max(0, box[1]), min(picture[0], box[2]), min(picture[1], box[3])
    zoom = min(zoom, MAX_ZOOM, (max_area / max(1, area(box))) ** 0.5)
    sides = [max(MIN_SIDE_PX, zoom * side) for side in (box[2] - box[0], box[3] - box[1])]
    width, height = (STRIDE_PX * int(side / STRIDE_PX + 0.7) for side in sides)
    zoom = min(zoom, width / max(1, box[2] - box[0]), height / max(1, box[3] - box[1]))
    return Look(window(centre(box), (int(width / zoom), int(height / zoom)), picture), zoom)
