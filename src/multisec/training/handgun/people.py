"""Model-labelled person boxes, as the weapon data sets have none."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torchvision.ops import box_area, box_convert, nms

from multisec.detectors.handgun.boxes import Size
from multisec.detectors.handgun.finder import resize
from multisec.training.device import autocast, pick_device
from multisec.training.handgun.decoded import decoded

TEACHER = "facebook/detr-resnet-50"
MIN_SCORE = 0.8
SIDE_PX = 320  # side of a square with the area that the teacher sees: enough for people near enough to show a gun
GPU_SIDE_PX, GPU_BATCH = 480, 48


def label_people(images: list[Path], cache: Path) -> dict[Path, list[list[float]]]:
    """Each picture's people as YOLO boxes (centre x, centre y, width, height; 0 to 1). Resumes from `cache`."""
    known = dict(map(json.loads, cache.read_text("utf-8").splitlines())) if cache.exists() else {}
    if missing := [path for path in images if str(path) not in known]:
        from transformers import AutoModelForObjectDetection  # slow to import, and a resumed run has no need of it

        device = pick_device()
        teacher = AutoModelForObjectDetection.from_pretrained(TEACHER).eval().to(device)
        teacher.to(memory_format=torch.channels_last)
        batches = _batches(missing, *((SIDE_PX, 1) if device.type == "cpu" else (GPU_SIDE_PX, GPU_BATCH)))
        mean, spread = torch.tensor([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], device=device)
        with cache.open("a", encoding="utf-8", buffering=1) as out, torch.no_grad(), autocast(device):
            for size, paths in track(batches, "Finding people"):
                pixels = torch.from_numpy(np.stack([resize(decoded(path), *size) for path in paths])).to(device)
                found = teacher(((pixels.flip(-1) - mean) / spread).permute(0, 3, 1, 2))
                scores = found.logits.float().softmax(-1)[..., teacher.config.label2id["person"]].cpu()
                for path, boxes, sure in zip(paths, found.pred_boxes.float().cpu(), scores > MIN_SCORE, strict=True):
                    known[str(path)] = boxes[sure].tolist()
                    out.write(json.dumps([str(path), known[str(path)]]) + "\n")
    return {path: _distinct(known[str(path)]) for path in images}


def _distinct(boxes: list[list[float]]) -> list[list[float]]:
    """At this size the teacher often boxes one person twice. The larger box stays."""
    corners = box_convert(torch.tensor(boxes).view(-1, 4), "cxcywh", "xyxy")
    return [boxes[index] for index in nms(corners, box_area(corners), iou_threshold=0.45)]


def _batches(paths: list[Path], side_px: int, most: int) -> list[tuple[Size, list[Path]]]:
    """Pictures of like shape, and the size to show them at. Shapes are few: torch prepares its kernels for each."""
    alike: dict[Size, list[Path]] = defaultdict(list)
    for path in paths:
        height, width = decoded(path).shape[:2]
        stretch = 1.1 ** round(np.log(width / height) / 2 / np.log(1.1))
        alike[32 * max(1, round(side_px * stretch / 32)), 32 * max(1, round(side_px / stretch / 32))].append(path)
    return [(size, some[first : first + most]) for size, some in alike.items() for first in range(0, len(some), most)]
