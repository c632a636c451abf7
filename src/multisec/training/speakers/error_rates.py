"""Verification error rates, and the choice of the threshold."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from multisec.training.speakers.trials import Scores, TrialScores

MAX_FALSE_ACCEPT_RATE = 0.01
CALIBRATION_CONDITIONS = ("clean", "room")
THRESHOLD_GRID = np.arange(-1000, 1001) / 1000


@dataclass(frozen=True)
class ErrorRates:
    """Rates are fractions of trials."""

    speaker_count: int
    target_trials: int
    impostor_trials: int
    same_sex_impostor_trials: int
    false_reject_rate: float
    false_accept_rate: float
    same_sex_false_accept_rate: float | None
    equal_error_rate: float
    false_reject_rate_at_1_percent: float
    """At the threshold that accepts 1% of these impostor trials, rather than at the model's."""


def compute_error_rates(scores: TrialScores, threshold: float) -> ErrorRates:
    false_rejects, false_accepts = 1 - _compute_accept_curve(scores.target), _compute_accept_curve(scores.impostor)
    crossing = np.argmin(np.abs(false_rejects - false_accepts))
    same_sex = scores.same_sex_impostor
    return ErrorRates(
        speaker_count=scores.speaker_count,
        target_trials=len(scores.target),
        impostor_trials=len(scores.impostor),
        same_sex_impostor_trials=len(same_sex),
        false_reject_rate=float(np.mean(scores.target < threshold)),
        false_accept_rate=float(np.mean(scores.impostor >= threshold)),
        same_sex_false_accept_rate=float(np.mean(same_sex >= threshold)) if len(same_sex) else None,
        equal_error_rate=float(false_rejects[crossing] + false_accepts[crossing]) / 2,
        false_reject_rate_at_1_percent=float(false_rejects[false_accepts <= MAX_FALSE_ACCEPT_RATE].min(initial=1)),
    )


def pool_scores(scores_by_source: Iterable[TrialScores]) -> TrialScores:
    parts = list(scores_by_source)
    return TrialScores(
        np.concatenate([part.target for part in parts]),
        np.concatenate([part.impostor for part in parts]),
        np.concatenate([part.same_sex_impostor for part in parts]),
        sum(part.speaker_count for part in parts),
    )


def choose_threshold(scores: dict[str, dict[str, TrialScores]]) -> float:
    """The lowest threshold that meets MAX_FALSE_ACCEPT_RATE in each of CALIBRATION_CONDITIONS.

    The rate is the unweighted mean over sources, because impostor trials grow with the square of a source's speakers.
    """
    curves = [
        np.mean([_compute_accept_curve(trials.impostor) for trials in scores[condition].values()], axis=0)
        for condition in CALIBRATION_CONDITIONS
    ]
    return float(THRESHOLD_GRID[np.max(curves, axis=0) <= MAX_FALSE_ACCEPT_RATE].min(initial=1))


def _compute_accept_curve(scores: Scores) -> Scores:
    """The fraction of `scores` that each threshold of THRESHOLD_GRID accepts."""
    return np.asarray(1 - np.searchsorted(np.sort(scores), THRESHOLD_GRID) / len(scores))
