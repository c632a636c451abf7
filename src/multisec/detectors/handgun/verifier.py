"""The second stage: a vision transformer judges each thing that the finder takes for a handgun."""

import numpy as np

from multisec.detectors.handgun.boxes import centre, length
from multisec.detectors.handgun.finder import PADDING_GREY, resize
from multisec.detectors.model import Model
from multisec.events import Box, Image

VERIFIER = "handgun_verifier"
SIDE_PX = 112
CONTEXT = 2.6  # the patch's side, in lengths of the thing: enough to show the hand and forearm


def patch(image: Image, middle: tuple[float, float], side_px: float, out_px: int = SIDE_PX) -> Image:
    """A square of the picture, grey where it sticks out."""
    side = max(2, round(side_px))
    left, top = (round(each - side / 2) for each in middle)
    inside = image[max(0, top) : max(1, top + side), max(0, left) : max(1, left + side)]
    result, scale = np.full((out_px, out_px, 3), PADDING_GREY, np.uint8), out_px / side
    area = result[round(max(0, -top) * scale) :, round(max(0, -left) * scale) :]
    area = area[: round(inside.shape[0] * scale), : round(inside.shape[1] * scale)]
    if area.size:
        area[:] = resize(inside, area.shape[1], area.shape[0])
    return result


def verify(model: Model, image: Image, box: Box) -> float:
    """The raw score that this is a handgun."""
    return float(model.raw(patch(image, centre(box), CONTEXT * length(box)))[0].item())
