"""Whole commands: by synthetic voices, and by real ones after a synthetic wake word."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from multisec.alarm.grammar import VERBS
from multisec.evaluation.keywords.listening import Listener
from multisec.events import SAMPLE_RATE, Samples
from multisec.training import acoustics
from multisec.training.keywords.said import Said
from multisec.training.recordings import Recording

NOISE_DB = 5
PAUSE = np.zeros(SAMPLE_RATE // 5, np.float32)


def in_noise(speech: Samples, noises: list[Samples], rng: np.random.Generator) -> Samples:
    """In a room with echo, NOISE_DB above a noise that begins a second earlier."""
    heard = acoustics.reverberate(np.pad(speech, SAMPLE_RATE), rng)
    noise = acoustics.excerpt(noises[rng.integers(len(noises))], len(heard), rng)
    level = acoustics.rms(heard[SAMPLE_RATE:-SAMPLE_RATE]) * acoustics.gain(-NOISE_DB)
    mixed: Samples = heard + noise * (level / acoustics.rms(noise))
    return mixed * (0.5 / float(np.abs(mixed).max()))


def synthetic(spoken: Iterable[tuple[str, Recording]], noises: list[Samples], listener: Listener) -> dict[str, Any]:
    """For each condition and group, how many of each command were said, obeyed, and taken for another."""
    tallies: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    delays = []
    for number, (command, each) in enumerate(spoken):
        conditions = {"clean": each.samples}
        if noises:
            conditions["noisy"] = in_noise(each.samples, noises, np.random.default_rng(number))
        for condition, samples in conditions.items():
            heard = listener(samples)
            for group in (condition, f"{condition}, {each.source}", f"{condition}, {each.speaker}"):
                _tally(tallies[group][command], command, heard.commands)
            if condition == "clean" and heard.decided_s and len(each.label.split()) == 2:  # nothing follows it
                delays.append(heard.decided_s - heard.seconds)
    shares = np.quantile(delays, [0.5, 0.95, 1]).round(2).tolist() if delays else [None] * 3
    return {
        "groups": dict(sorted(tallies.items())),
        "delay_s": dict(zip(("median", "p95", "most"), shares, strict=True)),
    }


def spliced(
    real: Iterable[Said], wake_words: list[Recording], listener: Listener
) -> dict[str, dict[str, Counter[str]]]:
    """The same for each real recording with one verb in it, alone or in a phrase."""
    tallies: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for number, said in enumerate(each for each in real if len(each.words) == 1 and each.words[0] in VERBS):
        verb, wake = said.recording.samples, wake_words[number % len(wake_words)].samples
        heard = listener(np.concatenate([wake * (acoustics.rms(verb) / acoustics.rms(wake)), PAUSE, verb]))
        command, form = VERBS[said.words[0]], "alone" if len(said.recording.label.split()) == 1 else "in a phrase"
        _tally(tallies[f"{said.recording.source}, {form}"][command], command, heard.commands)
    return dict(sorted(tallies.items()))


def _tally(tally: Counter[str], command: str, given: list[str]) -> None:
    tally.update(said=1, obeyed=int(given == [command]), mistaken=int(any(each != command for each in given)))
