"""`multisec train sounds`."""

import json
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity

from multisec.training.export import export, write_card
from multisec.training.job import Job
from multisec.training.loop import Batch, fit
from multisec.training.recordings import BACKGROUND, Recording, read_calm, read_sounds, read_speech
from multisec.training.sounds import own_classes
from multisec.training.sounds.batches import Batches
from multisec.training.sounds.layouts import has_manifest
from multisec.training.sounds.model import EVENTS, LABELS, WINDOW, SoundNet
from multisec.training.sounds.start import starting_net
from multisec.training.sounds.thresholds import calibrate

# How often each kind of sound is in the foreground. Other classes have a share of 1.
SHARES = {BACKGROUND: 18, "speech": 3, "scream": 2.5, "drone": 2, "gunshot": 2, "glass_break": 2, "siren": 1.5}
SHARES |= {"door_slam": 0.6, "doorbell": 0.6, "smoke_alarm": 0.6, "car_horn": 0.7}
TAUGHT_SHARE = 0.25  # of each batch, which is also compared with the starting model
CURVE_POINTS, CURVE_WINDOWS = 12, 1500


def train(job: Job) -> None:
    (_fine_tune if has_manifest(job.needed_data) else own_classes.train)(job)


def _fine_tune(job: Job) -> None:
    clips, held_out = _clips(job, "train"), _clips(job, "val")
    net = starting_net(job)
    teacher, batches = deepcopy(net).requires_grad_(False), Batches(clips, list(EVENTS), SHARES, job.batch)

    def loss_of(batch: Batch) -> Tensor:
        early = net.stem(batch["samples"])
        embedding = net.embedding(early)
        events, everyday = net.head(embedding).float().tensor_split([len(EVENTS)], 1)
        batches.note(batch["clips"].cpu().numpy(), events.detach().amax(1).sigmoid().cpu().numpy())
        # Labels are per clip, so some windows lack their event. Soft targets keep those from being learned by heart.
        loss = binary_cross_entropy_with_logits(events, 0.98 * batch["targets"] + 0.0003) * len(EVENTS)
        # Staying near the starting model keeps what it knew of the sounds that the data lacks.
        taught = teacher.embedding(early[: max(1, round(TAUGHT_SHARE * len(early)))])
        named = teacher.head(taught)[:, len(EVENTS) :].float().sigmoid()
        loss += binary_cross_entropy_with_logits(everyday[: len(taught)], named) * 6
        return loss + 1 - cosine_similarity(embedding[: len(taught)].float(), taught.float()).mean()

    groups = [
        {"params": [values for values in net.stages.parameters() if values.requires_grad], "lr": 4e-4},
        {"params": net.head.parameters(), "lr": 1e-3},
    ]
    curve = _Curve(job, net, {"train": clips, "val": held_out})
    fit(job, net, groups, batches, loss_of, curve.extend)

    about = {"labels": LABELS, "window": WINDOW, "spans": [1] * len(LABELS), "learning": curve.points}
    exported = export(job, net, torch.zeros(1, WINDOW), {}, about)
    figures = calibrate(exported, list(EVENTS), held_out, read_calm(job.needed_data, "val"))
    write_card(job, "YAMNet", {each.source for each in clips}, figures)


def _clips(job: Job, split: str) -> list[Recording]:
    sounds = read_sounds(job.needed_data, split)
    speech = read_speech(job.needed_data, split) if (job.needed_data / "speech").exists() else []
    return sounds + [replace(each, label="speech") for each in speech]


class _Curve:
    """The mean average precision on fixed windows of each split, as training goes on."""

    def __init__(self, job: Job, net: SoundNet, splits: dict[str, list[Recording]]) -> None:
        self._job, self._net, self._file = job, net, job.out / "sounds.curve.json"
        self._windows = {
            name: Batches(clips, list(EVENTS), SHARES, min(CURVE_WINDOWS, 4 * len(clips)))(np.random.default_rng(0))
            for name, clips in splits.items()
        }
        self.points: list[dict[str, float]] = json.loads(self._file.read_bytes()) if self._file.exists() else []

    @torch.no_grad()
    def extend(self, done: int) -> None:
        if done % max(1, self._job.steps // CURVE_POINTS):
            return
        point: dict[str, float] = {"examples": done * self._job.batch}
        device = next(self._net.eval().parameters()).device
        for name, batch in self._windows.items():
            scores = torch.cat([self._net(part.to(device))[:, 0].cpu() for part in batch["samples"].split(50)])
            seen = batch["targets"].any(0).nonzero()[:, 0]
            if len(seen):
                point[name] = round(average_precision_score(batch["targets"][:, seen], scores[:, seen]), 4)
        self._net.train()
        self.points = [*(each for each in self.points if each["examples"] < point["examples"]), point]
        self._file.write_text(json.dumps(self.points), "utf-8")
