"""A USB or built-in camera."""

import time
from collections.abc import Iterator

import cv2
import numpy as np

from multisec.errors import MultisecError
from multisec.events import Frame, Media
from multisec.i18n.faults import Fault, FaultCode
from multisec.sources.decode import Sampler


class WebcamSource:
    """`device` is "default", a number from 0, or a path such as /dev/video2."""

    endless = True

    def __init__(self, name: str, device: int | str, fps: float) -> None:
        self.name, self._fps = name, fps
        self._device = 0 if device == "default" else int(device) if str(device).isdecimal() else device

    def read(self) -> Iterator[Media]:
        camera = cv2.VideoCapture(self._device)
        try:
            if not camera.isOpened():
                raise MultisecError(Fault(FaultCode.WEBCAM_NOT_FOUND, {"device": self._device}))
            # Most webcams give 720p at a useful rate only as MJPEG. One that cannot keeps its nearest mode.
            camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            camera.set(cv2.CAP_PROP_FRAME_WIDTH, 1280)
            camera.set(cv2.CAP_PROP_FRAME_HEIGHT, 720)
            sampler, began = Sampler(self._fps), time.monotonic()
            while camera.grab():
                t = time.monotonic() - began
                if sampler.takes(t) and (image := camera.retrieve()[1]) is not None:
                    yield Frame(self.name, t, np.asarray(image, np.uint8))
            raise MultisecError(Fault(FaultCode.WEBCAM_STOPPED))
        finally:
            camera.release()
