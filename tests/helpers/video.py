"""A camera on a fake clock, showing the demo's shop."""

from functools import cache

import cv2
import numpy as np
from helpers.system import SCENE

from multisec.config import Camera, Config
from multisec.embed import Pipeline
from multisec.events import Frame
from multisec.sources.files import FileSource
from multisec.wiring import make_handgun_detector

GUN = (595, 252, 680, 318)


@cache
def scene():
    return [frame.image for frame in FileSource("scene", SCENE, 3, sound=False).read()]


def empty():
    return scene()[0]


def robber(t=0):
    """With his gun out. He sways as `t` goes on."""
    return scene()[-1 - round(3 * t) % 20]


@cache
def _grain(shape):
    return np.random.default_rng(0).normal(0, 2.5, (shape[0] + 500, shape[1], 1)).astype(np.float32)


def filmed(image, t, light=1.0):
    """With a sensor's noise, which is new in each frame."""
    grain = _grain(image.shape)[round(3 * t) % 500 :][: len(image)]
    return (image * np.float32(light) + grain).clip(0, 255).astype(np.uint8)


def yolo_data(folder, names="[phone, Pistol]", splits=("train", "valid")):
    """A data set as Roboflow exports one. `gun` shows a handgun, of class 1; `none` has no label file."""
    (left, top, right, bottom), (height, width) = GUN, robber().shape[:2]
    box = (left + right) / 2 / width, (top + bottom) / 2 / height, (right - left) / width, (bottom - top) / height
    for split in splits:
        for kind in ("images", "labels"):
            (folder / split / kind).mkdir(parents=True)
        cv2.imwrite(folder / split / "images/gun.jpg", robber())
        cv2.imwrite(folder / split / "images/none.jpg", empty())
        (folder / split / "labels/gun.txt").write_text("0 0.1 0.1 0.05 0.05\n1 {} {} {} {}\n".format(*box))
    (folder / "data.yaml").write_text(f"train: ../train/images\nnames: {names}\n")
    return folder


def watch(picture_at, seconds, detector=None, data_dir=None, **camera):
    """The events of a shop whose camera shows `picture_at(t)`."""
    detector = detector or make_handgun_detector(Config(), Camera(name="till", device=0, **camera), data_dir)
    pipeline = Pipeline(detectors_for=lambda source: [detector])
    frames = (Frame("till", number / 3, picture_at(number / 3)) for number in range(3 * seconds))
    return [event for frame in frames for event in pipeline.feed(frame)] + pipeline.flush()


def times(events, kind, label):
    return [event.t for event in events if (event.kind, event.label) == (kind, label)]
