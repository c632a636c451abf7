import io
import shutil
import subprocess
import sys
import time
import zipfile
from types import SimpleNamespace

import av
import cv2
import pytest
from helpers.browser import chromium
from helpers.fake_time import FakeClock
from helpers.live_site import get_fault_text
from helpers.system import GLASS, HANDGUN, cut_scene, wait_until

from multisec.config import Evidence
from multisec.i18n.faults import FaultCode
from multisec.incidents import recorder
from multisec.incidents.models import EvidenceItem
from multisec.incidents.repository import IncidentRepository
from multisec.sources.files import read_sound


def files(live, kind):
    return [
        (item, live.site.incidents.repository.get_path(each.id, item.file))
        for each in live.incidents
        for item in each.items
        if item.kind == kind
    ]


def test_clips_have_ten_seconds_each_side_with_sound_and_play_in_a_browser(shop, rtsp, tmp_path):
    small = "-s", "640x360", "-g", 12
    h264 = cut_scene((0, 4), tmp_path / "h264.mov", *small, "-c:a", "pcm_alaw", "-ar", 8000)
    h265 = cut_scene((0, 4), tmp_path / "h265.mov", *small, "-c:v", "libx265", "-x265-params", "log-level=none", "-an")
    with rtsp.publishing(h264, "shop", (h265, "shop2")):
        live = shop(f"""
            contacts = [{{name = "button", area = "front"}}]
            cameras = [
                {{name = "h264", url = "{rtsp.url}", area = "Front"}}, {{name = "h265", url = "{rtsp.url}2"}},
                {{name = "yard", url = "{rtsp.url}2", area = "back"}},
            ]""")
        wait_until(lambda: all(each.frame_size for each in live.runtime.sources.values()))
        time.sleep(11)
        assert not (live.data_directory / "incidents").exists()
        live.runtime.submit_command("duress", "button")
        wait_until(lambda: [item.source for item, _ in files(live, "picture")] == ["h264", "h265"])
        clips = wait_until(lambda: len(files(live, "clip")) == 2 and files(live, "clip"))
    for item, path in clips:
        with av.open(path) as clip:
            assert [each.cctx.name for each in clip.streams] == ["h264", "aac"]
            assert item.at_s >= 9.9 and clip.duration / 1e6 - item.at_s > 9
            assert sum(1 for _ in clip.decode(video=0)) > 200
        assert read_sound(path).std() > 0.005
    with av.open(h264) as sent, av.open(clips[0][1]) as kept:
        ends = {bytes(each)[-200:] for each in sent.demux(video=0) if each.size > 300}
        assert {bytes(each)[-200:] for each in kept.demux(video=0) if each.size > 300} <= ends
    with chromium() as open_page:
        for _, path in clips:
            video = open_page(path.as_uri()).locator("video")
            wait_until(lambda video=video: video.evaluate("(v) => v.videoWidth == 640 && v.currentTime > 0.3"))


def test_marked_incidents_export_as_training_data(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "POST_ROLL_S", 1)
    cut_scene(HANDGUN, tmp_path / "till.mp4", "-an")
    cut_scene((GLASS[0] - 2, 4), tmp_path / "door.wav")
    live = shop('cameras = [{name = "till", url = "till.mp4"}]\nmicrophones = [{name = "door", url = "door.wav"}]')
    owner = live.sign_in_owner()
    wait_until(lambda: files(live, "sound") and files(live, "plain") and files(live, "clip"))
    ((_, plain),), (_, marked) = files(live, "plain"), next(e for e in files(live, "picture") if e[0].found)
    assert cv2.absdiff(cv2.imread(plain), cv2.imread(marked)).max() > 150
    (incident,) = (item for item in live.incidents if item.covert)

    def exported(path):
        archive = zipfile.ZipFile(io.BytesIO(owner.get(path).content))
        return {name: archive.read(name) for name in archive.namelist()}

    assert list(exported("/api/training.zip")) == ["handguns/classes.txt"]
    for verdict, folder in (("real", "glass_break"), ("false", "background")):
        for marked_incident in live.incidents:
            owner.call("PATCH", f"/api/incidents/{marked_incident.id}", {"verdict": verdict})
        assert not any("images" in name for name in exported("/api/training.zip"))
        content = exported("/api/training.zip?threats=1")
        assert {name.rpartition("/")[0] for name in content} == {
            *("handguns", "handguns/images", "handguns/labels", f"sounds/{folder}")
        }
        (boxes,) = [each.decode() for name, each in content.items() if "labels" in name]
        assert any(line.startswith("0 ") for line in boxes.splitlines()) == (verdict == "real")
    whole = exported(f"/api/incidents/{incident.id}/export")
    assert b"glass_break" in whole[f"{incident.id}/events.csv"]
    assert len(whole) >= len(incident.items) + 2


@pytest.mark.parametrize(
    ("limits", "left"),
    [({"keep_days": 30}, [0, 1, 2, 50]), ({"most_mb": 10}, [0, 1, 50]), ({"keep_days": 1.5}, [0, 1, 50])],
)
def test_retention_goes_by_age_and_size_and_spares_what_is_kept(tmp_path, limits, left):
    repository = IncidentRepository(tmp_path / "incidents", clock := FakeClock())
    item = EvidenceItem(file="a.mp4", kind="clip", source="a", label="a", found=True)
    for days, gap_days in ((50, 10), (40, 38), (2, 1), (1, 1), (0, 0)):
        repository.add_item(incident_id := f"{20270199 - days}-000000-abcdef", item, bytes(4_000_000))
        with repository.edit(incident_id) as incident:
            incident.keep = days == 50
        clock.advance(gap_days * 86400)
    repository.flush()
    repository.prune(Evidence(**limits))
    assert [20270199 - int(incident.id[:8]) for incident in repository.iterate()] == left


def test_a_full_disk_still_alarms_and_a_lost_database_deletes_nothing(shop, inbox, tmp_path, monkeypatch):
    cut_scene((0, 20), tmp_path / "till.mp4", "-an", "-s", "320x180", "-vf", "boxblur=20")
    config = f"""cameras = [{{name = "till", url = "till.mp4"}}]
        recipients = [{{name = "a", url = "{inbox.url}/a", covert = true}}]"""
    live = shop(config)
    wait_until(lambda: live.runtime.sources["till"].buffer.last_frame)
    live.send_command("duress")
    kept = wait_until(lambda: files(live, "picture"))
    shop.stop()
    (live.data_directory / "events.sqlite3").write_bytes(b"lost" * 2000)
    live = shop(config)
    wait_until(lambda: live.runtime.sources["till"].buffer.last_frame)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    before = len(inbox.messages["a"])
    live.detect("glass_break")
    live.send_command("duress")
    wait_until(lambda: "Alarma silenciosa" in [each["title"] for each in inbox.messages["a"][before:]])
    wait_until(
        lambda: any(get_fault_text(FaultCode.DISK_FULL, "es") in each["message"] for each in inbox.messages["a"])
    )
    assert kept and all(path.exists() for _, path in kept)


def test_sound_that_comes_back_after_a_long_gap_does_not_hang_the_encoder():
    code = (
        "import sys, numpy as np; from multisec.media.clip import make_clip;"
        "sound = np.pad(np.random.default_rng(0).normal(0, 0.02, 32000), (13 * 16000, 0)).astype('f');"
        "sys.stdout.buffer.write(make_clip([], sound))"
    )
    with av.open(io.BytesIO(subprocess.check_output([sys.executable, "-c", code], timeout=60))) as clip:
        assert clip.duration / av.time_base == pytest.approx(15, abs=0.2)
