"""Joins the stages: motion, looks, verdicts and tracks."""

from multisec.detectors.handgun import aim
from multisec.detectors.handgun.boxes import Size, area, common, grow
from multisec.detectors.handgun.finder import Look, Sighting, distinct, find
from multisec.detectors.handgun.judge import MIN_FINDER_SCORE, Judge, holder_of
from multisec.detectors.handgun.scenery import Scenery
from multisec.detectors.handgun.thrift import Thrift
from multisec.detectors.handgun.tracks import Track, Tracks
from multisec.detectors.handgun.zones import Zones
from multisec.detectors.model import MIN_SCORE, Model
from multisec.detectors.motion import Motion
from multisec.events import AudioChunk, Box, Detection, Frame, Media

CLOSE_UPS_AREA = 256 * 256  # pixels a frame, besides the overview
MIN_GAIN = 1.25  # a close-up must magnify the overview this much to be worth its time
AIM_SCORE = 0.25  # raw: a person this likely gets close-ups
PER_FRAME, PER_STILL = 2, 6  # suspects that the verifier judges
MAX_STILL_CLOSE_UPS = 8


class HandgunDetector:
    """Each frame gets an overview of what moves, and close-ups: of a suspected handgun, and of each person in turn."""

    takes: type[Frame] | type[AudioChunk] = Frame

    def __init__(
        self,
        finder: Model,
        verifier: Model,
        sensitivity: str = "normal",
        zones: Zones | None = None,
        scenery: Scenery | None = None,
        people_finder: Model | None = None,
    ) -> None:
        """`people_finder` stands in where `finder` knows no people."""
        self._people_finder = people_finder
        self._finder, self._judge = finder, Judge(finder, verifier, sensitivity)
        self._zones, self._scenery = zones or Zones(), scenery or Scenery()
        self._motion, self._tracks, self._thrift = Motion(), Tracks(self._scenery), Thrift()
        self._turn = self._credit = 0
        self._size: Size = 0, 0

    def feed(self, media: Media) -> list[Detection]:
        assert isinstance(media, Frame)
        size = media.image.shape[1], media.image.shape[0]
        found = distinct(self._search_still(media, size) if media.still else self._search_motion(media, size))
        found = [each for each in found if not self._zones.hides(each.box, size)]
        others = [
            Detection(source=media.source, t=media.t, label=each.label, score=self._judge.plain(each), box=each.box)
            for each in found
            if each.label != "handgun" and self._zones.watches(each.box, size)
        ]
        return [each for each in self._handguns(media, size, found) + others if each.score >= MIN_SCORE]

    def flush(self) -> list[Detection]:
        self._motion, self._thrift = Motion(), Thrift()
        self._tracks.forget()
        return []

    def _search_still(self, frame: Frame, size: Size) -> list[Sighting]:
        wide, full = aim.whole(size, 2 * aim.OVERVIEW_AREA), aim.whole(size, aim.STILL_AREA)
        found = self._overview(frame, wide)
        found += _weapons(find(self._finder, frame.image, aim.whole(size, aim.OVERVIEW_AREA // 2)))  # right at the lens
        if full.scale >= MIN_GAIN * wide.scale:
            found = distinct(found + find(self._finder, frame.image, full))
        looks = [aim.at_person(box, size) for box in _people(found)]
        for look in [each for each in looks if each.scale >= MIN_GAIN * full.scale][:MAX_STILL_CLOSE_UPS]:
            found += _weapons(find(self._finder, frame.image, look))
        return found

    def _search_motion(self, frame: Frame, size: Size) -> list[Sighting]:
        if size != self._size:
            self._size, self._thrift = size, Thrift()
            self._tracks.forget()
        regions = self._motion.regions(frame.image)
        self._scenery.watch(frame, all_changed=sum(map(area, regions)) > 0.9 * size[0] * size[1])
        regions = [each for each in regions if self._matters(each, size)]
        followed = self._tracks.advance(frame)
        found = self._thrift.take_people()
        if not regions and not followed:
            self._thrift.note([])
            return []
        # A handgun is harder to tell without its holder, who may have stopped moving.
        wide = aim.overview(regions + [box for each in followed for box in (each.box, each.holder) if box], size)
        # Someone at the lens gets no close-up, so only the overview can show their hands.
        near = any(aim.at_person(box, size).scale < MIN_GAIN * wide.scale for box in _people(found))
        if followed or near or not found:
            self._thrift.note(found := self._overview(frame, wide))
        for look in self._close_ups(wide, size, followed, _people(found), regions):
            found += _weapons(find(self._finder, frame.image, look))
        return found if followed else self._thrift.worth_judging(found, frame.t)

    def _overview(self, frame: Frame, look: Look) -> list[Sighting]:
        people = find(self._people_finder, frame.image, look) if self._people_finder else []
        return find(self._finder, frame.image, look) + [each for each in people if each.label == "person"]

    def _close_ups(
        self, wide: Look, size: Size, followed: list[Track], people: list[Box], regions: list[Box]
    ) -> list[Look]:
        """What one frame overspends, the next ones save, so that a suspect never takes the others' turn for good."""
        people = [each for each in people if self._matters(each, size) and any(common(each, box) for box in regions)]
        unexplained = [each for each in regions if not any(common(each, person) for person in people)]
        turns = [aim.at_person(each, size) for each in people]
        turns += [aim.at_motion(each, size) for each in sorted(unexplained, key=area)[-1 if people else -3 :]]
        turns = sorted(each for each in turns if each.scale >= MIN_GAIN * wide.scale)
        looks = [look for each in followed[:1] if (look := aim.at_suspect(each.box, size)).scale > 1.1 * wide.scale]
        self._credit = min(self._credit, 0) + CLOSE_UPS_AREA - sum(map(_cost, looks))
        for _ in turns:
            if self._credit < CLOSE_UPS_AREA / 3:
                break
            self._turn += 1
            looks.append(turns[self._turn % len(turns)])
            self._credit -= _cost(looks[-1])
        return looks

    def _matters(self, region: Box, size: Size) -> bool:
        """Someone who stands in a zone may reach out of it."""
        return self._zones.watches(grow(region, 0.1 * size[0]), size) and not self._zones.hides(region, size, 0.95)

    def _handguns(self, frame: Frame, size: Size, found: list[Sighting]) -> list[Detection]:
        guns: list[Detection] = []
        judged: list[Box] = []
        for seen in found:
            if seen.label != "handgun" or seen.score < MIN_FINDER_SCORE:
                continue
            if len(judged) == (PER_STILL if frame.still else PER_FRAME):
                break
            holder = holder_of(seen.box, found)
            twice = any(common(seen.box, box) > 0.7 * min(area(seen.box), area(box)) for box in judged)
            if twice or not any(self._zones.watches(box, size) for box in (seen.box, holder) if box):
                continue
            track = None if frame.still else self._tracks.claim(frame, seen.box, holder)
            if not (track or frame.still):
                continue
            judged.append(seen.box)
            score = self._judge.handgun(frame, seen, held=holder is not None)
            if not track or self._tracks.update(track, frame, seen.box, holder, score):
                number = track.number if track else None
                guns.append(
                    Detection(source=frame.source, t=frame.t, label="handgun", score=score, box=seen.box, track=number)
                )
        return guns


def _people(found: list[Sighting]) -> list[Box]:
    return [each.box for each in found if each.label == "person" and each.score >= AIM_SCORE]


def _weapons(found: list[Sighting]) -> list[Sighting]:
    """A close-up shows only parts of people, which would double those in the overview."""
    return [each for each in found if each.label != "person"]


def _cost(look: Look) -> int:
    return area((0, 0, *look.padded))
