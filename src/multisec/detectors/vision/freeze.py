"""Detects a stream that repeats one image.

Any change counts, including an on-screen clock's: under a clock, a frozen image cannot be distinguished from a still
room, because a denoising, low-bit-rate encoder repeats the room's pixels exactly.
"""

import cv2
import numpy as np

from multisec.detectors.vision.frame_features import FloatArray, compute_tile_means

# Grey levels. Re-encoding one image changes it by less.
MIN_MEAN_CHANGE = 0.1
MIN_PEAK_CHANGE = 2
MIN_CONTRAST = 3  # standard deviation; a uniform image has nothing that could change

FREEZE_DELAY_S = 20
MIN_NOISE_FREE_RUN_S = 10
MIN_MOTION_CHANGE = 10  # grey levels
MAX_KEYFRAME_CHANGE_S = 3
NOISE_FREE_TIMEOUT_S = 7 * 24 * 3600


class FreezeDetector:
    """Suspends itself on a camera that has sent identical frames of a live scene, to avoid repeated false reports."""

    def __init__(self) -> None:
        self._previous_grey: FloatArray | None = None
        self._static_s = self._suspended_s = 0.0
        self._changing_s = np.inf
        """Duration of the changes since the last static run of FREEZE_DELAY_S."""

    def is_frame_repeated(self, grey: FloatArray, elapsed_s: float) -> bool:
        previous_grey, self._previous_grey = self._previous_grey, grey
        self._suspended_s = max(0, self._suspended_s - elapsed_s)
        if previous_grey is None or cv2.meanStdDev(grey)[1].item() < MIN_CONTRAST:
            self._static_s = 0
            return False
        difference = np.abs(grey - previous_grey)
        if difference.mean() > MIN_MEAN_CHANGE or difference.max() > MIN_PEAK_CHANGE:
            if self._static_s >= FREEZE_DELAY_S:
                self._changing_s = 0
            # A frozen stream resumes with new noise everywhere. Motion on an identical background was live.
            if self._static_s >= MIN_NOISE_FREE_RUN_S and _is_local_motion(difference):
                self._suspended_s = NOISE_FREE_TIMEOUT_S
            self._static_s = 0
            self._changing_s += elapsed_s
            return False
        self._static_s += elapsed_s
        if self._static_s >= MIN_NOISE_FREE_RUN_S and self._changing_s <= MAX_KEYFRAME_CHANGE_S:
            # Two static runs with one change between them are a still scene with a long keyframe interval.
            self._suspended_s = NOISE_FREE_TIMEOUT_S
        return not self._suspended_s


def _is_local_motion(difference: FloatArray) -> bool:
    is_background_static = np.median(compute_tile_means(difference)) < MIN_MEAN_CHANGE / 2
    return bool(is_background_static and difference.max() > MIN_MOTION_CHANGE)
