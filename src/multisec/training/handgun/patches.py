"""What the verifier learns from: handguns, and the things that fool the finder."""

from math import dist

import cv2
import numpy as np
import torch

from multisec.detectors.handgun.finder import PADDING_GREY, resize
from multisec.detectors.handgun.verifier import CONTEXT, SIDE_PX, patch
from multisec.events import Image
from multisec.training.handgun.damage import between, damage
from multisec.training.handgun.decoded import decoded
from multisec.training.handgun.pictures import HANDGUN, KNIFE, PERSON, Picture, draw_odds
from multisec.training.loop import Batch

TURNING_ROOM = 1.5


class Patches:
    def __init__(self, pictures: list[Picture], batch: int) -> None:
        self._batch = batch
        odds = list(zip(pictures, draw_odds(pictures) ** 0.6, strict=True))  # evener, as it soon learns a few by heart
        boxed = [(each, [row for row in each.labels if row[0] == HANDGUN], share) for each, share in odds]
        guns = [(each, row, share / len(rows)) for each, rows, share in boxed for row in rows]
        # Photos fool the finder more often, but were they most of the look-alikes, blur alone would mean a gun.
        others = [
            (each, row, share * row[0] ** 1.2 * (2.2 if each.domain == "cctv" else 1))
            for each, share in odds
            for row in each.lookalikes
        ]
        rng = np.random.default_rng(0)
        nearby = [(each, spot, share) for each, row, share in guns for spot in _beside(each, row, rng)]
        knives = [(each, row, share) for each, share in odds for row in each.labels if row[0] == KNIFE]
        bodies = [(each, spot, share) for each, share in odds for spot in _on_people(each, rng)]
        kinds = ((guns, 0.36), (others, 0.5), (nearby, 0.05), (knives, 0.03), (bodies, 0.06))  # with their shares
        self._spots = [(each, row) for kind, _ in kinds for each, row, _ in kind]
        self._guns, self.has_both_kinds = len(guns), bool(guns and others)
        shares = [(np.array([share for _, _, share in kind]), total) for kind, total in kinds if kind]
        self._odds = np.cumsum([share for each, total in shares for share in total * each / each.sum()])

    def __call__(self, rng: np.random.Generator) -> Batch:
        picks = np.searchsorted(self._odds, rng.uniform(0, self._odds[-1], self._batch))
        spots = [self._spots[pick] for pick in picks]
        return {
            "pixels": torch.from_numpy(np.stack([_cut(picture, row, rng) for picture, row in spots])),
            "truth": torch.from_numpy(picks < self._guns).float(),
        }


def _beside(picture: Picture, gun: list[float], rng: np.random.Generator) -> list[list[float]]:
    """Bare places near a handgun, so that the look of a hold-up's footage is no clue."""
    places = gun[1:3] + max(gun[3:]) * rng.uniform(-3.5, 3.5, (4, 2))
    spots = [[0, x, y, *gun[3:]] for x, y in places.tolist() if 0 < x < 1 and 0 < y < 1]
    weapons = [row for row in picture.labels if row[0] != PERSON]
    return [spot for spot in spots if all(dist(spot[1:3], row[1:3]) > 1.8 * max(row[3:]) for row in weapons)]


def _on_people(picture: Picture, rng: np.random.Generator) -> list[list[float]]:
    """Places where the unarmed may have their hands, which another finder may take for handguns."""
    people = [] if picture.shows(HANDGUN) else [row for row in picture.labels if row[0] == PERSON][:3]
    return [[0, *(row[1:3] + rng.uniform(-0.4, 0.3, 2) * row[3:]), 0, row[4] * rng.uniform(0.1, 0.3)] for row in people]


def _cut(picture: Picture, row: list[float], rng: np.random.Generator) -> Image:
    """Boxed as loosely as the finder boxes, and seen in as few pixels as a far camera gives."""
    image = decoded(picture.path)
    size = np.array(image.shape[1::-1])
    length = max(4, (size * row[3:]).max())
    middle = size * row[1:3] + rng.normal(0, 0.08, 2) * length
    side = CONTEXT * length * between(rng, 0.75, 1.35)
    coarse = round(min(side, SIDE_PX, CONTEXT * between(rng, 17, 70)))
    wide = patch(image, tuple(middle), TURNING_ROOM * side, round(TURNING_ROOM * coarse))
    angle = rng.normal(0, 0.35 if rng.random() < 0.75 else 1) if rng.random() < 0.6 else 0
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * [rng.choice([-1, 1]) * between(rng, 0.8, 1.25), 1]
    shift = coarse / 2 - linear.sum(1) * len(wide) / 2
    turned = cv2.warpAffine(wide, np.column_stack([linear, shift]), (coarse, coarse), borderValue=[PADDING_GREY] * 3)
    return resize(damage(np.asarray(turned, np.uint8), rng, blurs=coarse > CONTEXT * 24), SIDE_PX, SIDE_PX)
