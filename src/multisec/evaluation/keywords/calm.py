"""False words and commands, in sound that holds no command."""

from collections import Counter
from typing import Any

from multisec.alarm.grammar import PAIR_WITHIN_S
from multisec.evaluation.keywords.listening import Heard
from multisec.events import Word
from multisec.training.keywords.texts import COMMANDS

HOURS_A_MONTH = 720


def false_accepts(calm: dict[str, Heard]) -> dict[str, Any]:
    hours = sum(each.seconds for each in calm.values()) / 3600
    words = Counter(word for each in calm.values() for word in each.words())
    hourly = {word: words[word] / hours for word in Word}
    return {
        "hours": round(hours, 2),
        "commands": [f"{command} in {name}" for name, each in calm.items() for command in each.commands],
        "words": {word: words[word] for word in Word},
        "words_per_hour": {word: round(rate, 2) for word, rate in hourly.items()},
        # A word that never came is counted once, so that a short test promises little.
        "implied_commands_per_month": round(implied_monthly({w: max(r, 1 / hours) for w, r in hourly.items()}), 2),
        "where": [
            f"{found.label} at {found.t:.1f} s, score {found.score:.2f}, in {name}"
            for name, each in calm.items()
            for found in each.detections
            if found.score >= 0.5
        ],
    }


def implied_monthly(hourly: dict[Word, float]) -> float:
    """If such sound never stops, and false words come independently at those rates."""
    return HOURS_A_MONTH * sum(
        hourly[first] * hourly[second] * PAIR_WITHIN_S / 3600 for first, second in COMMANDS.values()
    )
