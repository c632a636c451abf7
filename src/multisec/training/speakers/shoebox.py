"""Image-source simulation of a rectangular shop (Allen and Berkley, 1979).

Only validation and test trials use it. Training has a statistical room model, so no trial's room was trained on.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import signal

from multisec.events import SAMPLE_RATE, Samples

SPEED_OF_SOUND_M_S = 343
SIZE_RANGE_M = ((4, 3.5, 2.5), (8, 6, 3.2))
DISTANCE_RANGE_M = (1, 3)
TALKER_HEIGHT_M = 1.6


def simulate_room(rt60_s: float, position_count: int, rng: Generator) -> list[Samples]:
    """The impulse responses from `position_count` talker positions to one microphone high on a wall."""
    size = rng.uniform(*SIZE_RANGE_M)
    microphone = np.array([0.3, rng.uniform(1, size[1] - 1), rng.uniform(2, 2.3)])
    responses: list[Samples] = []
    while len(responses) < position_count:
        talker = np.append(rng.uniform(0.5, size[:2] - 0.5), TALKER_HEIGHT_M)
        if DISTANCE_RANGE_M[0] <= np.linalg.norm(talker - microphone) <= DISTANCE_RANGE_M[1]:
            responses.append(_compute_impulse_response(size, talker, microphone, rt60_s))
    return responses


def measure_rt60(impulse_response: Samples) -> float:
    """In seconds, extrapolated from the decay of the Schroeder curve between -5 and -25 dB."""
    remaining_energy = np.cumsum(impulse_response[::-1].astype(np.float64) ** 2)[::-1]
    start, end = (np.argmax(remaining_energy < remaining_energy[0] * 10 ** (-db / 10)) for db in (5, 25))
    return float(3 * (end - start) / SAMPLE_RATE)


def _compute_impulse_response(
    size: NDArray[np.float64], talker: NDArray[np.float64], microphone: NDArray[np.float64], rt60_s: float
) -> Samples:
    max_distance_m = rt60_s * SPEED_OF_SOUND_M_S
    orders = [np.arange(-int(max_distance_m / side) - 1, int(max_distance_m / side) + 2) for side in size]
    offsets = [
        order * side + np.where(order % 2, side - source, source) - receiver
        for order, side, source, receiver in zip(orders, size, talker, microphone, strict=True)
    ]
    distances_m = np.sqrt(np.stack(np.meshgrid(*(offset**2 for offset in offsets))).sum(0)).ravel()
    in_range = distances_m < max_distance_m
    reflection_counts = np.stack(np.meshgrid(*map(np.abs, orders))).sum(0).ravel()[in_range]
    distances_m = distances_m[in_range]
    delays = np.round((distances_m - distances_m.min()) / SPEED_OF_SOUND_M_S * SAMPLE_RATE).astype(int)
    high_pass = signal.butter(2, 80, "highpass", fs=SAMPLE_RATE, output="sos")  # all images are positive: remove the DC
    # Eyring's formula gives the first estimate of the loss a reflection; a shoebox decays more slowly than it predicts.
    loss = 0.161 / (4 * (1 / size).sum() * rt60_s)
    for _ in range(4):
        amplitudes = np.exp(-loss * reflection_counts) / distances_m
        response = np.asarray(signal.sosfilt(high_pass, np.bincount(delays, amplitudes)), np.float32)
        loss *= measure_rt60(response) / rt60_s
    return np.asarray(response / np.linalg.norm(response), np.float32)
