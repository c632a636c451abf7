import cv2
import numpy as np
import pytest
from helpers.video import GUN, empty, filmed, robber, times, watch

from multisec.config import Config
from multisec.detectors.handgun import tracks
from multisec.detectors.handgun.finder import Sighting
from multisec.detectors.handgun.judge import Judge
from multisec.detectors.handgun.thrift import Thrift
from multisec.detectors.model import load_model, verifier_of
from multisec.detectors.motion import Motion
from multisec.events import Frame
from multisec.wiring import make_handgun_detector


def poster():
    """The robber, as a picture on the wall."""
    image = empty().copy()
    image[100:460, 560:1000] = robber()[140:500, 560:1000]
    return image


def test_motion_is_boxed_and_sensor_noise_is_not():
    motion, changed = Motion(), empty().copy()
    motion.regions(filmed(empty(), 0))
    assert motion.regions(filmed(empty(), 1)) == []
    changed[300:340, 800:830] = 0
    assert motion.regions(filmed(changed, 2)) == [pytest.approx((800, 300, 830, 340), abs=25)]


def test_a_robber_who_stands_still_stays_detected():
    events = watch(lambda t: filmed(robber() if t >= 1 else empty(), t), 50)
    assert set(times(events, "detection", "handgun")) == {number / 3 for number in range(3, 150)}
    assert times(events, "alarm", "handgun") == [5 / 3]


def test_a_robber_who_sways_keeps_one_track():
    events = watch(lambda t: filmed(robber(t), t), 8)
    assert len({event.track for event in events if (event.kind, event.label) == ("detection", "handgun")}) == 1


def test_a_poster_alerts_once_through_changes_of_light_and_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "HELD_FIXTURE_S", 10)
    grey = cv2.cvtColor(cv2.cvtColor(poster(), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)

    def day(t):
        return filmed(poster() if t < 52 else grey, t, light=0.6 if 45 < t < 48 else 1)

    events = watch(day, 58, data_dir=tmp_path)
    assert len(times(events, "alarm", "handgun")) == 1
    assert max(times(events, "detection", "handgun")) < 12
    assert times(watch(lambda t: filmed(grey, t, 0.7), 12, data_dir=tmp_path), "detection", "handgun") == []


def test_a_robber_in_front_of_a_known_poster_is_found(tmp_path):
    watch(lambda t: filmed(poster(), t), 7, data_dir=tmp_path)
    events = watch(lambda t: filmed(poster() if t < 3 else robber(t), t), 6, data_dir=tmp_path)
    assert times(events, "alarm", "handgun") == [pytest.approx(4, abs=1)]


def test_a_damaged_memory_of_posters_is_learned_again(tmp_path):
    watch(lambda t: filmed(poster(), t), 7, data_dir=tmp_path)
    (file,) = tmp_path.glob("scenery/*")
    file.write_text(file.read_text()[:99])
    assert [len(times(watch(lambda t: poster(), 7, data_dir=tmp_path), "alarm", "handgun")) for _ in "12"] == [1, 0]


@pytest.mark.parametrize(
    ("camera", "seen"),
    [
        ({"masks": [[0.4, 0.3, 0.6, 0.5]]}, {"person"}),
        ({"masks": [[0.4, 0, 1, 1]]}, set()),
        ({"masks": [[0, 0, 0.48, 1]]}, {"handgun", "person"}),
        ({"zones": [[[0, 0], [0.3, 0], [0, 1]]]}, set()),
        ({"zones": [[0.5, 0.8, 1, 1]]}, {"handgun", "person"}),  # he stands in it, and the gun is above it
    ],
)
def test_zones_and_masks(camera, seen):
    assert {event.label for event in watch(robber, 2, **camera) if event.kind == "detection"} == seen


def test_sensitivity_and_a_holder_move_the_score():
    model = load_model("handgun")

    def score(sensitivity, held=True, still=False):
        judge = Judge(model, verifier_of(model), sensitivity)
        return judge.handgun(Frame("a", 0, robber(), still), Sighting("handgun", 0.3, GUN), held)

    assert score("low") < score("normal") < score("high")
    assert score("normal", held=False) < score("normal") < score("normal", still=True)


@pytest.mark.parametrize("still", [False, True])
def test_any_picture_size_even_when_it_changes(still):
    detector, boxes = make_handgun_detector(Config()), 0
    sizes = [(1280, 720), (1, 1), (4000, 3), (3, 4000), (321, 241), (1080, 1920), (40, 30), (3840, 2160)]
    for number, (width, height) in enumerate(sizes * 2):
        image = cv2.resize(np.ascontiguousarray(robber()[:, 590 * (number > 7) :]), (width, height))
        for found in detector.feed(Frame("a", number / 3, image, still)):
            assert 0 <= found.box[0] <= found.box[2] <= width
            assert 0 <= found.box[1] <= found.box[3] <= height
            boxes += 1
    assert boxes


def test_only_people_who_stay_in_view_stand_in_for_an_overview_and_only_once():
    thrift, person, carried = Thrift(), Sighting("person", 0.9, (0, 0, 50, 100)), []
    for count in (1, 1, 1, 2, 1, 0, 1):
        thrift.note([person] * count + [Sighting("handgun", 0.9, (0, 0, 9, 9))])
        carried.append(thrift.take_people())
        assert thrift.take_people() == []
    assert carried == [[], [], [person], [], [person], [], []]


def test_faint_suspects_wait_their_turn_and_clear_ones_never_do():
    thrift, (faint, clear) = Thrift(), (Sighting("handgun", score, (0, 0, 9, 9)) for score in (0.15, 0.3))
    judged = [thrift.worth_judging([clear, faint], t) for t in (0, 1, 2)]
    assert judged == [[clear, faint], [clear], [clear, faint]]
