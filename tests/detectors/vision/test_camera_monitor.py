from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import pytest

import multisec
from multisec.detectors.vision.camera_monitor import CameraCondition, CameraMonitor
from multisec.events import Frame, Image
from multisec.sources.files import FileSource

OK, COVERED, BLINDED, DARK, TURNED, FROZEN, NO_SIGNAL = CameraCondition
WIDTH, HEIGHT = 480, 270
COLUMNS = np.arange(WIDTH)[:, None]
ROWS = np.arange(HEIGHT)[:, None, None]
BLUE, BLACK, GREY = (190, 45, 15), (0, 0, 0), (128, 128, 128)

type Renderer = Callable[[float], Image]


class Transition(NamedTuple):
    condition: CameraCondition
    t: float
    onset_time: float


def read_frames(path: Path) -> Iterable[Frame]:
    return (media for media in FileSource("camera", path, 3, sound=False).read() if isinstance(media, Frame))


@cache
def load_demo_images() -> list[Image]:
    (path,) = (Path(multisec.__file__).parent / "demo").glob("*.mp4")
    return [resize_image(frame.image, WIDTH, HEIGHT) for frame in read_frames(path)]


def resize_image(image: np.ndarray, width: int, height: int) -> Image:
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def get_shop() -> Image:
    return load_demo_images()[0]


@cache
def make_other_view(seed: int = 0) -> Image:
    rng, image = np.random.default_rng(seed), np.full((HEIGHT, WIDTH, 3), 130, np.uint8)
    for x, y, width, height in rng.integers((0, 0, 15, 15), (WIDTH, HEIGHT, 90, 90), (90, 4)).tolist():
        image[y : y + height, x : x + width] = rng.integers(60, 190, 3)
    return image


@cache
def make_hand() -> Image:
    values = np.random.default_rng(0).uniform(20, 90, (3, 4, 3))
    return cv2.resize(values, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).astype(np.uint8)


@cache
def make_glare(peak: int = 480, radius_px: int = 260) -> Image:
    glare = peak * np.exp(-((COLUMNS - 240) ** 2 + (ROWS - 135) ** 2) / radius_px**2)
    return np.asarray((0.5 * get_shop() + glare).clip(0, 255), np.uint8)


@cache
def make_smear() -> Image:
    return np.asarray(cv2.blur(cv2.blur(get_shop(), (99, 99)), (99, 99)), np.uint8)


def make_uniform(color: int | tuple[int, int, int]) -> Image:
    return np.full((HEIGHT, WIDTH, 3), color, np.uint8)


@cache
def make_card(color: tuple[int, int, int], text: str = "NO VIDEO", origin: tuple[int, int] = (160, 140)) -> Image:
    card = make_uniform(color)
    cv2.putText(card, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2, cv2.LINE_AA)
    return card


def cover_columns(fraction: float, level: int) -> Image:
    image = get_shop().copy()
    image[:, : max(0, round(fraction * WIDTH))] = level
    return image


@lru_cache(maxsize=1)
def move_view(x: float, y: float = 0, roll_degrees: float = 0) -> Image:
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), roll_degrees, 1).astype(float)
    matrix[:, 2] += np.array([x * WIDTH, y * HEIGHT])
    return np.asarray(cv2.warpAffine(get_shop(), matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT), np.uint8)


@cache
def generate_noise() -> tuple[Image, Image]:
    """Return the positive and negative parts, for saturating 8-bit arithmetic."""
    noise = np.repeat(np.random.default_rng(0).normal(0, 2.5, (HEIGHT + 500, WIDTH, 1)).round(), 3, 2)
    return noise.clip(0).astype(np.uint8), (-noise).clip(0).astype(np.uint8)


def add_noise(image: Image, t: float, gain: float = 1) -> Image:
    positive, negative = (part[round(30 * t) % 499 :][:HEIGHT] for part in generate_noise())
    scaled = image if gain == 1 else cv2.convertScaleAbs(image, alpha=gain)
    return np.asarray(cv2.subtract(cv2.add(scaled, positive), negative), np.uint8)


def add_clock(image: Image, t: float, y_px: int = 20) -> Image:
    image = image.copy()
    for text, origin in ((f"2030-01-15 08:{t // 60:02.0f}:{int(t % 60):02}", (8, y_px)), ("Camera 01", (370, 255))):
        cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2, cv2.LINE_AA)
    return image


def insert_event(render_event: Renderer, start_s: float = 5, end_s: float = np.inf) -> Renderer:
    return lambda t: render_event(t) if start_s <= t < end_s else add_noise(get_shop(), t)


def collect_transitions(frames: Iterable[Frame]) -> list[Transition]:
    monitor, transitions = CameraMonitor(), []
    for frame in frames:
        previous_condition = monitor.condition
        monitor.update(frame)
        if monitor.condition is not previous_condition:
            transitions.append(Transition(monitor.condition, frame.t, monitor.onset_time))
    return transitions


def run_monitor(render: Renderer, duration_s: float, fps: float = 3, start_time: float = 0) -> list[Transition]:
    times = (index / fps for index in range(round(duration_s * fps)))
    return collect_transitions(Frame("camera", start_time + t, render(t)) for t in times)


def get_conditions(transitions: list[Transition]) -> list[CameraCondition]:
    return [transition.condition for transition in transitions]


def encode_video(render: Renderer, duration_s: int, path: Path) -> Path:
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast", "crf": "28", "g": "6", "threads": "1"}
        stream = container.add_stream("libx264", 3, options, width=WIDTH, height=HEIGHT)
        for index in range(3 * duration_s):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(render(index / 3), format="bgr24")))
        container.mux(stream.encode())
    return path


@pytest.fixture
def shared_directory() -> Path:
    directory = Path(__file__).parents[4] / "shared"
    if not directory.is_dir():
        pytest.skip("the data sets are not beside the checkout, in ../shared")
    return directory


EVENTS: dict[str, tuple[Renderer, CameraCondition]] = {
    "hand": (lambda t: add_noise(make_hand(), t), COVERED),
    "digital_black": (lambda t: make_uniform(0), COVERED),
    "paper": (lambda t: add_noise(make_uniform(170), t), COVERED),
    "smear": (lambda t: add_noise(make_smear(), t), COVERED),
    "spray": (lambda t: add_noise(cover_columns((t - 5) / 8, 35), t), COVERED),
    "black_tape": (lambda t: add_noise(cover_columns(t - 5, 2), t), COVERED),
    "partial_cover": (lambda t: add_noise(cover_columns(0.85, 100), t), COVERED),
    "torch": (lambda t: add_noise(make_glare(), t), BLINDED),
    "lights_off": (lambda t: add_noise(get_shop(), t, 0.02), DARK),
    "lights_off_without_residual": (lambda t: add_noise(make_uniform(8), t), DARK),
    "lights_fade_to_digital_black": (lambda t: (get_shop() * max(0, 1 - (t - 5) / 2)).astype(np.uint8), DARK),
    "pan": (lambda t: add_noise(move_view(0.25), t), TURNED),
    "tilt": (lambda t: add_noise(move_view(0, -0.3), t), TURNED),
    "other_view": (lambda t: add_noise(make_other_view(), t), TURNED),
    "card": (lambda t: make_card(BLACK), NO_SIGNAL),
    "frozen": (lambda t: add_noise(get_shop(), 5), FROZEN),
}


@pytest.mark.parametrize("name", EVENTS)
def test_condition_is_reported_within_30_s_and_clears_on_recovery(name: str) -> None:
    render, expected = EVENTS[name]
    # A cover must outlast the reference's adaptation time without being learned.
    end_s = 100 if name in ("hand", "digital_black", "paper", "smear", "spray", "torch", "frozen") else 35
    report, recovery = run_monitor(insert_event(render, end_s=end_s), end_s + 6)
    assert (report.condition, recovery.condition) == (expected, OK)
    assert 10 < report.t < 35
    assert 5 <= report.onset_time <= (13 if name == "spray" else 7)
    assert end_s <= recovery.onset_time <= recovery.t < end_s + (4 if expected is DARK else 2)


@pytest.mark.parametrize("clock_y_px", [20, 140])
@pytest.mark.parametrize("name", ["hand", "black_tape", "paper", "lights_off", "pan", "other_view"])
def test_clock_does_not_hide_condition(name: str, clock_y_px: int) -> None:
    render, expected = EVENTS[name]
    transitions = run_monitor(lambda t: add_clock(insert_event(render)(t), t, clock_y_px), 25)
    assert get_conditions(transitions) == [expected]


@pytest.mark.parametrize("name", ["black_tape", "lights_off", "lights_off_without_residual", "card"])
def test_dark_images_are_distinguished_after_compression(name: str, tmp_path: Path) -> None:
    render, expected = EVENTS[name]
    path = encode_video(lambda t: add_clock(insert_event(render)(t), t), 20, tmp_path / "camera.mp4")
    assert get_conditions(collect_transitions(read_frames(path))) == [expected]


@pytest.mark.parametrize(("fps", "start_time"), [(0.5, 0), (30, 1.8e9)])
@pytest.mark.parametrize("name", ["hand", "lights_off", "pan", "card", "frozen"])
def test_delay_is_independent_of_frame_rate_and_time_origin(name: str, fps: float, start_time: float) -> None:
    render, expected = EVENTS[name]
    (report,) = run_monitor(insert_event(render), 30, fps, start_time)
    assert report.condition is expected
    assert 5 <= report.onset_time - start_time <= 8


@pytest.mark.parametrize(
    ("render", "expected"),
    [
        pytest.param(lambda t: add_noise(make_hand(), t, 1 / 3), COVERED, id="hand"),
        pytest.param(lambda t: add_noise(get_shop(), t, 0.02), DARK, id="unlit_room"),
        pytest.param(lambda t: add_clock(make_uniform(6), t), DARK, id="denoised_unlit_room_with_clock"),
        pytest.param(lambda t: add_clock(make_card(BLUE), t), NO_SIGNAL, id="blue_card"),
        pytest.param(lambda t: make_uniform(BLUE), NO_SIGNAL, id="blue_card_without_text"),
        pytest.param(lambda t: add_clock(make_card(GREY, "SIN SENAL", (20, 200)), t), NO_SIGNAL, id="grey_card"),
        pytest.param(lambda t: make_card(BLACK, "Kein Signal", (10, 260)), NO_SIGNAL, id="text_in_corner"),
        pytest.param(lambda t: make_card(BLACK, "DVR", (20 + round(20 * t), 90)), NO_SIGNAL, id="moving_logo"),
    ],
)
def test_condition_present_from_first_frame(render: Renderer, expected: CameraCondition) -> None:
    (report,) = run_monitor(render, 15)
    assert (report.condition, report.onset_time) == (expected, 0)


def render_infrared(t: float) -> Image:
    grey = np.repeat(255 - get_shop()[..., 2:] // 2, 3, 2)
    return add_noise(get_shop(), t, 0.02) if t < 10 else add_noise(grey, t, 0.6)


def render_close_person(t: float) -> Image:
    image, left = get_shop().copy(), 90 + round(5 * np.sin(t))
    image[:, left : left + 310] = make_hand()[:, :310]
    return add_noise(image, t)


def render_shutter(t: float) -> Image:
    image, row_count = get_shop().copy(), min(170, round(20 * (t - 5)))
    image[:row_count] = 90 + 50 * (ROWS[:row_count] // 8 % 2)
    return add_noise(image, t)


def render_crowd(t: float) -> Image:
    image = get_shop().copy()
    for index in range(7):
        center = (round(240 + 230 * np.sin(t / (3 + index) + index)), 110 + 15 * index)
        cv2.ellipse(image, center, (45, 110), 0, 0, 360, (30 * index, 60, 200 - 25 * index), -1)
    return add_noise(image, t)


def render_cropped_stream(t: float) -> Image:
    return resize_image(add_noise(get_shop(), t)[:, 60:420], 320, 240)


HARMLESS_EVENTS: dict[str, Renderer] = {
    "dusk": lambda t: add_noise(get_shop(), t, max(0, 1 - (t - 5) / 60)),
    "quick_dusk": lambda t: add_noise(get_shop(), t, max(0.01, 1 - (t - 5) / 15)),
    "dusk_to_digital_black": lambda t: (get_shop() * max(0, 1 - (t - 5) / 30)).astype(np.uint8),
    "headlights_after_dusk": lambda t: add_noise(get_shop(), t, 0.6 if 50 < t < 55 else max(0.01, 1 - (t - 5) / 15)),
    "lights_dimmed": lambda t: add_noise(get_shop(), t, 0.12),
    "infrared": render_infrared,
    "passers_by": lambda t: add_noise(make_hand() if 5 < t % 20 < 11 else get_shop(), t),
    "looped_video": lambda t: add_noise(load_demo_images()[round(3 * t) % len(load_demo_images())], 0),
    "headlights": lambda t: add_noise(make_glare(400, 150) if t % 12 < 6 else get_shop(), t),
    "bump": lambda t: add_noise(move_view(0.04, -0.04, 3), t),
    "shake": lambda t: add_noise(move_view(0.03 * np.sin(7 * t), 0.03 * np.cos(11 * t)), t),
    "close_person": render_close_person,
    "shutter": render_shutter,
    "crowd": render_crowd,
    "lower_resolution": lambda t: resize_image(add_noise(get_shop(), t), 256, 144),
    "other_aspect_ratio": render_cropped_stream,
    "continuous_pan": lambda t: add_noise(move_view(0.03 * (t - 5)), t),
    "noise_free_room_with_clock": lambda t: add_clock(get_shop(), t),
}


@pytest.mark.parametrize("name", HARMLESS_EVENTS)
def test_harmless_event_is_not_reported(name: str) -> None:
    assert run_monitor(insert_event(HARMLESS_EVENTS[name]), 90, fps=1.5) == []


def test_lights_off_with_illuminated_display_is_not_sabotage() -> None:
    def render(t: float) -> Image:
        image = add_noise(get_shop(), t, 0.02)
        image[60:130, 230:330] = get_shop()[60:130, 230:330]
        return image

    assert set(get_conditions(run_monitor(insert_event(render), 40))) <= {DARK}


def test_dark_persists_through_gain_increase_and_headlights() -> None:
    def render(t: float) -> Image:
        return add_noise(get_shop(), t, 0.5) if 30 <= t < 32 else add_noise(make_uniform(min(60, round(3 * t - 12))), t)

    assert get_conditions(run_monitor(insert_event(render), 50)) == [DARK]


def test_smear_in_dim_room_is_not_dusk() -> None:
    transitions = run_monitor(lambda t: add_noise(get_shop() if t < 5 else make_smear(), t, 0.35), 20)
    assert get_conditions(transitions) == [COVERED]


def test_amplified_noise_is_dark() -> None:
    rng = np.random.default_rng(0)
    transitions = run_monitor(
        insert_event(lambda t: resize_image(rng.integers(15, 65, (90, 160, 3), np.uint8), 480, 270)), 20
    )
    assert get_conditions(transitions) == [DARK]


def test_turn_to_grey_view_is_not_an_infrared_switch() -> None:
    grey_view = np.repeat(make_other_view()[..., :1], 3, 2)
    assert get_conditions(run_monitor(insert_event(lambda t: add_noise(grey_view, t)), 25)) == [TURNED]


def test_motion_on_identical_background_suspends_freeze_reports() -> None:
    assert run_monitor(lambda t: cover_columns(0.1 if 15 <= t < 17 else 0, 20), 60, fps=1) == []


def test_turn_during_darkness_is_reported_when_lights_return() -> None:
    def render(t: float) -> Image:
        return add_noise(get_shop(), t, 0.02) if t < 30 else add_noise(make_other_view(), t)

    assert get_conditions(run_monitor(insert_event(render), 55)) == [DARK, TURNED]


def test_new_view_becomes_reference_after_5_minutes() -> None:
    def render(t: float) -> Image:
        return add_noise(make_other_view(0 if t < 330 else 1), t)

    transitions = run_monitor(insert_event(render), 355, fps=0.5)
    assert get_conditions(transitions) == [TURNED, OK, TURNED]
    assert 300 < transitions[1].t < 315


def test_cover_never_becomes_reference() -> None:
    assert get_conditions(run_monitor(insert_event(EVENTS["hand"][0]), 700, fps=0.5)) == [COVERED]


def test_patrolling_camera_is_reported_at_most_twice() -> None:
    transitions = run_monitor(lambda t: add_noise(make_other_view(int(t // 30) % 3), t), 600, fps=0.5)
    assert get_conditions(transitions).count(TURNED) <= 2
    assert transitions[-1].condition is OK


def test_noise_free_camera_is_reported_frozen_only_once() -> None:
    transitions = run_monitor(lambda t: add_noise(get_shop(), t // 40), 200, fps=1)
    assert get_conditions(transitions) == [FROZEN, OK]


def test_repeated_freeze_of_noisy_camera_is_reported_each_time() -> None:
    transitions = run_monitor(lambda t: add_noise(get_shop(), t if t % 40 < 10 else 0), 85, fps=1)
    assert get_conditions(transitions) == [FROZEN, OK, FROZEN, OK]


def test_reencoded_frozen_image_is_reported(tmp_path: Path) -> None:
    path = encode_video(lambda t: add_noise(get_shop(), 0), 30, tmp_path / "camera.mp4")
    assert get_conditions(collect_transitions(read_frames(path))) == [FROZEN]


@pytest.mark.parametrize("time_step_s", [3600, -3600])
def test_time_step_does_not_count_toward_confirmation(time_step_s: float) -> None:
    render = insert_event(EVENTS["hand"][0])
    frames = (Frame("camera", index / 3 + time_step_s * (index >= 21), render(index / 3)) for index in range(60))
    (report,) = collect_transitions(frames)
    assert report.condition is COVERED
    assert report.t - time_step_s >= 13


def test_stills_are_ignored() -> None:
    assert collect_transitions(Frame("camera", t, make_hand(), still=True) for t in range(30)) == []


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (640, 360, 3)])
def test_unusual_frame_shapes_are_accepted(shape: tuple[int, int, int]) -> None:
    assert get_conditions(run_monitor(lambda t: np.full(shape, 128, np.uint8), 12, fps=1)) == [COVERED]


def test_recorder_card_is_reported(shared_directory: Path) -> None:
    path = shared_directory / "faults/inputs/06_no_video_card.mp4"
    assert get_conditions(collect_transitions(read_frames(path))) == [NO_SIGNAL]


def test_real_cameras_are_not_reported(shared_directory: Path) -> None:
    paths = [*shared_directory.glob("data/videos/none_[ur]*.mp4"), *shared_directory.glob("faults/inputs/01*.mp4")]
    reports = {path.stem: set(get_conditions(collect_transitions(read_frames(path)))) - {OK} for path in paths}
    # This recording cuts between two cameras, which is equivalent to a turn.
    assert reports.pop("none_ucf_shoe_shop") <= {TURNED}
    assert reports == {name: set() for name in reports}
