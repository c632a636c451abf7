"""Draws detections on pictures and video."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, count
from pathlib import Path

import av
import cv2
import numpy as np

from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, Alarm, AudioChunk, Box, Detection, Event, Frame, Image, Media
from multisec.media.clip import add_sound

RED, ORANGE, GREEN, WHITE = (40, 40, 230), (0, 140, 255), (60, 160, 40), (255, 255, 255)
COLOURS = {"handgun": RED, "knife": ORANGE}
BOX_S, ALARM_S = 0.34, 3  # how long each stays on the picture
TICK = Fraction(1, 1000)


def mark(image: Image, box: Box, text: str, colour: tuple[int, int, int]) -> None:
    """The frame goes around the thing, not over it: a handgun may be 20 px long."""
    size = max(0.4, max(image.shape) / 2000)
    line = round(3 * size)
    left, top, right, bottom = box[0] - 2 * line, box[1] - 2 * line, box[2] + 2 * line, box[3] + 2 * line
    cv2.rectangle(image, (left, top), (right, bottom), colour, line)
    if text:
        (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        x, y = max(0, min(left, image.shape[1] - width - 4)), max(top, height + below + 2)
        cv2.rectangle(image, (x, y - height - below - 2), (x + width + 4, y), colour, cv2.FILLED)
        cv2.putText(image, text, (x + 2, y - below), cv2.FONT_HERSHEY_SIMPLEX, size, WHITE, 1, cv2.LINE_AA)


def annotated(image: Image, events: Iterable[Event]) -> Image:
    image, alarms = image.copy(), []
    for event in sorted(events, key=lambda each: each.label in COLOURS):
        if isinstance(event, Detection) and event.box:
            mark(image, event.box, f"{event.label} {event.score:.2f}", COLOURS.get(event.label, GREEN))
        elif isinstance(event, Alarm):
            alarms.append(event.label)
    if alarms:
        mark(image, (0, 0, image.shape[1], image.shape[0]), f"ALARM: {', '.join(alarms)}", RED)
    return image


def save_annotated(media: Iterable[Media], events: Sequence[Event], folder: Path, name: str) -> Path | None:
    """Write a JPEG of a still or an MP4 of a video, under a name that no file has. Sound alone gives None."""
    items = iter(media)
    early: list[Media] = []
    for first in items:
        if isinstance(first, Frame):
            break
        early = [*early[-50:], first]
    else:
        return None
    path = free_path(folder, name, "annotated", ".jpg" if first.still else ".mp4")
    if first.still:
        save_picture(annotated(first.image, events), path)
    else:
        with _writing(path):
            _write_video(path, first.image, chain(early, [first], items), events)
    return path


def free_path(folder: Path, name: str, kind: str, suffix: str) -> Path:
    paths = (folder / f"{name[:100]}.{kind}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(each for each in paths if not each.exists())


def save_picture(image: Image, path: Path) -> None:
    with _writing(path):
        path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        raise MultisecError(f"{path} cannot be written ({error.strerror})") from None


def _write_video(path: Path, first: Image, media: Iterable[Media], events: Sequence[Event]) -> None:
    boxes = sorted((each for each in events if isinstance(each, Detection) and each.box), key=lambda each: each.t)
    times, alarms = [each.t for each in boxes], [each for each in events if isinstance(each, Alarm)]
    with av.open(path, "w", options={"movflags": "faststart"}) as out:
        video = out.add_stream("libx264", 30, options={"preset": "veryfast", "crf": "23"}, time_base=TICK)
        video.cctx.height, video.cctx.width = (max(2, side - side % 2) for side in first.shape[:2])
        audio = add_sound(out)
        out.start_encoding()
        tick = -1
        for item in media:
            if isinstance(item, AudioChunk):
                sound = av.AudioFrame.from_ndarray(item.samples[None].astype(np.float32), "fltp", "mono")
                sound.sample_rate, sound.pts = SAMPLE_RATE, round(item.t * SAMPLE_RATE) - len(item.samples)
                out.mux(audio.encode(sound))
                continue
            recent = boxes[bisect_right(times, item.t - BOX_S) : bisect_right(times, item.t)]
            shown: list[Event] = [each for each in recent if each.t == recent[-1].t]
            shown += [each for each in alarms if 0 <= item.t - each.t < ALARM_S]
            picture = av.VideoFrame.from_ndarray(annotated(item.image, shown), "bgr24")
            picture.pts = tick = max(tick + 1, round(item.t / TICK))
            picture.time_base = TICK
            out.mux(video.encode(picture))
        out.mux(video.encode() + audio.encode())
