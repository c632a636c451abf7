"""How well events are heard in noise."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from multisec.evaluation.sounds.listening import Heard
from multisec.events import Samples
from multisec.training.recordings import Recording
from multisec.training.sounds.mixing import Noises, mixed

SNRS_DB = (-5, 0, 5, 10, 20)
LEAST_MIXES = 28  # a class with fewer clips has each mixed several times
Listener = Callable[[Samples], Heard]


def recall_by_snr(clips: Sequence[Recording], noises: Mapping[str, Noises], listen: Listener) -> dict[str, list[float]]:
    """Of one class, for each kind of noise, at each of SNRS_DB."""

    def recall(kind: Noises, snr_db: float) -> float:
        rng = np.random.default_rng(0)
        heard = [listen(mixed(each.samples, kind, snr_db, rng)[0]).has(each.label) for each in _enough(clips)]
        return round(float(np.mean(heard)), 3)

    return {name: [recall(kind, snr_db) for snr_db in SNRS_DB] for name, kind in noises.items() if kind}


def balanced_accuracy(clips: Sequence[Recording], noises: Noises, listen: Listener) -> dict[str, float]:
    """At 0 dB, against the same noise alone."""
    rng = np.random.default_rng(0)
    pairs = [[listen(one).has(each.label) for one in mixed(each.samples, noises, 0, rng)] for each in _enough(clips)]
    found, flagged = np.sum(pairs, 0).tolist()
    accuracy = round((found + len(pairs) - flagged) / len(pairs) / 2, 3)
    return {"pairs": len(pairs), "found": found, "flagged": flagged, "accuracy": accuracy}


def _enough(clips: Sequence[Recording]) -> list[Recording]:
    return list(clips) * -(-LEAST_MIXES // len(clips))
