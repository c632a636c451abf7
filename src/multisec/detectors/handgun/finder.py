"""The first stage: YOLOv5 on one part of a picture."""

from typing import NamedTuple

import cv2
import numpy as np

from multisec.detectors.model import Model
from multisec.events import Box, Image

STRIDE_PX = 32  # the model takes any multiple of this
PADDING_GREY = 114
MIN_RAW_SCORE = 0.02


class Sighting(NamedTuple):
    label: str
    score: float
    box: Box


class Look(NamedTuple):
    crop: Box
    scale: float

    @property
    def size(self) -> tuple[int, int]:
        left, top, right, bottom = self.crop
        return max(1, round((right - left) * self.scale)), max(1, round((bottom - top) * self.scale))

    @property
    def padded(self) -> tuple[int, int]:
        width, height = self.size
        return width + -width % STRIDE_PX, height + -height % STRIDE_PX


def find(model: Model, image: Image, look: Look) -> list[Sighting]:
    """What the model sees, with its raw scores, best first."""
    (left, top, right, bottom), (width, height) = look.crop, look.size
    pixels = np.full((*look.padded[::-1], 3), PADDING_GREY, np.uint8)
    pixels[:height, :width] = resize(image[top:bottom, left:right], width, height)
    scores, boxes = model.raw(pixels)
    places, labels = np.nonzero(scores >= MIN_RAW_SCORE)
    stretch = [(right - left) / width, (bottom - top) / height] * 2
    boxes = (boxes[places].clip(0, [width, height] * 2) * stretch + [left, top] * 2).round().astype(int)
    rows = zip(labels.tolist(), scores[places, labels].tolist(), boxes.tolist(), strict=True)
    return distinct([Sighting(model.labels[label], score, tuple(box)) for label, score, box in rows])


def distinct(found: list[Sighting]) -> list[Sighting]:
    """The best of each set of overlapping boxes with one label, best first."""
    labels = [each.label for each in found]
    kept = cv2.dnn.NMSBoxesBatched(
        [(left, top, right - left, bottom - top) for _, _, (left, top, right, bottom) in found],
        [each.score for each in found],
        [labels.index(label) for label in labels],
        score_threshold=0,
        nms_threshold=0.35,
    )
    return [found[index] for index in kept]


def resize(image: Image, width: int, height: int) -> Image:
    """Without aliasing. Halving first is many times faster than OpenCV's exact area average."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = np.asarray(cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)), np.uint8)
    return np.asarray(cv2.resize(image, (width, height)), np.uint8)
