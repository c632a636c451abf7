"""Draws the demo's shop and its visitors. Colours are BGR."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from multisec.events import Image

WIDTH, HEIGHT = 1280, 720
Colour = tuple[int, int, int]
Points = Sequence[tuple[float, float]]
SKIN = (112, 146, 196)


def picture(t: float) -> Image:
    image = _shop().copy()
    if 7 <= t < 10:  # the burglar comes in, and goes out again
        _person(image, 1380 - 480 * np.sin(np.pi * (t - 7) / 3), stride=np.sin(7 * t), coat=(60, 48, 44))
    if t >= 14:
        walking = t < 15.5
        x = np.interp(t, (14, 15.5), (1380, 860)) + 6 * np.sin(2 * t)
        _person(image, x, np.sin(7 * t) if walking else 0.4, (52, 58, 128), aim=None if walking else 4 * np.sin(3 * t))
    light = np.interp(t, (3.5, 4.5, 12.5, 13.5), (1, 0.65, 0.65, 1))
    return np.asarray(cv2.GaussianBlur(cv2.convertScaleAbs(image, alpha=light), (3, 3), 0.8), np.uint8)


@cache
def _shop() -> Image:
    rng = np.random.default_rng(0)
    image = np.full((HEIGHT, WIDTH, 3), (188, 208, 218), np.uint8)
    image[520:] = (140, 150, 160)
    for x in range(-1200, 2500, 170):
        cv2.line(image, (640 + (x - 640) // 2, 520), (x, HEIGHT), (112, 120, 130), 2, cv2.LINE_AA)
    image[(555, 603, 668), :] = (112, 120, 130)
    image[90:520, 50:500] = (72, 98, 128)
    for y in range(180, 521, 85):
        for x in range(60, 470, 36):
            image[y - rng.integers(42, 72) : y, x : x + 30] = rng.integers(70, 230, 3)
            image[y - 30 : y - 16, x + 3 : x + 27] = (225, 228, 230)
        image[y : y + 8, 50:500] = (120, 160, 190)
    image[130:520, 1040:1240] = (96, 100, 104)
    image[142:508, 1052:1228] = (226, 214, 196)
    image[480:690, 0:540] = (74, 108, 150)
    image[456:484, 0:560] = (150, 180, 204)
    return image


def _solid(image: Image, outline: Points, colour: Colour, thickness: int = 0) -> None:
    """A polygon or, with a thickness, a limb; rounded by light from the upper left."""
    mask, points = np.zeros((HEIGHT, WIDTH), np.uint8), [np.array(outline).round().astype(np.int32)]
    if thickness:
        cv2.polylines(mask, points, False, 255, thickness, cv2.LINE_AA)
    else:
        cv2.fillPoly(mask, points, 255, cv2.LINE_AA)
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return
    area = np.s_[max(0, top - 12) : top + height + 12, max(0, left - 12) : left + width + 12]
    cover = mask[area].astype(np.float32) / 255
    dome = cv2.GaussianBlur(cover, (0, 0), max(1, min(width, height, thickness or 60) / 5))
    slope = sum(np.gradient(dome))
    shade = 0.55 + 0.45 * dome + 0.3 * slope / np.abs(slope).max()
    lit = (shade[..., None] * colour).clip(0, 255)
    image[area] = image[area] + cover[..., None] * (lit - image[area])


def _oval(x: float, y: float, across: int, down: int, start: int = 0, end: int = 360) -> Points:
    return [(px, py) for px, py in cv2.ellipse2Poly((round(x), round(y)), (across, down), 0, start, end, 10)]


def _person(image: Image, x: float, stride: float, coat: Colour, aim: float | None = None) -> None:
    """Facing left. With `aim`, the near arm holds out a pistol, that many pixels off level."""
    for side in (-stride, stride):
        foot = x - 46 * side
        _solid(image, [(x, 440), (x - 26 * side - 8, 545), (foot, 650)], (104, 72, 50), 44)
        _solid(image, [(foot + 6, 668), (foot - 32, 672)], (200, 204, 208), 22)
    _solid(image, [(x + 26, 270), (x + 44, 350), (x + 34 - 20 * stride, 420)], coat, 32)
    _solid(image, _oval(x + 32 - 22 * stride, 444, 12, 18), SKIN)
    _solid(image, [(x - 2, 215), (x, 250)], SKIN, 28)
    torso = [(-18, 238), (22, 236), (48, 262), (44, 350), (46, 452), (-44, 452), (-42, 350), (-46, 264)]
    _solid(image, [(x + dx, y) for dx, y in torso], coat)
    _solid(image, _oval(x - 6, 192, 28, 37), SKIN)
    _solid(image, [*_oval(x - 3, 184, 31, 34, 190, 400), (x + 8, 198), (x + 2, 174)], (30, 32, 38))
    for feature in (
        [(-27, 190), (-22, 190)],
        [(-9, 190), (-3, 190)],
        [(-22, 214), (-9, 214)],
        [(-19, 203), (-14, 204)],
    ):
        _solid(image, [(x + dx, y) for dx, y in feature], (48, 56, 84), 3)
    if aim is None:
        _solid(image, [(x - 30, 270), (x - 44, 350), (x - 52 + 20 * stride, 420)], coat, 32)
        _solid(image, _oval(x - 54 + 22 * stride, 444, 12, 18), SKIN)
    else:
        _solid(image, [(x - 150, 300 + aim), (x - 186, 292 + aim)], SKIN, 20)
        _solid(image, [(x - 28, 272), (x - 96, 308), (x - 152, 301 + aim)], coat, 32)
        _pistol(image, x - 200, 288 + aim)


def _pistol(image: Image, x: float, y: float) -> None:
    """Held by a hand at x, y."""

    def part(outline: Points, colour: Colour, thickness: int = 0) -> None:
        _solid(image, [(x + dx, y + dy) for dx, dy in outline], colour, thickness)

    part([(-8, -18), (10, -18), (18, 26), (-2, 28)], (34, 34, 36))
    part([(-56, -22), (16, -22), (12, -14), (-56, -14)], (36, 36, 38))
    part([(-30, -15), (-30, -3), (-8, -1)], (30, 30, 32), 3)
    part([(-66, -34), (12, -34), (14, -21), (-66, -21)], (58, 56, 56))
    part([(-62, -32), (8, -32)], (120, 118, 116), 1)
    for sight in (-62, 7):
        part([(sight, -36), (sight + 2, -36)], (30, 30, 32), 3)
    part(_oval(6, 3, 14, 16), SKIN)
    for finger in ([(4, -10), (-20, -9)], [(4, 2), (-10, 3)], [(6, 10), (-8, 11)], [(8, 17), (-5, 18)]):
        part(finger, SKIN, 7)
