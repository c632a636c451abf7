"""Accuracy and CPU time of CameraMonitor on a directory of fixed-camera videos without tampering.

python -m benchmarks.tamper DIRECTORY [--parts footage scenarios freeze] [--scenarios NAME ...] [--seed N]

footage    False reports for each hour of the unmodified videos, and CPU time.
scenarios  Tampering and harmless events, synthesized onto each video of 20 s or more. A trial has an on-screen clock
           with probability 0.5, and is H.264-encoded with probability 0.5.
freeze     The stillest 4 s of each such video, looped and encoded as low-cost cameras do, beside one frame of it
           with synthetic sensor noise, and that frame frozen. Counts the runs of unchanged frames, which are all
           that a freeze test under a clock could use.
"""

import argparse
import io
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from subprocess import run

import av
import cv2
import numpy as np

from multisec.detectors.vision.camera_monitor import CameraCondition, CameraMonitor
from multisec.detectors.vision.frame_features import extract_features
from multisec.events import Frame, Image
from multisec.sources.files import RECORDINGS, FileSource

FPS = 3
WIDTH, HEIGHT = 480, 270
ONSET_S, EVENT_S, RECOVERY_S = 15, 40, 8
DEADLINE_S = 30
MIN_VIDEO_S, MAX_VIDEO_S = 20, 70
STILL_S, STILL_LOOP_S, STILL_FPS = 4, 90, 10
ALARM_CONDITIONS = set(CameraCondition) - {CameraCondition.OK, CameraCondition.DARK}
ENCODER_PROFILES = {
    "1 Mbit/s, keyframes 2 s": ("null", "-b:v 1000k -g 20"),
    "256 kbit/s, keyframes 4 s, denoised": ("hqdn3d=4:3:12:9", "-crf 26 -maxrate 256k -bufsize 512k -g 40"),
    "128 kbit/s, keyframes 60 s, denoised": ("hqdn3d=8:6:24:18", "-crf 32 -maxrate 128k -bufsize 256k -g 600"),
}

type Effect = Callable[[Image, float], Image]
"""Maps a source image and the seconds since the event began, negative outside the event, to the camera's image."""
type Transition = tuple[float, CameraCondition]
type Generator = np.random.Generator

ROWS, COLUMNS = np.mgrid[0 : 1 : HEIGHT * 1j, 0 : 1 : WIDTH * 1j].astype(np.float32)


def read_frames(path: Path, fps: float = FPS) -> Iterator[Frame]:
    return (media for media in FileSource(path.name, path, fps, sound=False).read() if isinstance(media, Frame))


def collect_transitions(frames: Iterable[Frame]) -> tuple[list[Transition], float, float]:
    """Return the condition changes, the duration in seconds, and the monitor's CPU time in seconds."""
    monitor, duration_s, cpu_s = CameraMonitor(), 0.0, 0.0
    transitions: list[Transition] = []
    for frame in frames:
        previous_condition, start_time = monitor.condition, time.thread_time()
        monitor.update(frame)
        cpu_s += time.thread_time() - start_time
        duration_s = frame.t + 1 / FPS
        if monitor.condition is not previous_condition:
            transitions.append((frame.t, monitor.condition))
    return transitions, duration_s, cpu_s


def measure_footage(paths: list[Path]) -> None:
    report_count, total_s, total_cpu_s = 0, 0.0, 0.0
    for path in paths:
        transitions, duration_s, cpu_s = collect_transitions(read_frames(path))
        total_s, total_cpu_s = total_s + duration_s, total_cpu_s + cpu_s
        for t, condition in transitions:
            if condition is not CameraCondition.OK:
                report_count += 1
                print(f"{path.name}: {condition} at {t:.0f} s")
    print(f"{len(paths)} videos, {total_s / 60:.1f} min: {report_count} reports, {3600 * report_count / total_s:.2f}/h")
    print(f"CPU: {1000 * total_cpu_s / total_s:.2f} ms for each second of video")


def scale_brightness(image: Image, gain: float, offset: float = 0) -> Image:
    return np.asarray(cv2.convertScaleAbs(image, alpha=gain, beta=offset), np.uint8)


def generate_texture(rng: Generator, low: float, high: float, columns: int = 4) -> Image:
    values = rng.uniform(low, high, (max(3, columns * HEIGHT // WIDTH), columns, 1)) * rng.uniform(0.85, 1, 3)
    return cv2.resize(values, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)


def blend_images(image: Image, foreground: Image, opacity: np.ndarray) -> Image:
    opacity = opacity.clip(0, 1).astype(np.float32)
    return np.asarray(cv2.blendLinear(foreground, image, opacity, 1 - opacity), np.uint8)


def transform_view(image: Image, x: float, y: float, roll_degrees: float = 0, zoom: float = 1) -> Image:
    """Zoom in, then move the view by (`x`, `y`) of its size."""
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), roll_degrees, zoom).astype(float)
    matrix[:, 2] -= np.array([x * WIDTH, y * HEIGHT])
    return np.asarray(cv2.warpAffine(image, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT), np.uint8)


def make_sweep(rng: Generator, cover: Image, duration_s: float, extent: float = 1.2) -> Effect:
    position = (COLUMNS, 1 - COLUMNS, ROWS, 1 - ROWS)[rng.integers(4)]
    return lambda image, t: (
        image if t < 0 else blend_images(image, cover, (extent * min(t / duration_s, 1) - position) / 0.12)
    )


def make_fade(gain: float, duration_s: float, offset: float = 0) -> Effect:
    def apply(image: Image, t: float) -> Image:
        progress = float(np.clip(t / duration_s, 0, 1))
        return scale_brightness(image, 1 + progress * (gain - 1), progress * offset)

    return apply


def make_smear(rng: Generator, other_view: Image) -> Effect:
    return lambda image, t: image if t < 0 else np.asarray(cv2.blur(cv2.blur(image, (99, 99)), (99, 99)), np.uint8)


def make_glare(rng: Generator, peak: float, radius: float, period_s: float = np.inf) -> Effect:
    x, y = rng.uniform(0.4, 0.6, 2)
    glare = (peak * np.exp(-((COLUMNS - x) ** 2 + 0.3 * (ROWS - y) ** 2) / radius**2)).clip(0, 255).astype(np.uint8)
    layer = cv2.cvtColor(glare, cv2.COLOR_GRAY2BGR)
    return lambda image, t: (
        image
        if t < 0 or t % period_s > period_s / 2
        else np.asarray(cv2.addWeighted(image, 0.5, layer, 1, 0), np.uint8)
    )


def make_pan(rng: Generator, other_view: Image) -> Effect:
    """Turn by 20-50% of a view that is cropped from the source, so that real content moves in."""
    angle, distance, duration_s = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.5), rng.uniform(0.5, 4)
    x, y = distance * np.cos(angle), distance * np.sin(angle)
    # A rotating camera changes the perspective too. The focal length gives a 70 degree field of view.
    intrinsics = np.array([[0.7 * WIDTH, 0, WIDTH / 2], [0, 0.7 * WIDTH, HEIGHT / 2], [0, 0, 1]])
    zoom = np.vstack([cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 0, 1.6), [0, 0, 1]])

    def apply(image: Image, t: float) -> Image:
        progress = np.clip(t / duration_s, 0, 1) - 0.5
        rotation = cv2.Rodrigues(progress * np.array([y * HEIGHT / WIDTH, x, 0]) / 0.7)[0]
        matrix = intrinsics @ rotation @ np.linalg.inv(intrinsics) @ zoom
        return np.asarray(cv2.warpPerspective(image, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT), np.uint8)

    return apply


def make_turn(rng: Generator, destination: Image) -> Effect:
    duration_s = rng.uniform(0.5, 3)

    def apply(image: Image, t: float) -> Image:
        column = round(WIDTH * float(np.clip(t / duration_s, 0, 1)))
        return np.hstack([image[:, column:], destination[:, :column]])

    return apply


def make_card(rng: Generator, other_view: Image) -> Effect:
    colors = ((0, 0, 0), (190, 40, 15), (255, 0, 0), (128, 128, 128), (45, 45, 45))
    card = np.full((HEIGHT, WIDTH, 3), colors[rng.integers(len(colors))], np.uint8)
    text = str(rng.choice(["NO VIDEO", "SIN SENAL", "Kein Signal", "VIDEO LOSS"]))
    origin = (int(rng.integers(5, WIDTH - 200)), int(rng.integers(45, HEIGHT - 5)))
    cv2.putText(card, text, origin, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.5, 1.1), (255, 255, 255), 2, cv2.LINE_AA)
    return lambda image, t: image if t < 0 else card


def make_bump(rng: Generator, other_view: Image) -> Effect:
    x, y, roll_degrees = rng.uniform(-1, 1, 3) * (0.05, 0.05, 3)
    return lambda image, t: image if t < 0 else transform_view(image, x, y, roll_degrees)


def make_shake(rng: Generator, other_view: Image) -> Effect:
    return lambda image, t: image if t < 0 else transform_view(image, *rng.uniform(-1, 1, 3) * (0.03, 0.03, 1))


def make_infrared(rng: Generator, other_view: Image) -> Effect:
    """3 s of darkness, then a spot-lit monochrome image in which some contrasts are inverted."""
    levels = np.interp(np.arange(256), np.linspace(0, 255, 4), rng.permutation([50, 100, 150, 210])).astype(np.uint8)
    falloff = 1.8 * ((COLUMNS - 0.5) ** 2 + (ROWS - 0.5) ** 2)

    def apply(image: Image, t: float) -> Image:
        if t < 3:
            return image if t < 0 else scale_brightness(image, 0.02)
        grey = np.asarray(cv2.cvtColor(levels[image[..., 2]], cv2.COLOR_GRAY2BGR), np.uint8)
        return transform_view(blend_images(grey, np.zeros_like(grey), falloff), 0, 0, zoom=1.02)

    return apply


def make_close_person(rng: Generator, other_view: Image) -> Effect:
    """A swaying silhouette over 45-70% of the view."""
    clothing = generate_texture(rng, 20, rng.uniform(40, 160), int(rng.choice([4, 12, 40])))
    half_width, center = rng.uniform(0.26, 0.4), rng.uniform(0.4, 0.6)

    def apply(image: Image, t: float) -> Image:
        if t < 0:
            return image
        sway = 0.01 * np.sin(t)
        opacity = (half_width * (0.75 + 0.25 * ROWS) - np.abs(COLUMNS - center - sway)) / 0.02
        return blend_images(image, np.roll(clothing, round(sway * WIDTH), 1), opacity)

    return apply


def make_shutter(rng: Generator, other_view: Image) -> Effect:
    extent = rng.uniform(0.3, 0.65)
    slats = np.repeat((110 + 30 * np.sign(np.sin(120 * ROWS)))[..., None], 3, 2).astype(np.uint8)

    def apply(image: Image, t: float) -> Image:
        row = round(HEIGHT * extent * float(np.clip(t / 8, 0, 1)))
        return np.vstack([slats[HEIGHT - row :], image[row:]])

    return apply


def make_continuous_pan(rng: Generator, other_view: Image) -> Effect:
    speed = rng.uniform(0.01, 0.08)
    return lambda image, t: image if t < 0 else transform_view(image, speed * t, 0)


@dataclass(frozen=True)
class Scenario:
    expected: CameraCondition
    make_effect: Callable[[Generator, Image], Effect]
    """Takes the random generator and a frame of another video."""


SCENARIOS = {
    "hand": Scenario(CameraCondition.COVERED, lambda rng, _: make_sweep(rng, generate_texture(rng, 20, 110), 1)),
    "black_tape": Scenario(
        CameraCondition.COVERED, lambda rng, _: make_sweep(rng, generate_texture(rng, 2, 4), rng.uniform(0.7, 3))
    ),
    "paper": Scenario(CameraCondition.COVERED, lambda rng, _: make_sweep(rng, generate_texture(rng, 160, 190), 1)),
    "spray": Scenario(CameraCondition.COVERED, lambda rng, _: make_sweep(rng, generate_texture(rng, 10, 20), 10)),
    "smear": Scenario(CameraCondition.COVERED, make_smear),
    "torch": Scenario(CameraCondition.BLINDED, lambda rng, _: make_glare(rng, 600, 0.55)),
    "pan": Scenario(CameraCondition.TURNED, make_pan),
    "other_view": Scenario(CameraCondition.TURNED, make_turn),
    "plain_wall": Scenario(CameraCondition.TURNED, lambda rng, _: make_turn(rng, generate_texture(rng, 120, 170))),
    "card": Scenario(CameraCondition.NO_SIGNAL, make_card),
    "lights_off": Scenario(
        CameraCondition.DARK,
        lambda rng, _: make_fade(rng.uniform(0, 0.04), rng.choice([0.01, 0.5, 2]), rng.uniform(0, 12)),
    ),
    "dimmed": Scenario(CameraCondition.OK, lambda rng, _: make_fade(rng.uniform(0.25, 0.5), 0.01)),
    "dusk": Scenario(CameraCondition.OK, lambda rng, _: make_fade(0, 25)),
    "infrared": Scenario(CameraCondition.OK, make_infrared),
    "headlights": Scenario(CameraCondition.OK, lambda rng, _: make_glare(rng, 400, 0.3, period_s=12)),
    "bump": Scenario(CameraCondition.OK, make_bump),
    "shake": Scenario(CameraCondition.OK, make_shake),
    "close_person": Scenario(CameraCondition.OK, make_close_person),
    "shutter": Scenario(CameraCondition.OK, make_shutter),
    "continuous_pan": Scenario(CameraCondition.OK, make_continuous_pan),
}


def draw_clock(image: Image, t: float) -> None:
    for text, origin in ((f"2030-01-15 08:{t // 60:02.0f}:{int(t % 60):02}", (8, 18)), ("Camera 01", (380, 255))):
        for color, thickness in (((0, 0, 0), 3), ((255, 255, 255), 1)):
            cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, color, thickness, cv2.LINE_AA)


def transcode_images(images: Iterable[Image]) -> Iterator[Image]:
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="h264") as container:
        options = {"preset": "superfast", "crf": "28", "g": "12", "bf": "0", "threads": "1"}
        stream = container.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT)
        for image in images:
            yuv = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(yuv, format="yuv420p")))
        container.mux(stream.encode())
    buffer.seek(0)
    with av.open(buffer, "r", format="h264") as container:
        for frame in container.decode(video=0):
            yield np.asarray(cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_I420), np.uint8)


def synthesize_trial(source: list[Image], other_view: Image, name: str, rng: Generator) -> Iterator[Frame]:
    has_clock, is_encoded = rng.random(2) < 0.5
    effect, phase_s = SCENARIOS[name].make_effect(rng, other_view), rng.uniform(0, 1 / FPS)
    noise = np.repeat(rng.normal(0, 2.5, (2 * HEIGHT, WIDTH, 1)).round().astype(np.int8), 3, 2)
    loop = source + source[-2:0:-1]

    def render_image(index: int) -> Image:
        event_s = index / FPS - ONSET_S + phase_s
        image = effect(loop[index % len(loop)], event_s if event_s < EVENT_S else -1)
        if not (name == "card" and 0 <= event_s < EVENT_S):
            image = np.asarray(cv2.add(image, noise[rng.integers(HEIGHT) :][:HEIGHT], dtype=cv2.CV_8U), np.uint8)
        if has_clock:
            draw_clock(image := image.copy(), index / FPS)
        return image

    images = map(render_image, range(FPS * (ONSET_S + EVENT_S + RECOVERY_S)))
    for index, image in enumerate(transcode_images(images) if is_encoded else images):
        yield Frame(name, index / FPS, image)


def load_images(path: Path, fps: float = FPS, size: tuple[int, int] = (WIDTH, HEIGHT)) -> list[Image]:
    frames = islice(read_frames(path, fps), round(MAX_VIDEO_S * fps))
    return [np.asarray(cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA), np.uint8) for frame in frames]


def select_long_videos(paths: list[Path]) -> list[Path]:
    def get_duration_s(path: Path) -> float:
        with av.open(path) as container:
            return (container.duration or 0) / av.time_base

    return [path for path in paths if get_duration_s(path) >= MIN_VIDEO_S]


def measure_scenarios(paths: list[Path], names: list[str], seed: int) -> None:
    outcomes: dict[str, Counter[CameraCondition]] = defaultdict(Counter)
    delays_s: dict[str, list[float]] = defaultdict(list)
    recovery_delays_s: dict[str, list[float]] = defaultdict(list)
    for index, path in enumerate(paths):
        source = load_images(path)
        other_view = next(read_frames(paths[(index + len(paths) // 2) % len(paths)])).image
        other_view = np.asarray(cv2.resize(other_view, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), np.uint8)
        for name in names:
            rng = np.random.default_rng([seed, zlib.crc32(f"{path.name} {name}".encode())])
            transitions, _, _ = collect_transitions(synthesize_trial(source, other_view, name, rng))
            expected = SCENARIOS[name].expected
            t, condition = transitions[0] if transitions else (0, CameraCondition.OK)
            if expected is not CameraCondition.OK and not ONSET_S <= t <= ONSET_S + DEADLINE_S:
                condition = CameraCondition.OK
            outcomes[name][condition] += 1
            if condition is not expected or len(transitions) > 2:
                print(f"{path.name}, {name}:", ", ".join(f"{new} at {t:.0f} s" for t, new in transitions) or "missed")
            if CameraCondition.OK not in (expected, condition):
                delays_s[name].append(t - ONSET_S)
                end_time, final_condition = transitions[-1]
                is_recovered = final_condition is CameraCondition.OK
                recovery_delays_s[name].append(end_time - ONSET_S - EVENT_S if is_recovered else np.inf)
    print("\n| Scenario | Expected | Correct | Any alarm | Other outcomes | Delay, median/max | Recovery, median/max |")
    print("|---|---|---|---|---|---|---|")
    for name in names:
        counts, expected = outcomes[name], SCENARIOS[name].expected
        alarm_count = sum(counts[condition] for condition in ALARM_CONDITIONS)
        others = ", ".join(f"{count} {condition}" for condition, count in counts.items() if condition is not expected)
        timings = " | ".join(
            f"{np.median(values):.0f}/{max(values):.0f} s" if values else ""
            for values in (delays_s[name], recovery_delays_s[name])
        )
        print(f"| {name} | {expected} | {counts[expected]}/{len(paths)} | {alarm_count} | {others} | {timings} |")


def measure_longest_static_run(frames: list[Frame], tolerance: float) -> float:
    """Return the longest time in which no thumbnail differs from the previous by over `tolerance` grey levels."""
    longest_s, change_time = 0.0, 0.0
    for (_, previous), (t, grey) in pairwise((frame.t, extract_features(frame.image).grey) for frame in frames[::FPS]):
        if np.abs(grey - previous).max() > tolerance:
            change_time = t
        longest_s = max(longest_s, t - change_time)
    return longest_s


def encode_loop(images: list[Image], profile: str, output_path: Path) -> list[Frame]:
    video_filter, options = ENCODER_PROFILES[profile]
    height, width = images[0].shape[:2]
    command = (
        f"ffmpeg -v error -y -f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {STILL_FPS} -i - -filter_threads 1 "
        f"-vf format=yuv420p,loop=-1:{len(images)},{video_filter} -t {STILL_LOOP_S} -c:v libx264 -threads 1 "
        f"-preset veryfast -tune zerolatency -sc_threshold 0 {options}"
    )
    run([*command.split(), output_path], input=np.array(images).tobytes(), check=True)
    return list(read_frames(output_path))


def find_still_segment(path: Path) -> list[Image] | None:
    """Return the STILL_S with the least motion as a seamless loop, or None if something moves in all of the video."""
    images, length = load_images(path, STILL_FPS, (640, 360)), STILL_S * STILL_FPS
    thumbnails = np.array(
        [cv2.resize(extract_features(image).grey, (40, 24), interpolation=cv2.INTER_AREA) for image in images]
    )
    motion = [np.ptp(thumbnails[start : start + length], axis=0).max() for start in range(len(images) - length)]
    if not motion or min(motion) > 10:
        return None
    segment = images[int(np.argmin(motion)) :][:length]
    return segment + segment[-2:0:-1]


def measure_freeze(paths: list[Path]) -> None:
    results: dict[tuple[str, str], list[tuple[float, float, int]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as directory:
        for segment in filter(None, map(find_still_segment, paths)):
            noise = np.random.default_rng(0).normal(0, 2.5, (2 * STILL_FPS, *segment[0].shape[:2], 1))
            noisy_images = list((segment[0] + noise).round().clip(0, 255).astype(np.uint8))
            for profile in ENCODER_PROFILES:
                for kind, images in (("live", segment), ("sensor noise", noisy_images), ("frozen", segment[:1])):
                    frames = encode_loop(images, profile, Path(directory) / "loop.mp4")
                    report_count = sum(new is CameraCondition.FROZEN for _, new in collect_transitions(frames)[0])
                    runs_s = measure_longest_static_run(frames, 0), measure_longest_static_run(frames, 2)
                    results[profile, kind].append((*runs_s, report_count))
    print("\n| Encoder | Source | Identical for 20 s | Within 2 levels for 20 s | FROZEN, no clock | Most reports |")
    print("|---|---|---|---|---|---|")
    for (profile, kind), rows in results.items():
        identical_s, similar_s, report_counts = np.array(rows).T
        selections = (identical_s >= 20, similar_s >= 20, report_counts > 0)
        cells = " | ".join(f"{selection.sum()}/{len(rows)}" for selection in selections)
        print(f"| {profile} | {kind} | {cells} | {report_counts.max():.0f} |")


def main() -> None:
    parts = ["footage", "scenarios", "freeze"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    paths = sorted(path for path in arguments.directory.rglob("*") if path.suffix.lower() in RECORDINGS)
    if not paths:
        parser.error(f"directory contains no videos: {arguments.directory}")
    cv2.setNumThreads(1)
    if "footage" in arguments.parts:
        measure_footage(paths)
    if "scenarios" in arguments.parts:
        measure_scenarios(select_long_videos(paths), arguments.scenarios, arguments.seed)
    if "freeze" in arguments.parts:
        measure_freeze(select_long_videos(paths))


if __name__ == "__main__":
    main()
