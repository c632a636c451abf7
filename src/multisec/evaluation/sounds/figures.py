"""Scores clips by class, and counts false messages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from multisec.evaluation.counts import Counts
from multisec.evaluation.sounds.listening import Heard
from multisec.training.recordings import BACKGROUND

MAIN = ("scream", "drone", "gunshot", "glass_break", "siren", "baby_cry")
Scores = Mapping[str, float]
"""A clip's highest for each label, with the threshold at 0.5."""


def by_class(labels: Sequence[str], truth: Sequence[str], scores: Sequence[Scores]) -> dict[str, Any]:
    """Each class against all other clips."""
    table = np.array([[each.get(label, 0) for label in labels] for each in scores])
    classes: dict[str, dict[str, Any]] = {}
    for label, column in zip(labels, table.T, strict=True):
        own = [each == label for each in truth]
        area = round(float(roc_auc_score(own, column)), 4) if 0 < sum(own) < len(own) else None
        classes[label] = Counts.of(own, (column >= 0.5).tolist()).figures() | {"roc_auc": area}
    main = [label for label in MAIN if label in labels and label in truth]
    calm = table[np.array(truth) == BACKGROUND] >= 0.5
    return {
        "classes": classes,
        "macro_f1": round(float(np.mean([classes[label]["f1"] for label in main])), 4) if main else None,
        "macro_f1_over": main,
        "background_clips": len(calm),
        "background_flagged": int(calm[:, [label in MAIN for label in labels]].any(1).sum()),
        "background_flagged_by_any_class": int(calm.any(1).sum()),
    }


def confusion(labels: Sequence[str], truth: Sequence[str], scores: Sequence[Scores]) -> Counter[tuple[str, str]]:
    """By a clip's class, and its highest label that passed."""
    best = (max([(0.4999, BACKGROUND), *((each.get(label, 0), label) for label in labels)])[1] for each in scores)
    return Counter(zip(truth, best, strict=True))


def false_messages(calm: Mapping[str, Heard]) -> dict[str, Any]:
    hours = sum(each.seconds for each in calm.values()) / 3600
    states = {
        state: sum((each.messages[state] for each in calm.values()), Counter[str]()) for state in ("open", "closed")
    }
    alarms = [f"{label} in {name}" for name, each in calm.items() for label in sorted(each.alarms)]
    return {
        "hours": round(hours, 2),
        "messages": states,
        "messages_per_hour": {state: round(count.total() / hours, 2) for state, count in states.items()},
        "alarms": alarms,
        "where": [f"{label} in {name}" for name, each in calm.items() for label in each.messages["open"]],
    }
