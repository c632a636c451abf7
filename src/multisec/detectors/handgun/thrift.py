"""What a busy camera leaves out while it follows no suspected handgun. Close-ups are never left out."""

from collections import deque
from math import inf

from multisec.detectors.handgun.finder import Sighting
from multisec.detectors.handgun.judge import MIN_FINDER_SCORE

SURE_PERSON = 0.5  # raw
STEADY_OVERVIEWS = 3  # as many as the `person` rule needs, so that no repeated sighting can raise its alarm
FAINT_SCORE = 0.2  # raw: half of the suspects in a shop score less, and the verifier clears nearly all of those
FAINT_EVERY_S = 1.5


class Thrift:
    def __init__(self) -> None:
        self._people: list[Sighting] = []
        self._counts = deque([0] * STEADY_OVERVIEWS, STEADY_OVERVIEWS)
        self._faint_at = -inf

    def note(self, overview: list[Sighting]) -> None:
        people = [each for each in overview if each.label == "person"]
        self._counts.append(sum(each.score >= SURE_PERSON for each in people))
        self._people = people if 0 < self._counts[-1] == min(self._counts) else []

    def take_people(self) -> list[Sighting]:
        """The last overview's, if nobody in it was new. They may stand in for one more."""
        people, self._people = self._people, []
        return people

    def worth_judging(self, found: list[Sighting], t: float) -> list[Sighting]:
        clear = [each for each in found if each.label != "handgun" or each.score >= FAINT_SCORE]
        if 0 <= t - self._faint_at < FAINT_EVERY_S:
            return clear
        if any(each.score >= MIN_FINDER_SCORE for each in found if each not in clear):
            self._faint_at = t
        return found
