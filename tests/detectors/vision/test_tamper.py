"""Each camera condition, from a video file through `multisec scan` to the notice."""

import cv2
import numpy as np
import pytest
from helpers.system import parse_json_lines, run_ffmpeg, run_multisec
from helpers.video import empty, filmed

from multisec.detectors.vision.camera_monitor import CameraCondition
from multisec.i18n.faults import Fault, FaultCode

ONSET_S = 8


def load_shop():
    return cv2.resize(empty(), (480, 270), interpolation=cv2.INTER_AREA)


def write_video(path, render, duration_s):
    for index in range(3 * duration_s):
        cv2.imwrite(str(path.parent / f"{index:03}.bmp"), render(index / 3))
    run_ffmpeg("-r", 3, "-i", path.parent / "%03d.bmp", "-crf", 16, "-pix_fmt", "yuv420p", path)
    return path


def scan_notices(path, *flags):
    lines = parse_json_lines(run_multisec("scan", "--json", *flags, path))
    return [(line["label"], line["detail"]) for line in lines if line["kind"] == "notice"]


def test_every_condition_has_a_fault_code():
    assert {condition.name for condition in CameraCondition} - {code.name for code in FaultCode} == {"OK"}


@pytest.mark.parametrize(
    ("render", "label", "code"),
    [
        (lambda t: filmed(np.full_like(load_shop(), 170), t), "sabotage", FaultCode.COVERED),
        (lambda t: filmed(load_shop()[::-1, ::-1], t), "sabotage", FaultCode.TURNED),
        (lambda t: filmed(load_shop(), t, light=0.02), "trouble", FaultCode.DARK),
    ],
    ids=["covered", "turned", "lights off"],
)
def test_tampering_while_closed_is_sabotage_and_darkness_is_trouble(tmp_path, render, label, code):
    path = write_video(tmp_path / "a.mp4", lambda t: filmed(load_shop(), t) if t < ONSET_S else render(t), 50)
    assert scan_notices(path, "--armed") == [(label, str(Fault(code)))]


def test_frozen_image_that_a_recorder_reencodes_is_trouble(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), filmed(load_shop(), 0))
    run_ffmpeg("-loop", 1, "-r", 15, "-i", tmp_path / "a.png", "-t", 45, "-g", 30, "-b:v", "300k", tmp_path / "a.mp4")
    assert scan_notices(tmp_path / "a.mp4") == [("trouble", str(Fault(FaultCode.FROZEN)))]


def test_06_no_video_card_from_the_first_frame_is_trouble(shared_data):
    path = shared_data.parent / "faults/inputs/06_no_video_card.mp4"
    assert scan_notices(path) == [("trouble", str(Fault(FaultCode.NO_SIGNAL)))]
