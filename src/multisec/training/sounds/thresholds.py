"""Sets each class's threshold, and over how many windows its scores are averaged, on validation data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
from numpy.typing import NDArray
from rich.progress import track
from scipy.special import expit, logit

from multisec.detectors.model import Model
from multisec.detectors.sounds import HOP, averaged, windows_of
from multisec.events import SAMPLE_RATE, Samples
from multisec.training.export import amend
from multisec.training.recordings import BACKGROUND, Recording
from multisec.training.sounds.batches import LONG_S
from multisec.training.sounds.mixing import mixed, white

Scores = NDArray[np.float32]
"""Raw, windows x labels."""
LASTING = ("drone", "siren", "smoke_alarm", "baby_cry")  # only these may wait for more than a second window
CANDIDATES = np.linspace(-1, 3.5, 91)  # thresholds, as log odds
SOFTNESS = 0.4  # log odds: a clip this near a threshold counts in part, so that no one clip decides it
# What is worth as much as a class's whole recall: flagging this share of the other clips, or so many minutes of calm.
FLAGGED_SHARE, FLAGGED_MINUTES_AN_HOUR = 0.03, 20
USUAL_CLIPS = 30  # a class is taken to have so many more, which score as all events do. A few easy ones prove little
WINDOWS_A_MINUTE = 60 * SAMPLE_RATE // HOP


def raw_scores(model: Model, samples: Samples) -> Scores:
    return np.stack([model.raw(window)[0][0] for window in windows_of(samples, model.about["window"])])


def calibrate(model: Model, labels: Sequence[str], clips: list[Recording], calm: Iterable[Samples]) -> list[str]:
    """Rewrites the model's file. A label without clips keeps what it has.

    Each event counts as recorded, and again in noise as loud as itself. Clean clips alone are so easy that they would
    allow any threshold.
    """
    rng = np.random.default_rng(0)
    places = [each.samples for each in clips if each.label == BACKGROUND and len(each.samples) > LONG_S * SAMPLE_RATE]
    noises = cycle(filter(None, [places, white()]))
    events = [each for each in clips if each.label in labels]
    clips = clips + [replace(each, samples=mixed(each.samples, next(noises), 0, rng)[0]) for each in events]
    scores = [raw_scores(model, clip.samples) for clip in track(clips, "Validating")]
    stream = [raw_scores(model, samples) for samples in calm]
    about, lines = choose(model, labels, [clip.label for clip in clips], scores, stream)
    amend(model, about)
    return lines


def choose(
    model: Model, labels: Sequence[str], truth: list[str], scores: list[Scores], stream: list[Scores]
) -> tuple[dict[str, list[float]], list[str]]:
    thresholds, spans, lines = list(model.about["thresholds"]), list(model.about["spans"]), []
    peaks = {span: _peaks(scores, stream, span) for span in range(1, 5)}
    events = [(row, model.labels.index(label)) for row, label in enumerate(truth) if label in labels]
    usual = {span: np.array([of_clips[each] for each in events]) for span, (of_clips, _) in peaks.items()}
    for label in (label for label in labels if label in truth):
        column, own = model.labels.index(label), np.array(truth) == label
        options = {
            (span, limit): _worth(
                of_clips[own, column], usual[span], of_clips[~own, column], of_minutes[:, column], limit
            )
            for span, (of_clips, of_minutes) in peaks.items()
            for limit in CANDIDATES
            if span <= 2 or label in LASTING
        }
        span, limit = max(options, key=options.__getitem__)
        spans[column], thresholds[column] = span, round(float(expit(limit)), 4)
        flagged, minutes = (each[:, column] >= limit for each in peaks[span])
        lines.append(
            f"{label}, at a raw score of {expit(limit):.2f} over {span} window(s): heard in {flagged[own].sum()} of"
            f" {own.sum()} clips with it, half of them at 0 dB, and in {flagged[~own].sum()} of {(~own).sum()} others"
            + (f" and {minutes.sum()} of {len(minutes)} calm minutes" if len(minutes) else "")
        )
    return {"thresholds": thresholds, "spans": spans}, lines


def _peaks(scores: list[Scores], stream: list[Scores], span: int) -> tuple[Scores, Scores]:
    """The highest log odds of each clip, and of each minute of the stream."""
    spans = np.full(scores[0].shape[1], span)
    of_clips = np.stack([averaged(each, spans).max(0) for each in scores])
    calm = np.concatenate([of_clips[:0], *(averaged(each, spans) for each in stream)])
    minutes = calm[: len(calm) // WINDOWS_A_MINUTE * WINDOWS_A_MINUTE].reshape(-1, WINDOWS_A_MINUTE, len(spans))
    return logit(of_clips), logit(minutes.max(1))


def _worth(own: Scores, usual: Scores, others: Scores, minutes: Scores, limit: float) -> float:
    def share(peaks: Scores) -> float:
        return float(expit((peaks - limit) / SOFTNESS * 2).sum() / max(1, len(peaks)))

    recall = (len(own) * share(own) + USUAL_CLIPS * share(usual)) / (len(own) + USUAL_CLIPS)
    return recall - share(others) / FLAGGED_SHARE - share(minutes) * 60 / FLAGGED_MINUTES_AN_HOUR
