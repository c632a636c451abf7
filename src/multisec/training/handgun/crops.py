"""Training crops that look like what the detector is shown: small guns, in poor pictures."""

from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from multisec.detectors.handgun.finder import PADDING_GREY, resize
from multisec.events import Image
from multisec.training.handgun.damage import between, damage
from multisec.training.handgun.decoded import decoded
from multisec.training.handgun.pictures import HANDGUN, PERSON, Picture, draw_odds
from multisec.training.loop import Batch

SIDE_PX = 224
HANDGUN_SHARE = 0.55  # of the tiles
BACKDROPS = 2000  # few enough to stay decoded
Boxes = NDArray[np.float64]
"""Rows of label, left, top, right and bottom."""


class Crops:
    def __init__(self, pictures: list[Picture], batch: int) -> None:
        self._pictures, self._batch = pictures, batch
        armed = np.array([picture.shows(HANDGUN) for picture in pictures])
        hardness = np.array([0.1 + max((row[0] for row in each.lookalikes), default=0) for each in pictures])
        odds = draw_odds(pictures) * np.where(armed, 1, hardness**0.7)
        for kind, share in ((armed, HANDGUN_SHARE), (~armed, 1 - HANDGUN_SHARE)):
            odds[kind] *= share / max(odds[kind].sum(), 1e-9)
        self._odds = np.cumsum(odds)
        calm = [picture for picture in pictures if picture.has_people_boxed and not picture.shows(HANDGUN)]
        self._backdrops = calm[:: 1 + len(calm) // BACKDROPS]

    def __call__(self, rng: np.random.Generator) -> Batch:
        images, unboxed, boxes = zip(*(self._mosaic(rng) for _ in range(self._batch)), strict=True)
        rows = torch.from_numpy(np.concatenate(boxes)).float()
        return {
            "pixels": torch.from_numpy(np.stack(images)),
            "people_unboxed": torch.from_numpy(np.stack(unboxed)),
            "batch_idx": torch.arange(self._batch).repeat_interleave(torch.tensor([len(each) for each in boxes])),
            "cls": rows[:, 0],
            "bboxes": torch.cat([(rows[:, 1:3] + rows[:, 3:]) / 2, rows[:, 3:] - rows[:, 1:3]], 1) / SIDE_PX,
        }

    def _mosaic(self, rng: np.random.Generator) -> tuple[Image, NDArray[np.bool_], Boxes]:
        """One, two or four tiles. Small tiles put more hands and guns into each pass of the model."""
        xs, ys = ([0, int(rng.integers(88, 137)), SIDE_PX] if rng.random() < p else [0, SIDE_PX] for p in (0.7, 0.5))
        canvas, unboxed, boxes = np.empty((SIDE_PX, SIDE_PX, 3), np.uint8), np.empty((SIDE_PX, SIDE_PX), bool), []
        for left, right in pairwise(xs):
            for top, bottom in pairwise(ys):
                picture = self._pictures[np.searchsorted(self._odds, rng.uniform(0, self._odds[-1]))]
                tile, found = np.full((bottom - top, right - left, 3), PADDING_GREY, np.uint8), np.empty((0, 5))
                if self._backdrops and rng.random() < 0.85:  # a shrunken picture fills little of its tile
                    tile, found = _paste(self._backdrops[rng.integers(len(self._backdrops))], tile, found, rng)
                tile, found = _paste(picture, tile, found, rng)
                canvas[top:bottom, left:right] = damage(tile, rng)
                unboxed[top:bottom, left:right] = not picture.has_people_boxed
                boxes.append(found + np.array([0, left, top, left, top]))
        return canvas, unboxed, np.concatenate(boxes)


@lru_cache(maxsize=5000)
def _decoded(path: Path) -> Image:
    image = decoded(path)
    scale = 800 / max(image.shape)
    return resize(image, round(image.shape[1] * scale), round(image.shape[0] * scale)) if scale < 1 else image


def _paste(picture: Picture, tile: Image, earlier: Boxes, rng: np.random.Generator) -> tuple[Image, Boxes]:
    """Draw part of the picture over the tile, at a random scale. Gives the boxes that then show."""
    height, width = tile.shape[:2]
    image = _decoded(picture.path)
    size = np.array(image.shape[1::-1])
    rows = np.array(picture.labels).reshape(-1, 5)
    labels, centres, extents = rows[:, 0], rows[:, 1:3] * size, rows[:, 3:] * size

    weapons, people = rows[labels != PERSON], np.flatnonzero(labels == PERSON)
    # Look-alikes are shown just as weapons are, so that framing is no clue.
    aims = weapons if len(weapons) else np.array(picture.lookalikes[:2])
    if len(aims) and rng.random() < (0.85 if len(weapons) else 0.6):
        aim = rng.choice(aims)
        length = max(1, (aim[3:] * size).max())
        scale = between(rng, 16, max(17, min(0.8 * min(width, height), 2.2 * length))) / length
        scale = max(scale, 64 / size.max())
        centre = aim[1:3] * size + rng.uniform(-0.35, 0.35, 2) * [width, height] / scale
    else:
        scale = min(2, between(rng, 100, 700) / size.max())
        centre = rng.uniform(0.1, 0.9, 2) * size
        if len(people) and rng.random() < 0.6:  # false guns are mostly things in hands
            person = rng.choice(people)
            centre = centres[person] + rng.uniform(-0.3, 0.3, 2) * extents[person]
    slack = np.abs(size - np.array([width, height]) / scale) / 2
    centre = centre.clip(size / 2 - slack, size / 2 + slack)

    angle = rng.normal(0, 0.15 if rng.random() < 0.7 else 0.5) if rng.random() < 0.6 else 0
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * scale * [rng.choice([-1, 1]) * between(rng, 0.85, 1.18), 1]
    shift = np.array([width, height]) / 2 - linear @ centre
    if scale < 0.6:
        image = resize(image, *np.maximum(1, size * scale * 1.2).astype(int).tolist())
    matrix = np.column_stack([linear * size / image.shape[1::-1], shift])
    cv2.warpAffine(image, matrix, (width, height), tile, borderMode=cv2.BORDER_TRANSPARENT)

    # The box around a turned ellipse fits a turned object better than the box around its turned corners.
    centres, halves = centres @ linear.T + shift, np.sqrt((extents / 2) ** 2 @ (linear**2).T)
    whole = np.hstack([centres - halves, centres + halves])
    seen = whole.clip(0, [width, height] * 2)
    shown = _areas(seen) > np.maximum(30, np.where(labels == PERSON, 0.12, 0.35) * _areas(whole))
    ends = np.sort([shift, linear @ size + shift], axis=0)
    uncovered = _areas(earlier[:, 1:].clip(np.tile(ends[0], 2), np.tile(ends[1], 2))) < 0.7 * _areas(earlier[:, 1:])
    return tile, np.vstack([earlier[uncovered], np.column_stack([labels, seen])[shown]])


def _areas(corners: NDArray[np.float64]) -> NDArray[np.float64]:
    return (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])
