"""Reports a `CameraMonitor`'s condition as the fault of its source."""

from multisec.detectors.vision.camera_monitor import CameraCondition, CameraMonitor
from multisec.events import AudioChunk, Detection, Frame, Media
from multisec.i18n.faults import Fault, FaultCode


class TamperDetector:
    takes: type[Frame] | type[AudioChunk] = Frame

    def __init__(self) -> None:
        self._monitor = CameraMonitor()
        self.trouble: Fault | str = ""
        self.onset_time = 0.0

    def feed(self, media: Media) -> list[Detection]:
        assert isinstance(media, Frame)
        self._monitor.update(media)
        condition, self.onset_time = self._monitor.condition, self._monitor.onset_time
        self.trouble = "" if condition is CameraCondition.OK else Fault(FaultCode[condition.name])
        return []

    def flush(self) -> list[Detection]:
        return []
