"""Trains and exports the first stage: this project's YOLOv5, or a stock one."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d
from ultralytics.utils.loss import v8DetectionLoss

from multisec.detectors.handgun.finder import STRIDE_PX
from multisec.detectors.model import Model
from multisec.training.device import pick_device
from multisec.training.export import export, halved, load_checkpoint, save, trace
from multisec.training.handgun.crops import SIDE_PX, Crops
from multisec.training.handgun.model import BACKBONE, Yolo
from multisec.training.handgun.pictures import LABELS, PERSON, Picture
from multisec.training.handgun.stock import Stock
from multisec.training.handgun.teacher import Mimic, Teacher
from multisec.training.job import Job
from multisec.training.loop import Batch, fit

MIMIC_WEIGHT, MIMIC_ONE_IN = 2, 4  # the teacher is slow, and sees only some of the mosaics
EXAMPLE = torch.zeros(1, 192, 256, 3, dtype=torch.uint8)
FREE_SIDES = {axis: STRIDE_PX * torch.export.Dim(name, max=256) for axis, name in ((1, "rows"), (2, "columns"))}


def starting_net(job: Job) -> Stock | Yolo:
    net = Stock.new(job.stock) if job.stock else Yolo(pretrained=job.start is None)
    if job.start:
        load_checkpoint(net, job.start)
    return net


def train_finder(
    job: Job, net: Stock | Yolo, pictures: list[Picture], pace: float, with_teacher: bool = False
) -> tuple[Model, str]:
    """The exported model, and what it starts from where the job names no checkpoint."""
    if job.steps:
        teacher = None
        if with_teacher and isinstance(net, Yolo):
            net.thaw()
            teacher = Teacher(SIDE_PX // 16).ready()
        fit_finder(job, net, Crops(pictures, job.batch), pace, teacher, Mimic(112 + 160))
    origin = f"random weights of a stock {job.stock}" if job.stock else f"timm/{BACKBONE}"
    return export(job, net, EXAMPLE, FREE_SIDES, {"labels": LABELS}), origin


def fit_finder(job: Job, net: Stock | Yolo, crops: Crops, pace: float, teacher: Teacher | None, mimic: Mimic) -> None:
    learners = nn.ModuleList([net, mimic] if teacher else [net])
    learners.to(pick_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    criterion = v8DetectionLoss(net)

    def loss_of(batch: Batch) -> Tensor:
        raw = net(batch["pixels"])
        with torch.autocast(batch["pixels"].device.type, enabled=False):
            loss: Tensor = criterion(_taught(raw, batch["people_unboxed"]), batch)[0].sum() / job.batch
        if teacher:
            some = max(1, job.batch // MIMIC_ONE_IN)
            fine, coarse = (each[:some] for each in raw["backbone"])
            seen = torch.cat([fine, interpolate(coarse, scale_factor=2, mode="bilinear")], 1)
            loss = loss + MIMIC_WEIGHT * mimic(seen, teacher.answer(batch["pixels"][:some])[1])
        return loss

    rates = {"0.stem": 3e-4, "0.stages": 1e-3 if teacher else 5e-4}
    by_rate: dict[float, list[Tensor]] = {}
    for name, values in learners.named_parameters():
        if values.requires_grad:
            by_rate.setdefault(rates.get(".".join(name.split(".")[:2]), 2e-3), []).append(values)
    groups = [{"params": values, "lr": pace * rate} for rate, values in by_rate.items()]
    fit(job, learners if teacher else net, groups, crops, loss_of, forked=True)


def export_stock(checkpoint: Path, out: Path) -> Model:
    net = Stock.load(checkpoint)
    return save(out, halved(trace(net, EXAMPLE, FREE_SIDES)), "handgun", {"labels": net.labels})


def _taught(raw: dict[str, Any], people_unboxed: Tensor) -> dict[str, Any]:
    """Where the people have no boxes, seeing one is not taught as a mistake."""
    unknown = torch.cat([max_pool2d(people_unboxed.float(), stride).flatten(1) for stride in (8, 16, 32)], 1)
    scores = raw["scores"].float()
    is_person = torch.arange(len(LABELS), device=scores.device)[:, None] == PERSON
    scores = torch.where(is_person & unknown.bool()[:, None], scores.detach(), scores)
    return raw | {"boxes": raw["boxes"].float(), "scores": scores}
