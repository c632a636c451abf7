"""The training loop that all three models share."""

import math
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numpy as np
import torch
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor, nn
from torch.utils.data import DataLoader

from multisec.training.device import autocast, speed_up_depthwise
from multisec.training.job import Job

Batch = dict[str, Tensor]
SAVE_EVERY_S = 60


def fit(
    job: Job,
    model: nn.Module,
    groups: list[dict[str, Any]],
    make_batch: Callable[[np.random.Generator], Batch],
    loss_of: Callable[[Batch], Tensor],
    after_step: Callable[[int], None] = lambda done: None,
    forked: bool = False,
) -> None:
    """AdamW with warm-up and cosine decay, from each parameter group's `lr`. Resumes from `job.out`.

    `forked` lets other processes make the batches for a GPU. They see no later change to `make_batch`.
    """
    device = next(model.parameters()).device
    speed_up_depthwise(model)
    optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)
    peaks = [group["lr"] for group in groups]
    saved, done = job.out / f"{job.name}.resume.pt", 0
    if saved.exists():
        state = torch.load(saved, map_location=device)
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["done"]
        print(f"Resuming at step {done}. To begin again, give another --out than {job.out}.")

    def save() -> None:
        partial = saved.with_suffix(".partial")
        torch.save({"model": model.state_dict(), "optimiser": optimiser.state_dict(), "done": done}, partial)
        partial.replace(saved)

    model.train()
    losses: deque[float] = deque(maxlen=100)
    saved_at = time.monotonic()
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        bar = progress.add_task(f"Training {job.name}", total=job.steps, completed=done)
        try:
            for batch in _batches(make_batch, range(done, job.steps), device, forked):
                warmth = min(1, (done + 1) / min(200, job.steps / 10 + 1))
                for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                    group["lr"] = peak * warmth * (0.505 + 0.495 * math.cos(math.pi * done / job.steps))
                with autocast(device):
                    loss = loss_of({name: values.to(device, non_blocking=forked) for name, values in batch.items()})
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 5)
                optimiser.step()
                done += 1
                after_step(done)
                losses.append(loss.item())
                progress.update(bar, completed=done, description=f"Training {job.name}, loss {np.mean(losses):.3f}")
                if time.monotonic() - saved_at > SAVE_EVERY_S:
                    save()
                    saved_at = time.monotonic()
                    if not progress.console.is_terminal:
                        print(f"step {done} of {job.steps}, loss {np.mean(losses):.3f}", flush=True)
        finally:
            save()
    model.eval()


def _batches(
    make: Callable[[np.random.Generator], Batch], steps: range, device: torch.device, forked: bool
) -> Iterator[Batch]:
    """Each step seeds its own batch, so that a resumed run sees what an unbroken one would."""
    seeds = map(np.random.default_rng, steps)
    if device.type == "cpu":
        yield from map(make, seeds)
        return
    ahead = os.cpu_count() or 1
    if forked and sys.platform == "linux":
        numbers: Any = steps
        yield from DataLoader(
            numbers,
            batch_size=None,
            collate_fn=lambda step: make(np.random.default_rng(step)),
            num_workers=max(1, min(16, ahead - 3)),
            multiprocessing_context="fork",
            pin_memory=True,
        )
        return
    with ThreadPoolExecutor(ahead) as pool:
        coming = deque(pool.submit(make, seed) for seed in islice(seeds, ahead))
        while coming:
            coming.extend(pool.submit(make, seed) for seed in islice(seeds, 1))
            yield coming.popleft().result()
