"""Weighs what the finder, the verifier and the people in view say of one suspected handgun."""

import math

from multisec.detectors.handgun.boxes import common, grow, length
from multisec.detectors.handgun.finder import Sighting
from multisec.detectors.handgun.verifier import verify
from multisec.detectors.model import Model
from multisec.events import Box, Frame

# All in log-odds.
FINDER_WEIGHT, VERIFIER_WEIGHT = 0.85, 0.5
UNHELD = -0.7
IN_VIDEO = -0.85  # a camera gets 10,000 chances an hour to be wrong, and several to be right; a still gets one
SENSITIVITY = {"low": -1.0, "normal": 0.0, "high": 1.0}

MIN_FINDER_SCORE = 0.1  # raw; anything weaker is not worth the verifier's time
MIN_HOLDER_SCORE = 0.1
CLOSE_SHARE = 0.15  # of the picture's longer side: so near the lens that its holder may be out of view


def log_odds(score: float) -> float:
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


def chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def holder_of(gun: Box, found: list[Sighting]) -> Box | None:
    reach = grow(gun, length(gun))
    people = (each for each in found if each.label == "person" and each.score >= MIN_HOLDER_SCORE)
    return next((each.box for each in people if common(reach, each.box)), None)


class Judge:
    def __init__(self, finder: Model, verifier: Model, sensitivity: str) -> None:
        self._verifier = verifier
        self._offsets = {
            label: (SENSITIVITY[sensitivity] if label == "handgun" else 0) - log_odds(threshold)
            for label, threshold in zip(finder.labels, finder.about["thresholds"], strict=True)
        }

    def plain(self, seen: Sighting) -> float:
        """The score of a knife or a person, where 0.5 is the usual threshold."""
        return chance(log_odds(seen.score) + self._offsets.get(seen.label, 0))

    def handgun(self, frame: Frame, seen: Sighting, held: bool) -> float:
        verdict = verify(self._verifier, frame.image, seen.box)
        odds = FINDER_WEIGHT * log_odds(seen.score) + VERIFIER_WEIGHT * log_odds(verdict)
        if not held and length(seen.box) < CLOSE_SHARE * max(frame.image.shape):
            odds += UNHELD
        return chance(odds + (0 if frame.still else IN_VIDEO) + self._offsets["handgun"])
