"""A stranger's source, detector and output, through the public protocols alone."""

import os
import time

import numpy as np
from helpers.live_site import get_fault_text
from helpers.system import wait_until

from multisec.config import Config
from multisec.embed import Pipeline
from multisec.events import AudioChunk, Authority, Command, Detection, Frame
from multisec.i18n.faults import FaultCode
from multisec.runtime import source_worker
from multisec.runtime.monitors import LoadMonitor
from multisec.runtime.scheduler import Scheduler
from multisec.runtime.site import SiteRuntime


class Hum:
    def __init__(self, name, level=0.5, chunks=5, endless=False, failures=0):
        self.name, self.endless, self.level, self.chunks, self.failures = name, endless, level, chunks, failures

    def read(self):
        if self.failures:
            self.failures -= 1
            raise RuntimeError("rtsp://admin:canary@camera")
        for number in range(self.chunks):
            time.sleep(0.01)
            yield AudioChunk(self.name, number / 10, np.full(1600, self.level, np.float32))
            if self.name == "camera":
                yield Frame(self.name, number / 10, np.zeros((8, 8, 3), np.uint8))


class Calls:
    def __init__(self, label, takes=AudioChunk, delay_s=0):
        self.label, self.takes, self.delay_s, self.fed = label, takes, delay_s, 0

    def feed(self, media):
        self.fed += 1
        time.sleep(self.delay_s)
        return [Detection(source=media.source, t=media.t, label=self.label, score=1)]

    def flush(self):
        return []


class Screen:
    def __init__(self, sees_covert=False, name="screen"):
        self.name, self.sees_covert, self.events = name, sees_covert, []

    def handle(self, event):
        self.events.append(event)

    def close(self):
        pass

    def health(self, source):
        return [
            (event.label, event.detail) for event in self.events if (event.kind, event.source) == ("health", source)
        ]


def guard(sources, outputs, until, required_types=(AudioChunk,)):
    """`sources` pairs each source with a function that creates its detectors. `until` takes their workers."""
    site = SiteRuntime(Scheduler(), outputs)
    site.apply_config(Config(speaker={"enabled": False}))
    workers = [
        source_worker.SourceWorker(
            f"sensor:{source.name}", source, create_detectors, required_types, site.scheduler, site.submit
        )
        for source, create_detectors in sources
    ]

    def run_step():
        site.step()
        for worker in workers:
            worker.check_health()
        return until(workers)

    with site.run():
        for worker in workers:
            worker.start()
        try:
            wait_until(run_step, 20)
        finally:
            for worker in workers:
                worker.close(0)
    return workers


def have_finished(workers):
    return all(worker.is_finished for worker in workers)


def fail(_):
    raise OSError


def test_only_an_output_that_sees_covert_events_gets_them():
    staff, owner = Screen(), Screen(sees_covert=True, name="owner")
    guard([(Hum("a"), lambda: [Calls("handgun"), Calls("person", Frame)])], [staff, owner], have_finished)
    assert {event.kind for event in staff.events} <= {"state", "health", "notice"}
    assert "handgun" not in repr(staff.events)
    assert [event.label for event in owner.events if event.kind == "alarm"] == ["handgun"]


def test_plugin_output_gets_no_notice_during_a_hold_and_all_of_them_after_it(start_site, monkeypatch):
    bell = Screen()
    monkeypatch.setattr(
        "multisec.extensions.chosen", lambda kind, config: {"bell": lambda: bell} if kind == "outputs" else {}
    )
    site = start_site(plugins={"bell": {}})
    site.press_panic()
    site.detect("smoke_alarm")
    assert "smoke_alarm" not in repr(bell.events)
    site.advance(601, step_s=5)
    assert [event.label for event in bell.events if event.kind == "notice"] == ["smoke_alarm"]


def test_pipeline_hides_a_notice_during_a_hold_and_returns_it_again_after_it():
    pipeline = Pipeline(Config(recipients=[{"name": "a", "url": "json://127.0.0.1", "covert": True}]))
    pipeline.handle(Command(source="button", t=0, label="duress", authority=Authority.KEY))
    during, after = (
        pipeline.handle(Detection(source="a", t=t, label=label, score=1))
        for t, label in ((5, "smoke_alarm"), (601, "music"))
    )
    assert [(event.kind, event.hidden) for event in during] == [("detection", True), ("notice", True)]
    assert [(event.label, event.hidden) for event in after if event.kind == "notice"] == [("smoke_alarm", False)]


def test_a_failing_source_is_tried_again_and_stops_no_other():
    screen = Screen()
    sources = [
        (Hum(name, endless=True, failures=count), lambda: [Calls("dog_bark")])
        for name, count in (("bad", 2), ("good", 0))
    ]
    guard(sources, [screen], lambda workers: len(screen.health("bad")) == 2)
    assert screen.health("bad") == [("trouble", "unexpected RuntimeError"), ("ok", "")]
    assert screen.health("good") == [("ok", "")]


def test_a_failing_detector_or_output_is_reported_and_stops_nothing():
    screen, broken, crashing = Screen(), Screen(name="broken"), Calls("")
    broken.handle = crashing.feed = fail
    source = Hum("a", chunks=1000), lambda: [crashing, Calls("glass_break")]
    guard([source], [broken, screen], lambda workers: "trouble" in dict(screen.health("a")))
    assert "glass_break" in [event.label for event in screen.events if event.kind == "notice"]
    assert screen.health("broken") == [("trouble", "unexpected OSError")]


def test_overload_drops_frames_and_never_sound():
    video, audio = Calls("person", Frame, delay_s=0.3), Calls("dog_bark", delay_s=0.03)
    guard([(Hum("camera", chunks=40), lambda: [video, audio])], [], have_finished)
    assert audio.fed == 40
    assert 0 < video.fed < 40


def test_a_detector_that_crashes_is_replaced_and_reported():
    screen, crashing = Screen(), Calls("")
    crashing.feed = fail
    detectors = iter([[crashing], [Calls("glass_break")]])
    guard(
        [(Hum("a", chunks=1000), detectors.__next__)],
        [screen],
        lambda workers: "trouble" in dict(screen.health("a")) and "glass_break" in repr(screen.events),
    )
    assert "restarted" in screen.health("a")[-1][1]


def test_a_camera_that_sends_only_its_sound_is_trouble(monkeypatch):
    monkeypatch.setattr(source_worker, "STARTUP_TIMEOUT_S", 0.3)
    screen = Screen()
    guard([(Hum("a", chunks=1000), list)], [screen], lambda workers: screen.health("a"), required_types=[Frame])
    assert screen.health("a") == [("trouble", get_fault_text(FaultCode.NO_VIDEO))]


def test_overload_is_shared_fairly_and_is_said():
    detectors, reports = [Calls("person", Frame, delay_s=0.05) for _ in range(2 * os.cpu_count() + 4)], []
    workers = guard([(Hum("camera", chunks=150), [detector].copy) for detector in detectors], [], have_finished)
    assert max(detector.fed for detector in detectors) <= 1.5 * min(detector.fed for detector in detectors) + 2
    load = LoadMonitor(reports.append)
    load.check(workers)
    load.check(workers)
    assert [health.detail for health in reports] == [get_fault_text(FaultCode.OVERLOADED), ""]
