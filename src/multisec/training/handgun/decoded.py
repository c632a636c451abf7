"""Keeps pictures decoded, as a GPU takes them faster than the CPU can read them."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from multisec.events import Image
from multisec.sources.files import read_image
from multisec.training.device import pick_device

MEMORY_SHARE = 0.25
_kept: dict[Path, Image] = {}


def decoded(path: Path) -> Image:
    """It may be shared: do not draw on it."""
    return _kept[path] if path in _kept else read_image(path)


def keep_decoded(paths: list[Path]) -> None:
    """As many as fit. The processes that `fit` forks to make batches then share one copy."""
    if sys.platform != "linux" or pick_device().type == "cpu":
        return
    cv2.setNumThreads(0)  # its pool of threads does not survive a fork
    room = MEMORY_SHARE * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for first in range(0, len(paths), 256):
            some = paths[first : first + 256]
            images = list(pool.map(decoded, some))
            if (room := room - sum(image.nbytes for image in images)) < 0:
                return
            _kept.update(zip(some, images, strict=True))
