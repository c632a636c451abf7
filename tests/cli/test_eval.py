import json
import shutil

import pytest
from helpers.system import ARM, HANDGUN, cut_scene, run_multisec
from helpers.video import yolo_data

from multisec.errors import MultisecError
from multisec.evaluation.counts import Counts
from multisec.evaluation.handgun.videos import list_videos
from multisec.sources.files import read_image


def evaluate(data, out):
    done = run_multisec("eval", "handgun", "--data", data, "--out", out)
    assert done.returncode == 0, done.stderr
    return json.loads((out / "report.json").read_text())


def test_counts():
    figures = Counts.of([True] * 4 + [False] * 6, [True] * 3 + [False] * 5 + [True] * 2).figures()
    assert list(figures.values()) == [3, 1, 2, 4, 0.7, 0.6, 0.75, 0.6667, 0.3333]
    assert Counts.of([False], [True]).figures()["f1"] is None


def test_every_kind_of_error_is_counted_and_drawn(tmp_path):
    """Some labels are wrong on purpose."""
    made, stills = yolo_data(tmp_path / "made") / "train", tmp_path / "data/handguns"
    (stills / "labels/test").mkdir(parents=True)
    gun = "0" + (made / "labels/gun.txt").read_text().splitlines()[1][1:]
    rows = [("gun", gun, "real"), ("none", gun, "real"), ("gun", "", "staged"), ("none", "", "staged")]
    for number, (image, label, _) in enumerate(rows):
        shutil.copy(made / f"images/{image}.jpg", stills / f"{number}$x_$.jpg")
        (stills / f"labels/test/{number}$x_$.txt").write_text(label)
    lines = (f"{number}$x_$.jpg,test,shop,{row[2]}\n" for number, row in enumerate(rows))
    (stills / "manifest.csv").write_text("file,split,source,footage\n" + "".join(lines))
    (videos := tmp_path / "data/videos").mkdir()
    for name, stretch in (("a", HANDGUN), ("b", HANDGUN), ("c", ARM)):
        cut_scene(stretch, videos / f"{name}.mp4", "-an")
    (videos / "manifest.csv").write_text("file,has_handgun,gun_first_s\na.mp4,1,0\nb.mp4,0,\nc.mp4,1,1\n")

    report = evaluate(tmp_path / "data", tmp_path)
    counts = {name: list(each.values())[:4] for name, each in report["footage"].items()}
    assert counts == {"all": [1, 1, 1, 1], "real": [1, 1, 0, 0], "staged": [0, 0, 1, 1]}
    assert report["footage"]["real"]["map50"] == 0.5
    assert report["footage"]["all"]["sweep"]["0.50"]["f1"] == 0.5
    timed = [(each["delay_s"], each["false_alarms"]) for each in report["videos"]]
    assert timed == [(pytest.approx(0.67, abs=0.1), 0), (None, 1), (None, 0)]
    assert report["false_alarms_per_hour"] == pytest.approx(3600 / HANDGUN[1], rel=0.1)
    assert all(read_image(tmp_path / f"{name}.png").std() > 10 for name in ("sweep", "confusion", "errors"))


def test_a_yolo_data_set_and_an_unreadable_picture(tmp_path):
    data = yolo_data(tmp_path / "data", splits=["train", "test"])
    assert evaluate(data, tmp_path)["footage"]["all"]["f1"] == 1
    (data / "test/images/bad.jpg").write_text("not a picture")
    done = run_multisec("eval", "handgun", "--data", data, "--out", tmp_path)
    assert (done.returncode, "bad.jpg" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "saved",
    [
        "file,has_handgun,gun_first_s\na.mp4,1,3.5\nb.mp4,0",
        "\ufeffFile; Has_Handgun ;gun_first_s\r\n;;\r\na.mp4 ;TRUE;3.5\r\n  \r\nb.mp4;0;\r\n",
        "file\thas_handgun\tgun_first_s\ra.mp4\t1\t3.5\rb.mp4\t0\t\r",
    ],
)
def test_a_manifest_as_spreadsheets_save_it(tmp_path, saved):
    (tmp_path / "manifest.csv").write_bytes(saved.encode())
    assert list_videos(tmp_path, "test") == [(tmp_path / "a.mp4", 3.5), (tmp_path / "b.mp4", None)]
    (tmp_path / "manifest.csv").write_bytes(saved.replace("3.5", "nan").encode())
    with pytest.raises(MultisecError, match="gun_first_s like"):
        list_videos(tmp_path, "test")
