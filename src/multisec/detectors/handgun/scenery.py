"""Tells a poster or a toy on a shelf from a handgun in a hand: it stays put, to the pixel."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from multisec.detectors.handgun.boxes import grow, iou, length
from multisec.detectors.handgun.finder import resize
from multisec.events import Box, Frame, Image

SIDE_PX = 24  # of a remembered look
ALIKE = 0.8  # a correlation, which a change of light leaves alone
KEYFRAME_S, KEYFRAMES = 10, 4
UNSETTLED_S = 8  # after a start or a sudden change of light, until the looks can be learned anew
MAX_FIXTURES = 64
VERSION = 1


@dataclass(frozen=True)
class Spot:
    """A place in the picture, and how it looked."""

    place: tuple[float, float, float, float]
    """A box, in shares of the picture's width and height."""
    look: Image

    @classmethod
    def of(cls, image: Image, box: Box) -> Self:
        left, top, right, bottom = (np.array(box) / (image.shape[1::-1] * 2)).tolist()
        return cls((left, top, right, bottom), _grey(image, box)[1:-1, 1:-1])

    def box_in(self, image: Image) -> Box:
        left, top, right, bottom = np.round(np.array(self.place) * (image.shape[1::-1] * 2)).astype(int).tolist()
        return left, top, right, bottom

    def is_unchanged(self, image: Image) -> bool:
        match = cv2.matchTemplate(_grey(image, self.box_in(image)), self.look, cv2.TM_CCOEFF_NORMED)
        return bool(self.look.std() > 1 and match.max() >= ALIKE)


class Scenery:
    """`file` keeps the fixtures through restarts. It holds their places and 24 px thumbnails, and no more."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._fixtures: deque[Spot] = deque(_read(file) if file else (), MAX_FIXTURES)
        self._keyframes: deque[tuple[float, Image]] = deque(maxlen=KEYFRAMES)
        self._unsettled_until = 0.0

    def watch(self, frame: Frame, all_changed: bool) -> None:
        if all_changed:
            self._unsettled_until = frame.t + UNSETTLED_S
        if not self._keyframes or frame.t - self._keyframes[-1][0] >= KEYFRAME_S:
            self._keyframes.append((frame.t, np.asarray(cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY), np.uint8)))

    def holds(self, frame: Frame, box: Box) -> bool:
        """Whether this is a known fixture, or has been there, unchanged, for half a minute."""
        here = [each for each in self._fixtures if iou(each.box_in(frame.image), box) > 0.3]
        if any(each.is_unchanged(frame.image) for each in here):
            return True
        spot = Spot.of(frame.image, box)
        earlier = [spot.is_unchanged(image) for _, image in self._keyframes]
        return len(earlier) == KEYFRAMES and earlier[0] and sum(earlier) >= KEYFRAMES - 1

    def may_hold(self, frame: Frame, box: Box) -> bool:
        """Whether this may be a fixture in another light."""
        unsettled = frame.t < self._unsettled_until
        return unsettled and any(iou(each.box_in(frame.image), box) > 0.5 for each in self._fixtures)

    def remember(self, spot: Spot) -> None:
        self._fixtures.append(spot)
        if self._file:
            fixtures = [{"place": each.place, "look": each.look.tobytes().hex()} for each in self._fixtures]
            with suppress(OSError):  # a full disk costs one more alert after a restart, and must cost no detection
                self._file.parent.mkdir(exist_ok=True)
                partial = self._file.with_suffix(".partial")
                partial.write_text(json.dumps({"version": VERSION, "fixtures": fixtures}), "utf-8")
                partial.replace(self._file)


def _grey(image: Image, box: Box) -> Image:
    """The box and a little around it, with a pixel to spare on each side for a camera that trembles."""
    left, top, right, bottom = grow(box, 2 + 0.1 * length(box))
    small = resize(image[max(0, top) : bottom, max(0, left) : right], SIDE_PX + 2, SIDE_PX + 2)
    return small if small.ndim == 2 else np.asarray(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), np.uint8)


def _read(file: Path) -> list[Spot]:
    """What cannot be read is learned again."""
    try:
        stored = json.loads(file.read_text("utf-8"))["fixtures"]
        looks = [np.frombuffer(bytes.fromhex(each["look"]), np.uint8).reshape(SIDE_PX, SIDE_PX) for each in stored]
        return [Spot(tuple(each["place"]), look) for each, look in zip(stored, looks, strict=True)]
    except OSError, ValueError, KeyError, TypeError:
        return []
