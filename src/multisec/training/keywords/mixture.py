"""How much of each source the stages hear."""

from collections import defaultdict

from multisec.training.recordings import Recording

Shares = list[tuple[list[Recording], float]]
ENGINES = {"kokoro": 0.55, "piper": 0.33, "espeak": 0.12}
LANGUAGES = {"es": 0.46, "en": 0.24}
# With more of the lessons, the stages would hear their words in anything like them.
KINDS = {"lesson": 0.09, "other words": 0.21}
MANY_SPEAKERS = 50


def synthetic(kind: str, recordings: list[Recording]) -> Shares:
    groups = {engine: [each for each in recordings if each.source == engine] for engine in ENGINES}
    total = sum(ENGINES[engine] for engine, group in groups.items() if group)
    return [(group, KINDS[kind] * ENGINES[engine] / total) for engine, group in groups.items() if group]


def real(recordings: list[Recording]) -> Shares:
    """Within a language, a source counts for more the more different texts and speakers it has."""
    groups: dict[tuple[str, str], list[Recording]] = defaultdict(list)
    for each in recordings:
        groups[each.source, each.language].append(each)
    worth = {key: _worth(group) for key, group in groups.items()}
    totals = {language: sum(value for key, value in worth.items() if key[1] == language) for language in LANGUAGES}
    return [
        (group, LANGUAGES[language] * worth[source, language] / totals[language])
        for (source, language), group in groups.items()
    ]


def _worth(group: list[Recording]) -> float:
    said_once = sum({each.label or id(each): len(each.samples) for each in group}.values())
    said = sum(len(each.samples) for each in group)
    return float(said_once**0.25 * said**0.5 * min(len({each.speaker for each in group}), MANY_SPEAKERS) ** 0.2)
