"""Hard-negative mining: where the detector sees a handgun that is not there."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.progress import track

from multisec.detectors.handgun.aim import MAX_ZOOM
from multisec.detectors.handgun.boxes import area, centre
from multisec.detectors.handgun.finder import Look, distinct, find
from multisec.detectors.handgun.verifier import verify
from multisec.detectors.model import Model
from multisec.training.handgun.decoded import decoded
from multisec.training.handgun.pictures import HANDGUN, Picture

MAX_AREA = 512 * 384
SHRINKS = (1, 2.2)  # shrunk, a photo's hands and feet look as they do on CCTV
PER_PICTURE = 4
MIN_TO_VERIFY = 0.04


def mine(finder: Model, verifier: Model, pictures: list[Picture], cache: Path) -> None:
    """Fill in each picture's `lookalikes`, scored by the stage that is fooled more. Resumes from `cache`."""
    known = dict(map(json.loads, cache.read_text("utf-8").splitlines())) if cache.exists() else {}
    missing = [each for each in pictures if str(each.path) not in known]
    with cache.open("a", encoding="utf-8", buffering=1) as out, ThreadPoolExecutor(os.cpu_count()) as pool:
        for picture, rows in zip(
            track(missing, "Mining look-alikes"),
            pool.map(lambda each: _lookalikes(finder, verifier, each), missing),
            strict=True,
        ):
            known[str(picture.path)] = rows
            out.write(json.dumps([str(picture.path), rows]) + "\n")
    for picture in pictures:
        picture.lookalikes = known[str(picture.path)]


def _lookalikes(finder: Model, verifier: Model, picture: Picture) -> list[list[float]]:
    image = decoded(picture.path)
    height, width = image.shape[:2]
    whole = 0, 0, width, height
    zoom = min(MAX_ZOOM if picture.domain == "cctv" else 1.2, (MAX_AREA / area(whole)) ** 0.5)
    guns = [row for row in picture.labels if row[0] == HANDGUN]
    rows: list[list[float]] = []
    found = [each for shrink in SHRINKS for each in find(finder, image, Look(whole, zoom / shrink))]
    for label, score, box in distinct(found):
        row = [score, *np.divide([*centre(box), box[2] - box[0], box[3] - box[1]], [width, height] * 2)]
        if label == "handgun" and area(box) and len(rows) < PER_PICTURE and not any(_near(row, gun) for gun in guns):
            row[0] = max(score, verify(verifier, image, box)) if score >= MIN_TO_VERIFY else score
            rows.append(np.round(row, 4).tolist())
    # Beside one handgun, a sure second one is more often real and unboxed than false.
    return sorted((row for row in rows if not guns or row[0] < 0.4), reverse=True)


def _near(one: list[float], other: list[float]) -> bool:
    return all(abs(one[axis] - other[axis]) < 0.8 * (one[axis + 2] + other[axis + 2]) for axis in (1, 2))
