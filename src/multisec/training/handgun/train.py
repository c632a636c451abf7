"""`multisec train handgun`: mine look-alikes, train the finder, mine again, train the verifier, set the threshold."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from rich.progress import track

from multisec.detectors.handgun.detector import HandgunDetector
from multisec.detectors.handgun.judge import chance, log_odds
from multisec.detectors.handgun.verifier import VERIFIER
from multisec.detectors.model import Model, shipped, verifier_of
from multisec.events import Frame
from multisec.sources.files import read_image
from multisec.training.device import pick_device
from multisec.training.export import save, set_thresholds, write_card
from multisec.training.handgun import finder, teacher, verifier
from multisec.training.handgun.decoded import keep_decoded
from multisec.training.handgun.lookalikes import mine
from multisec.training.handgun.patches import Patches
from multisec.training.handgun.people import label_people
from multisec.training.handgun.pictures import HANDGUN, PERSON, Picture, read_pictures
from multisec.training.job import Job

FLAGGED_SHARE = 0.02  # of gun-free validation pictures, at the threshold
MIN_TO_CALIBRATE = 200  # gun-free validation pictures
FULL_SIZE = 10_000  # pictures. Fewer are learned at a gentler pace, so that the model keeps what it knew


def train(job: Job) -> None:
    pictures, validation = (read_pictures(job.needed_data, split) for split in ("train", "val"))
    net = finder.starting_net(job)  # a wrong --start is refused before the slow work
    keep_decoded([each.path for each in pictures])
    with_teacher = len(pictures) >= FULL_SIZE and pick_device().type == "cuda"
    if job.label_people and (unboxed := [each for each in pictures if not each.has_people_boxed]):
        people = label_people([picture.path for picture in unboxed], job.out / "people.jsonl")
        for picture in unboxed:
            picture.labels += [[PERSON, *box] for box in people[picture.path]]
            picture.has_people_boxed = True
    before = Model("handgun", job.start or shipped("handgun.onnx"))
    pace = min(1, max(0.1, (len(pictures) / FULL_SIZE) ** 0.5)) if job.start else 1
    if job.steps_are_usual and job.start:
        job = replace(job, steps=min(job.steps, 200 + len(pictures)))

    if job.start and job.steps:
        mine(before, verifier_of(before), pictures, job.out / "lookalikes-before.jsonl")
    model, origin = finder.train_finder(job, net, pictures, pace, with_teacher)
    verifier_steps = job.steps // 3 if job.verifier_steps is None else job.verifier_steps
    if verifier_steps:
        mine(model, verifier_of(before), pictures, job.out / "lookalikes-after.jsonl")
    start = verifier_of(before).path if job.start or job.stock or not verifier_steps else None
    second = replace(job, name=VERIFIER, steps=verifier_steps, batch=2 * job.batch, start=start)
    _train_verifier(second, pictures, pace, with_teacher)
    model = save(model.path, onnx.load(model.path), "handgun", model.about | {"verifier": f"{VERIFIER}.onnx"})
    write_card(job, origin, {each.source for each in pictures}, _calibrate(job, model, before, validation))


def _train_verifier(job: Job, pictures: list[Picture], pace: float, with_teacher: bool = False) -> None:
    path, patches = job.out / f"{VERIFIER}.onnx", Patches(pictures, job.batch)
    if job.start and not (job.steps and patches.has_both_kinds):
        path.write_bytes(job.start.read_bytes())
        return
    net = verifier.VerifierNet(pretrained=job.start is None)
    if job.start:
        verifier.load_quantised(net, job.start)
    if with_teacher:
        lessons = replace(job, name="teacher", steps=min(job.steps, teacher.MAX_STEPS), batch=max(2, job.batch // 4))
        tuned = teacher.tuned_teacher(lessons, Patches(pictures, lessons.batch))
        verifier.distil_verifier(job, net, patches, tuned, teacher.Mimic(net.vit.embed_dim))
    else:
        verifier.fit_verifier(job, net, patches, pace)
    save(path, verifier.quantised(net), VERIFIER, {"labels": ["handgun"]})


def _calibrate(job: Job, model: Model, before: Model, pictures: list[Picture]) -> list[str]:
    """Too few pictures cannot place a threshold, and the earlier one stays."""
    thresholds = dict(zip(before.labels, before.about["thresholds"], strict=True))
    model = set_thresholds(model, thresholds)
    detector = HandgunDetector(model, verifier_of(model))

    def best_score(path: Path) -> float:
        found = detector.feed(Frame("", 0, read_image(path), still=True))
        return max((each.score for each in found if each.label == "handgun"), default=0)

    scores = np.array([best_score(picture.path) for picture in track(pictures, "Validating")])
    armed, level = np.array([picture.shows(HANDGUN) for picture in pictures]), 0.5
    if (~armed).sum() >= MIN_TO_CALIBRATE:
        level = float(np.clip(np.quantile(scores[~armed], 1 - FLAGGED_SHARE, method="higher") + 1e-4, 0.2, 0.9))
        set_thresholds(model, thresholds | {"handgun": chance(log_odds(thresholds["handgun"]) + log_odds(level))})
    flagged = scores >= level
    return [
        f"handgun: found in {flagged[armed].sum()} of {armed.sum()} pictures with one,"
        f" and in {flagged[~armed].sum()} of {(~armed).sum()} without"
    ]
