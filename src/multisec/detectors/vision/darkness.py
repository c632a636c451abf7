"""Determines why an image became dark, mainly from the frames of the transition."""

from collections import deque
from enum import Enum, auto

import cv2
import numpy as np

from multisec.detectors.vision.frame_features import FloatArray, FrameFeatures, compute_correlation
from multisec.detectors.vision.reference_view import ReferenceView
from multisec.events import Image

MAX_DIM_LEVEL = 70  # median grey level up to which darkness may explain a lost view
MAX_DARK_LEVEL = 50
MAX_DARK_CONTRAST = 12  # grey levels between the 5th and 95th percentiles
MAX_DIGITAL_BLACK_LEVEL = 0.25
MIN_OCCLUDER_SHADING = 5  # interquartile range, in grey levels

HISTORY_S = 15
HISTORY_INTERVAL_S = 0.15
MAX_GAP_S = 5
STEP_WINDOW_S = 1.5
MIN_STEP_FRACTION = 0.22  # of the peak brightness, within STEP_WINDOW_S; dusk is slower
RECURRENCE_WINDOW_S = 60
_HISTORY_SIZE = (32, 20)


class DarknessCause(Enum):
    DUSK = auto()
    LIGHTS_OFF = auto()
    OCCLUDER = auto()


def is_underexposed(features: FrameFeatures) -> bool:
    """Whether the image is too dark to use, even if it still correlates with the reference."""
    if features.brightness > MAX_DARK_LEVEL or features.textured_fraction > 0.1:
        return False
    low, _, _, _, high = features.scene_percentiles
    return high - low < MAX_DARK_CONTRAST


class DarknessClassifier:
    def __init__(self) -> None:
        self._history: deque[tuple[float, Image]] = deque()
        self._previous_cause = DarknessCause.LIGHTS_OFF
        self._previous_time = -np.inf

    def record_frame(self, t: float, image: Image) -> None:
        """Keep a tiny copy of the frame. An occluder may cross the lens between two full analyses."""
        if self._history:
            elapsed_s = t - self._history[-1][0]
            if 0 <= elapsed_s < HISTORY_INTERVAL_S:
                return
            if not 0 <= elapsed_s <= MAX_GAP_S:
                self._history.clear()
        self._history.append((t, np.asarray(cv2.resize(image, _HISTORY_SIZE), np.uint8)))
        while t - self._history[0][0] > HISTORY_S:
            self._history.popleft()

    def record_recovery(self, t: float, cause: DarknessCause) -> None:
        """Note the end of a dark period, so that passing headlights do not change its classification."""
        if cause is not DarknessCause.OCCLUDER:
            self._previous_cause, self._previous_time = cause, t

    def classify_cause(self, features: FrameFeatures, reference: ReferenceView | None) -> DarknessCause:
        """Classify the first frame of a dark period."""
        times = np.array([t for t, _ in self._history])
        frames = np.array([cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for _, image in self._history], np.float32)
        frames = frames.reshape(len(times), -1)
        _, lower_quartile, median, upper_quartile, _ = features.scene_percentiles
        has_residual = reference is not None and reference.has_residual_structure(features)

        occluded_fractions = _measure_occlusion(times, frames, lower_quartile)
        is_sweep = len(occluded_fractions) >= 3 and max(occluded_fractions) >= 0.5
        if is_sweep or _is_defocused(frames) or (occluded_fractions and not has_residual):
            return DarknessCause.OCCLUDER
        if 0 <= times[-1] - self._previous_time < RECURRENCE_WINDOW_S:
            return self._previous_cause
        if reference and len(times) > 1 and _is_gradual(times, frames):
            return DarknessCause.DUSK
        if has_residual or _has_uniform_fade(frames):
            return DarknessCause.LIGHTS_OFF
        # An unlit room leaves a uniform noise floor. Smooth shading is light that leaks through a cover.
        has_shading = upper_quartile - lower_quartile >= MIN_OCCLUDER_SHADING and features.textured_fraction < 0.06
        if has_shading or not MAX_DIGITAL_BLACK_LEVEL <= median <= MAX_DARK_LEVEL:
            is_lit_elsewhere = median < MAX_DIGITAL_BLACK_LEVEL and features.textured_fraction >= 0.06
            return DarknessCause.LIGHTS_OFF if is_lit_elsewhere else DarknessCause.OCCLUDER
        return DarknessCause.LIGHTS_OFF


def _measure_occlusion(times: np.ndarray, frames: FloatArray, dark_level: float) -> list[float]:
    """Return the distinct occluded fractions that led up to the last frame, latest first.

    A lighting change scales the whole image. An occluder darkens a growing part and leaves the rest unchanged.
    """
    is_lit = frames[0] > dark_level + 15
    if is_lit.mean() < 0.2:
        return []
    darkening = (frames[0, is_lit] - frames[:, is_lit]) / (frames[0, is_lit] - dark_level)
    occluded, unchanged = (darkening > 0.75).mean(1), (darkening < 0.25).mean(1)
    fractions: list[float] = []
    later_fraction, later_time = occluded[-1], times[-1]
    for index in range(len(times) - 2, 0, -1):
        if occluded[index] < 0.15 or later_time - times[index] > MAX_GAP_S:
            break
        is_split = occluded[index] + unchanged[index] > 0.7 and unchanged[index] > unchanged[-1] + 0.08
        if is_split and occluded[index] < later_fraction - 0.08:
            later_fraction, later_time = occluded[index], times[index]
            fractions.append(float(later_fraction))
    # A single step that persisted is a person in view, or a first bank of lights, and not a moving occluder.
    if len(fractions) == 1 and (np.abs(occluded - fractions[0]) < 0.08)[times < later_time - 1.5].any():
        return []
    return fractions


def _is_defocused(frames: FloatArray) -> bool:
    """Whether a dim scene lost its sharpness but kept its brightness and shading, as behind a smeared lens."""
    first, last = frames[0], frames[-1]
    has_same_light = last.mean() > 0.8 * first.mean() and last.std() > MIN_OCCLUDER_SHADING
    return bool(has_same_light and np.abs(np.diff(last)).mean() < 0.6 * np.abs(np.diff(first)).mean())


def _is_gradual(times: np.ndarray, frames: FloatArray) -> bool:
    earlier_indices = np.minimum(np.searchsorted(times, times[1:] - STEP_WINDOW_S), np.arange(len(times) - 1))
    # Compare block means, so that sensor noise does not count as a step.
    blocks = frames.reshape(len(times), -1, 8).mean(2)
    largest_step = np.abs(blocks[1:] - blocks[earlier_indices]).mean(1).max()
    return bool(largest_step < MIN_STEP_FRACTION * blocks.mean(1).max())


def _has_uniform_fade(frames: FloatArray) -> bool:
    """Whether some frame is a dimmed copy of the oldest one."""
    return any(
        frame.mean() < 0.7 * frames[0].mean() and compute_correlation(frame, frames[0]) > 0.85 for frame in frames[1:]
    )
