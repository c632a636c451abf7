"""Evaluates detections against the rules. A rule's responses are new once for each source while its evidence lasts."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from multisec.config import Rule
from multisec.events import Detection

DEFAULT_THRESHOLD = 0.5
EPISODE_TIMEOUT_S = 30  # without evidence
MAX_EPISODE_S = 600  # so that a lasting episode cannot mask the next one
NEW_OBJECT_GAP_S = 10  # a track that begins this long after the others ended is another object
MAX_LATENESS_S = 15  # hits are kept this much longer, for detections that a network stall delays
VISUAL_LABELS = frozenset({"handgun", "knife", "person"})
VERIFIED = "verified"


@dataclass(frozen=True)
class RuleMatch:
    name: str
    responses: frozenset[str]
    """The rule's responses for the shop's state, and `VERIFIED` if the evidence is independent."""
    new_responses: frozenset[str]
    """Those not yet given in this episode."""
    siren_alone: bool = True


class _Channel(NamedTuple):
    """One camera's video, or one microphone's audio. Evidence from different channels is independent."""

    source_id: str
    is_video: bool


class _HitKey(NamedTuple):
    label: str
    channel: _Channel
    track: int | None


@dataclass
class _Episode:
    start_time: float
    last_time: float
    responses: set[str] = field(default_factory=set)
    track_times: dict[int, float] = field(default_factory=dict)
    """When the rule last matched each track."""

    def has_ended(self, detection: Detection, first_hit_time: float) -> bool:
        """A false alarm, whether brief or a stationary object, must not suppress a real one that follows."""
        if detection.t - self.last_time > EPISODE_TIMEOUT_S or detection.t - self.start_time > MAX_EPISODE_S:
            return True
        is_new_track = detection.track is not None and detection.track not in self.track_times
        continues_track = any(first_hit_time - NEW_OBJECT_GAP_S < t < first_hit_time for t in self.track_times.values())
        return is_new_track and not continues_track and detection.t - self.start_time >= NEW_OBJECT_GAP_S


class RuleEngine:
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._episodes: dict[tuple[str, str], _Episode] = {}
        self._hit_times: dict[tuple[str, str], dict[_HitKey, deque[float]]] = defaultdict(dict)
        """Both by rule name and scope. The scope is a source id, or "" for a rule that combines sources."""
        self._rules: Mapping[str, Rule] = {}
        self._rules_by_label: dict[str, dict[str, Rule]] = defaultdict(dict)
        self.set_rules(rules)

    def set_rules(self, rules: Mapping[str, Rule]) -> None:
        self._rules_by_label.clear()
        for name, rule in rules.items():
            for label in rule.labels:
                self._rules_by_label[label][name] = rule
        for key in [key for key in self._hit_times if rules.get(key[0]) != self._rules.get(key[0])]:
            del self._hit_times[key]
        self._rules = rules

    def passes_threshold(self, detection: Detection) -> bool:
        """Use the label's own threshold, not the lower one of a combination."""
        thresholds = (rule.threshold for rule in self._get_single_label_rules(detection.label))
        return detection.score >= min(thresholds, default=DEFAULT_THRESHOLD)

    def is_covert_label(self, label: str) -> bool:
        """Whether `label` alone can raise a covert alarm."""
        return any(rule.is_covert for rule in self._get_single_label_rules(label))

    def evaluate_detection(self, detection: Detection, is_closed: bool) -> list[RuleMatch]:
        matches = []
        for name, rule in self._rules_by_label[detection.label].items():
            if detection.score < rule.threshold or (rule.sources and detection.source not in rule.sources):
                continue
            scope = name, detection.source_id if rule.need == 1 else ""
            own_key, evidence = self._add_hit(self._hit_times[scope], rule, detection)
            if own_key not in evidence or len({key.label for key in evidence}) < rule.need:
                continue
            responses: set[str] = set(rule.closed if is_closed else rule.open)
            if "notice" in responses and detection.score < rule.notice_threshold:
                responses = responses - {"notice"} | {"log"}
            pairs = combinations(evidence, 2) if rule.need > 1 else ()
            if any(first.label != second.label and first.channel != second.channel for first, second in pairs):
                responses.add(VERIFIED)
            episode = self._extend_episode(scope, detection, min(self._hit_times[scope][own_key]))
            matches.append(
                RuleMatch(name, frozenset(responses), frozenset(responses - episode.responses), rule.siren_alone)
            )
            episode.responses |= responses
        return matches

    def reset_intrusions(self) -> None:
        """Call on each return to `armed`, so that an intruder who is still present matches anew."""
        for episode in self._episodes.values():
            episode.responses.discard("intrusion")

    def _get_single_label_rules(self, label: str) -> list[Rule]:
        return [rule for rule in self._rules_by_label[label].values() if rule.need == 1]

    @staticmethod
    def _add_hit(
        hit_times: dict[_HitKey, deque[float]], rule: Rule, detection: Detection
    ) -> tuple[_HitKey, list[_HitKey]]:
        """Return the detection's key, and every key that has `rule.hits` hits within `rule.within_s` of it."""
        for key in [
            key for key, times in hit_times.items() if detection.t - times[-1] > rule.within_s + MAX_LATENESS_S
        ]:
            del hit_times[key]
        channel = _Channel(detection.source_id, detection.box is not None or detection.label in VISUAL_LABELS)
        own_key = _HitKey(detection.label, channel, detection.track)
        own_times = hit_times.setdefault(own_key, deque(maxlen=rule.hits))
        if detection.t not in own_times:  # two boxes in one frame are one hit
            own_times.append(detection.t)
        return own_key, [
            key
            for key, times in hit_times.items()
            if len(times) == rule.hits and all(abs(detection.t - t) <= rule.within_s for t in times)
        ]

    def _extend_episode(self, scope: tuple[str, str], detection: Detection, first_hit_time: float) -> _Episode:
        episode = self._episodes.get(scope)
        if not episode or episode.has_ended(detection, first_hit_time):
            track_times = episode.track_times if episode else {}
            recent = {track: t for track, t in track_times.items() if detection.t - t < NEW_OBJECT_GAP_S}
            episode = self._episodes[scope] = _Episode(detection.t, detection.t, track_times=recent)
        episode.last_time = max(episode.last_time, detection.t)
        if detection.track is not None:
            episode.track_times[detection.track] = detection.t
        return episode
