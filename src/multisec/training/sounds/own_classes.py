"""Learns a user's own classes. What the model knew stays, so that a few clips cannot make it forget a scream."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from scipy.special import expit, logit
from torch import Tensor, nn

from multisec.detectors.model import Model
from multisec.detectors.sounds import averaged, windows_of
from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, Samples
from multisec.sources.files import read_sound
from multisec.training import acoustics
from multisec.training.device import autocast
from multisec.training.export import amend, export, write_card
from multisec.training.job import Job
from multisec.training.recordings import BACKGROUND, Recording
from multisec.training.sounds.batches import Batches
from multisec.training.sounds.layouts import read_layout
from multisec.training.sounds.model import EVENTS, LABELS, WINDOW, SoundNet
from multisec.training.sounds.own_net import BATCH, STEPS, OwnNet, features_of, fitted_head
from multisec.training.sounds.start import starting_net
from multisec.training.sounds.thresholds import raw_scores

LEAST_CLIPS, FOLDS = 3, 5
MIXED_WINDOWS = 3000, 40_000  # at least and at most; otherwise 12 for each clip
QUIET_DB = -15  # a window this far below its clip's loudest is taken to lack the sound
MOST_STRICTER, SPARE = 1.5, 0.2  # log odds
SPEECH_S = (0.5, 4), (10, 13.5), (18.6, 22.6)  # in the demo's scene


@dataclass(frozen=True)
class Examples:
    features: Tensor
    classes: Tensor
    clips: Tensor
    """Where each window comes from, or -1 for the product's own sounds."""
    plain: Tensor


def train(job: Job) -> None:
    known = Model("sounds", job.start).about if job.start and job.start.suffix != ".tflite" else {}
    clips = read_layout(job.needed_data)
    # The panel's export may hold a single real alarm, of a class that the model knows already.
    few = sorted(label for label in EVENTS if 0 < sum(each.label == label for each in clips) < LEAST_CLIPS)
    unlike = [each.samples for each in clips if each.label in few]
    clips = [each for each in clips if each.label not in few] or clips
    labels, net = _labels(clips), starting_net(job)
    about = {
        "labels": [*LABELS, *labels],
        "window": WINDOW,
        "spans": known.get("spans", [1] * len(LABELS)) + [2] * len(labels),
        "thresholds": known.get("thresholds", [0.5] * len(LABELS)) + [0.7] * len(labels),
    }
    steps = (STEPS if job.steps_are_usual else job.steps) * bool(labels)
    lines: list[str] = []
    whole: nn.Module = net
    if labels:
        examples = _examples(net, clips, labels, unlike)
        lines = list(_cross_validated(examples, clips, labels, steps))
        if known and clips[0].fold:
            lines.append("The shipped model learned from these data sets. For fair figures, --start from YAMNet.")
        whole = OwnNet(net, fitted_head(examples.features, examples.classes, len(labels), steps))
    model = export(job, whole, torch.zeros(1, WINDOW), {}, about)
    lines += [f"{label} stays as it was, as it has under {LEAST_CLIPS} recordings" for label in few]
    lines += _stricter(model, [each for each in clips if each.label == BACKGROUND])
    lines += [f"To act on {label}, give it a rule: [rules.{label}]" for label in labels[:3] if label not in EVENTS]
    write_card(replace(job, steps=steps, batch=BATCH), "YAMNet", {each.source for each in clips}, lines, "Results")


def _labels(clips: list[Recording]) -> list[str]:
    labels = [each.label for each in clips]
    if few := [label for label in set(labels) - {BACKGROUND} if labels.count(label) < LEAST_CLIPS]:
        raise MultisecError(f"`{min(few)}` has under {LEAST_CLIPS} recordings. Record more of it; 20 work well.")
    if len(set(labels)) == 1 and BACKGROUND not in labels:
        raise MultisecError(f"There is nothing to tell `{labels[0]}` from. Add a folder `background` of other sounds.")
    return sorted(set(labels) - {BACKGROUND})


def _examples(net: SoundNet, clips: list[Recording], labels: list[str], unlike: list[Samples]) -> Examples:
    rng, number = np.random.default_rng(0), {label: index for index, label in enumerate(labels)}
    scene = read_sound(Path(str(files("multisec.demo")), "scene.mp4"))
    others = unlike + [scene[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)] for start, end in SPEECH_S]
    others += [acoustics.hiss(WINDOW, rng) * acoustics.gain(db) for db in (-200, *range(-70, -10, 5))]
    mixer, rows = Batches(clips, labels, {}, 1), []

    def windows() -> Iterator[Samples]:
        for index, clip in enumerate(track(clips, "Listening")):
            own = windows_of(clip.samples, WINDOW)
            least = acoustics.gain(QUIET_DB) * max(map(acoustics.rms, own)) * (clip.label != BACKGROUND)
            for window in (each for each in own if acoustics.rms(each) >= least):
                rows.append((number.get(clip.label, len(labels)), index, True))
                yield window
        for window in (window for each in others for window in windows_of(each, WINDOW)):
            rows.append((len(labels), -1, True))
            yield window
        for turn in track(range(np.clip(12 * len(clips), *MIXED_WINDOWS)), "Varying"):
            window, label = mixer.example(clips[turn % len(clips)], rng)
            rows.append((number.get(label, len(labels)), turn % len(clips), False))
            yield window

    features = _features(net, windows())
    classes, origins, plain = torch.tensor(rows).T
    return Examples(features, classes, origins, plain.bool())


@torch.no_grad()
def _features(net: SoundNet, windows: Iterable[Samples]) -> Tensor:
    device, parts, windows = next(net.parameters()).device, [], iter(windows)
    while batch := list(islice(windows, 32)):
        with autocast(device):
            parts.append(features_of(net, torch.from_numpy(np.stack(batch)).float().to(device))[0].half().cpu())
    return torch.cat(parts)


def _cross_validated(examples: Examples, clips: list[Recording], labels: list[str], steps: int) -> Iterator[str]:
    """Each clip is named by a head that did not learn from its fold: the class with the highest mean log odds."""
    turns = np.argsort(np.argsort([each.label for each in clips], kind="stable")) % FOLDS + 1
    folds = np.array([each.fold or str(turn) for each, turn in zip(clips, turns, strict=True)])
    names, truth = np.array([*labels, BACKGROUND]), np.array([each.label for each in clips])
    right, choices = np.zeros(len(clips), bool), len(labels) + (BACKGROUND in truth)
    if len(set(folds)) < 2:
        return
    for fold in track(sorted(set(folds), key=lambda name: (len(name), name)), "Cross-validating"):
        held = np.flatnonzero(folds == fold)
        seen = ~torch.isin(examples.clips, torch.from_numpy(held))
        head = fitted_head(examples.features[seen], examples.classes[seen], len(labels), steps)
        for index in held:
            odds = head(examples.features[examples.plain & (examples.clips == index)].float()).log_softmax(1)
            right[index] = names[odds.mean(0)[:choices].argmax()] == truth[index]
        yield f"Fold {fold}, left out: {right[held].sum()} of {len(held)} clips named right"
    yield f"Accuracy over all folds: {right.mean():.1%}"
    if len(labels) <= 12:
        yield from (f"{name}: {right[truth == name].sum()} of {(truth == name).sum()}" for name in sorted(set(truth)))


def _stricter(model: Model, calm: list[Recording]) -> list[str]:
    """Raises the thresholds that the user's ordinary sounds reach, but never so far that a class goes deaf."""
    if not calm:
        return ["There is no folder `background`. Without the place's ordinary sounds, expect false detections."]
    spans, usual = np.array(model.about["spans"]), logit(np.array(model.about["thresholds"]))
    peaks = logit(np.max([averaged(raw_scores(model, each.samples), spans).max(0) for each in calm], 0))
    events = np.array([label in EVENTS or index >= len(LABELS) for index, label in enumerate(model.labels)])
    limits = np.where(events, np.clip(peaks + SPARE, usual, usual + MOST_STRICTER), usual)
    amend(model, {"thresholds": expit(limits).round(4).tolist()})
    return [
        f"{label} was made stricter, {'and ignores' if peak < limit else 'but is still heard in'} `background`"
        for label, before, limit, peak in zip(model.labels, usual, limits, peaks, strict=True)
        if limit > before
    ]
