"""Energy-based voice activity detection, to cut recordings into command-length segments."""

import numpy as np

from multisec.events import SAMPLE_RATE, Samples

COMMAND_LENGTH = 3 * SAMPLE_RATE // 2  # samples: 1.5 s
FRAME_LENGTH = SAMPLE_RATE // 50  # samples: 20 ms
MARGIN_FRAMES = 4  # kept on both sides of speech, so that a pause is shortened to 160 ms at most


def remove_pauses(samples: Samples) -> Samples:
    frames = samples[: len(samples) // FRAME_LENGTH * FRAME_LENGTH].reshape(-1, FRAME_LENGTH)
    if len(frames) <= 2 * MARGIN_FRAMES:
        return samples
    levels_db = 10 * np.log10(frames.var(axis=1) + 1e-12)
    noise_floor_db, peak_db = np.percentile(levels_db, [10, 98])
    threshold_db = np.clip(noise_floor_db + 10, peak_db - 28, peak_db - 12)
    is_speech = np.convolve(levels_db >= threshold_db, np.ones(2 * MARGIN_FRAMES + 1), "same") > 0
    return np.asarray(frames[is_speech].ravel(), np.float32)


def split_into_commands(samples: Samples) -> list[Samples]:
    """Non-overlapping segments of COMMAND_LENGTH; the remainder is dropped."""
    starts = range(0, len(samples) - COMMAND_LENGTH + 1, COMMAND_LENGTH)
    return [samples[start : start + COMMAND_LENGTH] for start in starts]
