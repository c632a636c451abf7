"""The verifier learns to spell from texts, by CTC, which needs no timings. The spotter then learns from it."""

from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy, ctc_loss, interpolate, pad
from torch.nn.utils.rnn import pad_sequence

from multisec.detectors.keywords.search import FRAME_SAMPLES, SOUNDS
from multisec.detectors.model import Model
from multisec.events import Samples
from multisec.training.device import pick_device
from multisec.training.frontend import FRAME, HOP
from multisec.training.job import Job
from multisec.training.keywords.phonemes import marked, spell
from multisec.training.keywords.scenes import FRAMES, GAP_FRAMES, Scenes
from multisec.training.keywords.spotter import STATE_SIZES, SpotterNet
from multisec.training.keywords.verifier import FROZEN_BLOCKS, VerifierNet
from multisec.training.loop import Batch, fit

WINDOW_FRAMES = (72, 80, 90, 120, 144)  # each divides a scene
EDGE_FRAMES = 12  # at the edges of a window, the verifier is less sure
LATE_FRAMES = GAP_FRAMES  # the spotter hears so much of what follows a sound before it names it


def fit_verifier(job: Job, net: VerifierNet, scenes: Scenes, pace: float) -> None:
    spelt = spell(marked(each.label, each.language) for each in scenes.utterances)
    sounds = [torch.tensor([*map(SOUNDS.index, each)]) for each in spelt]

    def make_batch(rng: Generator) -> Batch:
        """The scenes' frames in consecutive stretches, each of which holds one utterance or none."""
        samples, places = zip(*(scenes(rng) for _ in range(job.batch)), strict=True)
        frames, targets = [], []
        for placed in places:
            frames += np.diff([0, *(each.first + each.frames + GAP_FRAMES for each in placed), FRAMES]).tolist()
            targets += [*(sounds[each.index] for each in placed), torch.tensor([0])]
        return {
            "samples": torch.from_numpy(np.stack(samples)),
            "frames": torch.tensor(frames),
            "sounds": pad_sequence(targets, batch_first=True),
        }

    def loss_of(batch: Batch) -> Tensor:
        # It hears each window by itself, as it will at run time, and words are cut where they fall.
        window = WINDOW_FRAMES[torch.randint(len(WINDOW_FRAMES), ())] * FRAME_SAMPLES
        scores = net(batch["samples"].view(-1, window)).float().log_softmax(-1).flatten(0, 1)
        stretches, lengths = pad_sequence(list(scores.split(batch["frames"].tolist()))), (batch["sounds"] > 0).sum(1)
        total = ctc_loss(stretches, batch["sounds"], batch["frames"], lengths, reduction="sum", zero_infinity=True)
        return total / (len(scores) / 50)

    net.to(pick_device())
    groups = [
        {"params": list(block.parameters()), "lr": pace * 2.5e-4 * 0.8**depth}
        for depth, block in enumerate(reversed(net.layers[FROZEN_BLOCKS:]))
    ]
    head = [*net.layer_norm.parameters(), *net.head.parameters()]
    fit(job, net, [*groups, {"params": head, "lr": pace * 1e-3}], make_batch, loss_of)


def fit_spotter(job: Job, net: SpotterNet, scenes: Scenes, verifier: Model, pace: float) -> None:
    @cache
    def lesson(index: int) -> Tensor:
        return _verdicts(verifier, scenes.utterances[index].samples)

    def make_batch(rng: Generator) -> Batch:
        samples, places = zip(*(scenes(rng) for _ in range(job.batch)), strict=True)
        chances = torch.zeros(job.batch, len(SOUNDS), FRAMES)
        chances[:, 0] = 1
        for row, placed in zip(chances, places, strict=True):
            for each in placed:
                stretched = interpolate(lesson(each.index)[None], each.frames, mode="linear")[0]
                row[:, each.first + LATE_FRAMES :][:, : each.frames] = stretched
        return {"samples": torch.from_numpy(np.stack(samples)), "chances": chances}

    def loss_of(batch: Batch) -> Tensor:
        samples = pad(batch["samples"], (FRAME - HOP, 0))
        odds, _ = net(samples, samples.new_zeros(len(samples), sum(STATE_SIZES)))
        return cross_entropy(odds.float().transpose(1, 2), batch["chances"])

    net.to(pick_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    fit(job, net, [{"params": net.parameters(), "lr": pace * 3e-3}], make_batch, loss_of)


def _verdicts(verifier: Model, samples: Samples) -> Tensor:
    """The chance of each sound in each frame of a clean utterance (sounds x frames)."""
    edge, hop = EDGE_FRAMES * FRAME_SAMPLES, (max(WINDOW_FRAMES) - 2 * EDGE_FRAMES) * FRAME_SAMPLES
    padded = np.pad(samples, (edge, edge + -len(samples) % FRAME_SAMPLES))
    windows = [padded[start : start + hop + 2 * edge] for start in range(0, len(samples), hop)]
    odds = np.concatenate([verifier.raw(each)[0][EDGE_FRAMES:-EDGE_FRAMES] for each in windows])
    chances = torch.from_numpy(odds).softmax(1).T
    # Where words part cannot be told without hearing much of what follows.
    chances[0] += chances[1]
    chances[1] = 0
    return chances
