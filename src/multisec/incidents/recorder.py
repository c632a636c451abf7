"""Takes each incident's images and clips from the sources' ring buffers."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from multisec.config import Config, Input
from multisec.events import Alarm, Detection, Event, Frame, Health, Image
from multisec.incidents.models import EvidenceItem
from multisec.incidents.repository import IncidentRepository
from multisec.incidents.service import get_evidence_label
from multisec.media.clip import joined, make_clip
from multisec.media.ring_buffer import POST_ROLL_S, PRE_ROLL_S, MediaRingBuffer
from multisec.media.transcoding import decode_image, encode_jpeg
from multisec.outputs.annotate import annotated
from multisec.plugins import HealthReporter, Report
from multisec.runtime.scheduler import Scheduler, TaskQueue

FIRST_IMAGE_COUNT = 2  # the images that an alarm's first message waits for
MAX_IMAGE_WAIT_S = 1.5
MAX_FRAME_AGE_S = 10  # an older frame is from a camera that has since failed
CLIP_SHARING_S = 5  # a source's clip also serves the events that follow its own within this time
MIN_BOX_SCORE = 0.4
CLIP_NOTICE_LABELS = frozenset({"intrusion", "sabotage", "voice_lockout"})  # other notices have only an image


@dataclass
class _ClipRequest:
    event: Event
    item: EvidenceItem
    buffer: MediaRingBuffer
    audio_buffers: list[MediaRingBuffer]
    """Where its audio may come from, the best first."""
    event_time: float
    subscribers: list[Event] = field(default_factory=list)
    """The alarms whose recipients are sent it."""


class EvidenceRecorder:
    """`record_event` only schedules work, so the controller may call it.

    `on_images` is called when an alarm's first images are stored, and `on_clip` with an alarm and its clip's file name.
    """

    def __init__(
        self,
        repository: IncidentRepository,
        scheduler: Scheduler,
        report: Report,
        on_images: Callable[[], object],
        on_clip: Callable[[Event, str], object],
    ) -> None:
        self._repository, self._clock, self._on_images, self._on_clip = repository, scheduler.clock, on_images, on_clip
        self._config = Config()
        self._buffers: Mapping[str, MediaRingBuffer] = {}
        self._buffers_at_fault: dict[str, MediaRingBuffer] = {}  # by source id
        self._clip_requests: dict[tuple[str, str], _ClipRequest] = {}  # the latest, by incident and source
        self._image_deadlines: dict[str, float] = {}  # by alarm id
        self._image_tasks = TaskQueue("images", scheduler, HealthReporter("pictures", report), niceness=5)
        self._clip_tasks = TaskQueue("clips", scheduler, HealthReporter("clips", report), niceness=15)

    def configure(self, config: Config, buffers_by_name: Mapping[str, MediaRingBuffer]) -> None:
        self._config, self._buffers = config, buffers_by_name

    def record_event(self, event: Event, delay_s: float = 0) -> None:
        if isinstance(event, Health) and (buffer := self._buffers.get(event.source)):
            # Sabotage may be declared much later, when a covered camera has overwritten the seconds before it.
            if event.fault:
                self._buffers_at_fault[event.source_id] = buffer.copy()
            else:
                self._buffers_at_fault.pop(event.source_id, None)
        elif event.label == "sabotage" and event.incident and event.source_id in self._buffers_at_fault:
            self._record_sabotage(event, self._buffers_at_fault[event.source_id])
        elif label := get_evidence_label(event):
            self._record_evidence(event, label, delay_s)

    def is_waiting_for_images(self, alarm_id: str) -> bool:
        return self._clock.now() < self._image_deadlines.get(alarm_id, 0)

    def schedule_flush(self, delay_s: float = 0) -> None:
        self._image_tasks.add(self._repository.flush, delay_s, hidden=True)

    def schedule_prune(self) -> None:
        self._clip_tasks.add(lambda: self._repository.prune(self._config.evidence), hidden=True)

    def close(self, timeout_s: float) -> None:
        self._image_tasks.close(timeout_s)
        self._clip_tasks.close(timeout_s)
        self._repository.flush()

    def _record_sabotage(self, event: Event, buffer: MediaRingBuffer) -> None:
        item = EvidenceItem(file="", kind="clip", source=event.source, label=event.label, found=True)

        def save_last_image() -> None:
            if (image := decode_image(buffer.get_packets(event.t - 1, event.t), event.t - 1)) is not None:
                self._save_image(event, item, image, [])

        self._schedule_images(event, [save_last_image], 0)
        request = _ClipRequest(event, item, buffer, [buffer], event.t, [event])
        self._image_tasks.add(partial(self._cut_clip, request))

    def _record_evidence(self, event: Event, label: str, delay_s: float) -> None:
        now = self._clock.now()
        event_time = now if event.label == "sabotage" else event.t  # a contact's outage is older than the buffers
        self._clip_requests = {
            key: request for key, request in self._clip_requests.items() if now - request.event_time <= CLIP_SHARING_S
        }
        image_tasks: list[Callable[[], None]] = []
        plain_tasks: list[Callable[[], None]] = []
        needs_clip = event.news and (isinstance(event, Alarm) or event.label in CLIP_NOTICE_LABELS)
        for source in self._select_sources(event, label):
            buffer, request = self._buffers[source], self._clip_requests.get((event.incident, source))
            item = EvidenceItem(file="", kind="clip", source=source, label=label, found=source == event.source)
            frame = buffer.last_frame
            if frame and now - frame.t < MAX_FRAME_AGE_S and (event.news or not request):
                boxes = self._get_boxes(event, buffer, frame)
                image_tasks.append(partial(self._save_image, event, item, frame.image, boxes))
                if item.found and boxes:
                    plain_tasks.append(partial(self._save_plain_image, event, item, frame.image, boxes))
            if not request:
                request = _ClipRequest(event, item, buffer, self._select_audio(source, event.source), event_time)
                self._clip_requests[event.incident, source] = request
                self._image_tasks.add(
                    partial(self._cut_clip, request), event_time + POST_ROLL_S + 0.5 - now, event.hidden
                )
            if needs_clip and buffer.has_media_since(event_time - PRE_ROLL_S):
                request.subscribers.append(event)
                needs_clip = False
        self._schedule_images(event, image_tasks[:FIRST_IMAGE_COUNT], delay_s)
        for task in (*image_tasks[FIRST_IMAGE_COUNT:], *plain_tasks):
            self._image_tasks.add(task, delay_s, event.hidden)

    def _schedule_images(self, event: Event, tasks: Sequence[Callable[[], None]], delay_s: float) -> None:
        def save_images() -> None:
            try:
                for task in tasks:
                    task()
            finally:
                self._image_deadlines.pop(event.alarm_id, None)
                self._on_images()

        if tasks and event.alarm_id:
            self._image_deadlines[event.alarm_id] = self._clock.now() + delay_s + MAX_IMAGE_WAIT_S
        if tasks and not self._image_tasks.add(save_images, delay_s, event.hidden):
            self._image_deadlines.pop(event.alarm_id, None)

    def _get_boxes(self, event: Event, buffer: MediaRingBuffer, frame: Frame) -> list[Detection]:
        """A visible incident's image must not mark what raised a covert alarm."""
        covert_labels = {label for rule in self._config.rules.values() if rule.is_covert for label in rule.labels}
        boxes = (found for found in buffer.get_detections(frame.t) if found.box and found.score >= MIN_BOX_SCORE)
        return [detection for detection in boxes if event.hidden or detection.label not in covert_labels]

    def _select_sources(self, event: Event, label: str) -> list[str]:
        """The source alone if it saw the object. Otherwise the cameras of its area, itself first, and then itself."""
        own_buffer = self._buffers.get(event.source) if event.source_id else None
        if own_buffer and any(found.box and found.label == label for found in own_buffer.get_detections(event.t)):
            return [event.source]
        cameras = sorted(
            self._filter_by_area(event.source, self._config.cameras), key=lambda name: name != event.source
        )
        return [*dict.fromkeys([*cameras, event.source] if own_buffer else cameras)]

    def _select_audio(self, source: str, cause: str) -> list[MediaRingBuffer]:
        names = cause, source, *self._filter_by_area(source, self._config.inputs)
        return [self._buffers[name] for name in names if name in self._buffers]

    def _filter_by_area(self, source: str, entries: Sequence[Input]) -> list[str]:
        area = next((zone.area.casefold() for zone in self._config.zones if zone.name == source), "")
        names = (entry.name for entry in entries if not area or entry.area.casefold() in (area, ""))
        return [name for name in names if name in self._buffers]

    def _save_image(self, event: Event, item: EvidenceItem, image: Image, boxes: list[Detection]) -> None:
        self._save_file(event, item, ".jpg", encode_jpeg(annotated(image, boxes), 80), kind="picture")

    def _save_plain_image(self, event: Event, item: EvidenceItem, image: Image, boxes: list[Detection]) -> None:
        labelled_boxes = [(detection.label, detection.box) for detection in boxes]
        self._save_file(event, item, ".jpg", encode_jpeg(image, 92), kind="plain", boxes=labelled_boxes)

    def _cut_clip(self, request: _ClipRequest) -> None:
        """Copy the media on time, as the buffer moves on. Encoding it may wait."""
        start, end = request.event_time - PRE_ROLL_S, min(request.event_time + POST_ROLL_S, self._clock.now())
        packets = request.buffer.get_packets(start, end)
        chunks = next(filter(None, (buffer.get_audio(start) for buffer in request.audio_buffers)), [])
        start = packets[0].decoded_s if packets else start
        samples = joined(chunks, start, end) if chunks else None

        def encode_clip() -> None:
            suffix, kind = (".mp4", "clip") if packets else (".m4a", "sound")
            at_s = round(request.event_time - start, 2)
            file = self._save_file(
                request.event, request.item, suffix, make_clip(packets, samples), kind=kind, at_s=at_s
            )
            for subscriber in request.subscribers:
                self._on_clip(subscriber, file)
            self._repository.prune(self._config.evidence)

        if packets or chunks:
            self._clip_tasks.add(encode_clip, hidden=request.event.hidden)

    def _save_file(self, event: Event, item: EvidenceItem, suffix: str, content: bytes, **fields: object) -> str:
        file = f"{time.strftime('%H%M%S', time.localtime(self._clock.get_wall_time()))}-{secrets.token_hex(3)}{suffix}"
        self._repository.add_item(event.incident, item.model_copy(update={"file": file, **fields}), content)
        self.schedule_flush()
        return file
