"""Follows each suspected handgun from frame to frame."""

from dataclasses import dataclass
from itertools import count
from math import dist, inf

from multisec.detectors.handgun.boxes import centre, common, iou, length
from multisec.detectors.handgun.scenery import Scenery, Spot
from multisec.events import Box, Frame

FOLLOW_SCORE = 0.2  # a handgun this likely is looked at again, moving or not...
FOLLOW_S = 1.5  # ...until it has been gone this long
CLEARED_S = 1.2  # one that is less likely is not judged again for this long, unless its pixels change
REACH = 3  # how far one may go between sightings, in its own lengths, unless its holder is the same
FIXTURE_S = 5  # unmoved for this long, it is remembered as a fixture, and is no longer reported...
HELD_FIXTURE_S = 120  # ...unless someone holds it. A robber may stand still, but not as long as a poster


@dataclass
class Track:
    number: int
    box: Box
    spot: Spot
    """How it has looked since `moved_at`."""
    moved_at: float
    seen_at: float = -inf
    likely_at: float = -inf
    held_at: float = -inf
    holder: Box | None = None
    score: float = 0
    reported: bool = False
    remembered: bool = False

    def is_followed(self, t: float) -> bool:
        return t - self.likely_at <= FOLLOW_S

    def is_cleared(self, t: float) -> bool:
        return not self.is_followed(t) and self.moved_at <= self.seen_at and t - self.seen_at < CLEARED_S


class Tracks:
    def __init__(self, scenery: Scenery) -> None:
        self._scenery = scenery
        self._tracks: list[Track] = []
        self._numbers = count()

    def forget(self) -> None:
        self._tracks = []

    def advance(self, frame: Frame) -> list[Track]:
        """Start a new frame. Gives the tracks to look at again, likeliest first."""
        self._tracks = [track for track in self._tracks if self._lives_on(track, frame)]
        return sorted((each for each in self._tracks if each.is_followed(frame.t)), key=lambda each: -each.score)

    def claim(self, frame: Frame, box: Box, holder: Box | None) -> Track | None:
        """The track that this sighting belongs to. None for scenery, and for what has just been cleared."""
        if any(each.is_cleared(frame.t) and iou(each.box, box) > 0.5 for each in self._tracks):
            return None

        def continues(track: Track) -> bool:
            near = dist(centre(box), centre(track.box)) <= REACH * max(length(box), length(track.box))
            return near or bool(holder and common(holder, track.box))

        near = [each for each in self._tracks if continues(each)]
        track = min(near, key=lambda each: dist(centre(box), centre(each.box)), default=None)
        if not (track and track.reported and common(box, track.box)) and self._scenery.holds(frame, box):
            return None
        return track or Track(next(self._numbers), box, Spot.of(frame.image, box), frame.t)

    def update(self, track: Track, frame: Frame, box: Box, holder: Box | None, score: float) -> bool:
        """Whether to report the sighting."""
        if track.seen_at == -inf:
            self._tracks.append(track)
        if track.seen_at < frame.t or score > track.score:
            if not common(box, track.spot.box_in(frame.image)):
                self._anchor(track, frame, box)
            track.box, track.seen_at, track.score = box, frame.t, score
            if holder:
                track.holder, track.held_at = holder, frame.t
        if score >= FOLLOW_SCORE:
            track.likely_at = frame.t
        track.reported |= score >= 0.5
        return not self._scenery.may_hold(frame, box) or track.remembered

    def _lives_on(self, track: Track, frame: Frame) -> bool:
        if not track.spot.is_unchanged(frame.image):
            self._anchor(track, frame, track.box)
            return frame.t - track.seen_at <= FOLLOW_S
        still_s = frame.t - track.moved_at
        if track.reported and still_s >= FIXTURE_S:
            if not track.remembered:
                self._scenery.remember(track.spot)
                track.remembered = True
            held = frame.t - track.held_at <= FIXTURE_S
            return held and still_s < HELD_FIXTURE_S and track.is_followed(frame.t)
        # One that was reported is kept, seen or not, to learn whether it is a fixture.
        return frame.t - track.seen_at <= FOLLOW_S or (track.reported and track.seen_at >= track.moved_at)

    @staticmethod
    def _anchor(track: Track, frame: Frame, box: Box) -> None:
        track.spot, track.moved_at, track.remembered = Spot.of(frame.image, box), frame.t, False
