"""Scores labelled pictures: whether each is flagged, and how well the boxes fit."""

from dataclasses import dataclass

import numpy as np

from multisec.config import Config
from multisec.detectors.handgun.boxes import iou
from multisec.detectors.model import MIN_SCORE
from multisec.errors import MultisecError
from multisec.evaluation.counts import Counts
from multisec.events import Box, Detection
from multisec.scanning import scan_file
from multisec.sources.files import read_image
from multisec.training.handgun.pictures import HANDGUN, LABELS, PERSON, Picture


@dataclass(frozen=True)
class Still:
    picture: Picture
    boxes: dict[str, list[Box]]
    """The true ones, by label."""
    found: list[Detection]

    @property
    def armed(self) -> bool:
        return self.picture.shows(HANDGUN)

    @property
    def best(self) -> Detection | None:
        return max((each for each in self.found if each.label == "handgun"), key=lambda each: each.score, default=None)

    @property
    def score(self) -> float:
        return self.best.score if self.best else 0


def score_still(picture: Picture, config: Config) -> Still:
    """With every threshold at its lowest, so that one pass serves the whole sweep."""
    size = np.array(read_image(picture.path).shape[1::-1])
    boxes: dict[str, list[Box]] = {label: [] for label in LABELS}
    for label, *row in picture.labels:
        middle, half = size * row[:2], size * row[2:] / 2
        boxes[LABELS[int(label)]].append(tuple(np.round([*middle - half, *middle + half]).astype(int).tolist()))
    rules = {name: rule.model_copy(update={"threshold": MIN_SCORE}) for name, rule in config.rules.items()}
    try:
        events = list(scan_file(picture.path, config.model_copy(update={"rules": rules}), armed=False))
    except MultisecError as error:
        raise MultisecError(f"{picture.path}: {error}.") from None
    return Still(picture, boxes, [each for each in events if isinstance(each, Detection)])


def by_footage(stills: list[Still]) -> dict[str, list[Still]]:
    """Staged footage flatters a detector, so each kind is also given alone."""
    kinds = sorted({each.picture.footage for each in stills}, key=lambda kind: kind or "~")
    apart = {kind or "other": [each for each in stills if each.picture.footage == kind] for kind in kinds}
    return {"all": stills} | (apart if any(kinds) else {})


def count(stills: list[Still], threshold: float) -> Counts:
    return Counts.of([each.armed for each in stills], [each.score >= threshold for each in stills])


def average_precisions(stills: list[Still]) -> dict[str, float]:
    """At an overlap of 0.5, for each label that has true boxes; their mean is mAP50."""
    with_people = [each for each in stills if each.picture.has_people_boxed]
    groups = {label: with_people if label == LABELS[PERSON] else stills for label in LABELS}
    return {
        label: round(_average_precision(group, label), 4)
        for label, group in groups.items()
        if any(each.boxes[label] for each in group)
    }


def _average_precision(stills: list[Still], label: str) -> float:
    verdicts = []
    for still in stills:
        unclaimed = list(still.boxes[label])
        for found in sorted((each for each in still.found if each.label == label), key=lambda each: -each.score):
            overlaps = [iou(box, found.box) for box in unclaimed if found.box]
            if right := max(overlaps, default=0) >= 0.5:
                del unclaimed[int(np.argmax(overlaps))]
            verdicts.append((found.score, right))
    hits = np.array([right for _, right in sorted(verdicts, key=lambda each: -each[0])], bool)
    precisions = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float(precisions[hits].sum() / sum(len(each.boxes[label]) for each in stills))
