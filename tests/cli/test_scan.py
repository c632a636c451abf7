import csv

import pytest
from helpers.system import (
    ARM,
    DISARM,
    DURESS,
    GLASS,
    HANDGUN,
    SCENE,
    cut_scene,
    get_labels,
    parse_json_lines,
    run_ffmpeg,
    run_multisec,
)

from multisec.events import Frame
from multisec.outputs.annotate import RED
from multisec.sources.files import FileSource, read_image


def test_the_scene_as_json():
    done = run_multisec("scan", "--json", SCENE)
    lines = parse_json_lines(done)
    assert done.returncode == 0
    assert get_labels(lines, "command") == ["arm", "disarm", "duress"]
    assert get_labels(lines, "state") == ["armed", "triggered", "disarmed"]
    alarms = {line["label"]: line["covert"] for line in lines if line["kind"] == "alarm"}
    assert alarms == {"glass_break": False, "person": False, "handgun": True, "duress": True}
    assert all(line["file"] == str(SCENE) and 0 <= line["t"] <= 24.1 for line in lines)
    gun = max((line for line in lines if line["label"] == "handgun" and "box" in line), key=lambda line: line["score"])
    assert gun["box"] == pytest.approx([595, 252, 680, 318], abs=30)


def test_each_file_is_a_fresh_shop_and_a_bad_one_stops_no_other(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    cut_scene(DISARM, tmp_path / "in/a.opus", "-vn")
    cut_scene(GLASS, tmp_path / "in/sub/c.MP3", "-vn")
    for name in ("b.mp4", "notes.txt", "._a.opus"):
        (tmp_path / "in" / name).touch()
    done = run_multisec("scan", "--armed", "--json", "gone.wav", "./in", cwd=tmp_path)
    found = [(line["file"], line["label"]) for line in parse_json_lines(done) if line["kind"] in ("state", "error")]
    assert found == [
        ("gone.wav", "unreadable"),
        ("./in/a.opus", "disarmed"),
        ("./in/b.mp4", "unreadable"),
        ("./in/sub/c.MP3", "triggered"),
    ]
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "Error: gone.wav: there is no such file.",
        "Error: ./in/b.mp4: the file is empty.",
    ]


def test_a_still_is_searched_whole_and_raises_no_alarm(tmp_path):
    lines = parse_json_lines(
        run_multisec(
            "scan", "--json", "--armed", cut_scene(HANDGUN, tmp_path / "a.webp", "-frames:v", 1, "-preset", "photo")
        )
    )
    assert set(get_labels(lines, "detection")) == {"handgun", "person"}
    assert get_labels(lines, "alarm") == []


def test_a_telephone_quality_command_and_a_sound_cut_off_by_the_end_count(tmp_path):
    cut_scene(ARM, tmp_path / "a.wav", "-ar", 8000, "-c:a", "pcm_alaw")
    cut_scene((GLASS[0], 0.9), tmp_path / "b.wav")
    lines = parse_json_lines(run_multisec("scan", "--json", tmp_path))
    assert (get_labels(lines, "command"), get_labels(lines, "notice")) == (["arm"], ["glass_break"])


def test_the_table_keeps_a_files_name_as_text(tmp_path):
    cut_scene(DURESS, tmp_path / "[red]:smile:\x1b[2J.wav")
    run_ffmpeg("-f", "lavfi", "-i", "anullsrc=d=2", tmp_path / "quiet.wav")
    table = run_multisec("scan", ".", cwd=tmp_path).stdout
    assert "[red]:smile:?[2J.wav\n" in table
    assert ["alarm", "duress"] in [line.split()[1:3] for line in table.splitlines()]
    assert table.endswith("quiet.wav: nothing found\n2 files, 1 with an alarm.\n")


def test_scan_leaves_nothing_behind_such_as_onnxruntimes_telemetry_id(tmp_path):
    (home := tmp_path / "empty").mkdir()
    done = run_multisec("scan", cut_scene(GLASS, tmp_path / "a.wav"), env={"HOME": str(home)})
    assert (done.returncode, list(home.iterdir())) == (0, [])


@pytest.mark.parametrize(("label", "step"), [("scream", 1), ("drone", 1), ("background", 4)])
def test_the_shared_test_sounds(shared_data, tmp_path, label, step):
    with (shared_data / "sounds/manifest.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if (row["split"], row["label"]) == ("test", label)][::step]
    done = run_multisec("scan", "--armed", "--json", *(shared_data / "sounds" / row["file"] for row in rows))
    alarms = [line for line in parse_json_lines(done) if line["kind"] == "alarm"]
    assert done.returncode == 0
    if label == "background":
        assert len({line["file"] for line in alarms}) <= 0.1 * len(rows)
    else:
        assert len({line["file"] for line in alarms if line["label"] == label}) >= len(rows) / 2


def test_the_shared_gun_videos(shared_data):
    videos = list(shared_data.glob("videos/gun_*.mp4"))
    lines = parse_json_lines(run_multisec("scan", "--armed", "--json", *videos))
    alarmed = {line["file"] for line in lines if (line["kind"], line["label"]) == ("alarm", "handgun")}
    assert len(alarmed) >= len(videos) - 1 > 0


def test_save_draws_the_boxes_and_overwrites_nothing(tmp_path):
    files = cut_scene(HANDGUN, tmp_path / "a.mp4"), cut_scene(HANDGUN, tmp_path / "a.png", "-frames:v", 1)
    done = run_multisec("scan", "--save", tmp_path / "out", *files, files[1], cut_scene(GLASS, tmp_path / "b.wav"))
    assert done.returncode == 0
    saved = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert saved == [
        "a.annotated-2.jpg",
        "a.annotated.jpg",
        "a.annotated.mp4",
        "a.spectrogram.png",
        "b.spectrogram.png",
    ]
    media = list(FileSource("", tmp_path / "out/a.annotated.mp4", 60).read())
    frames = [each for each in media if isinstance(each, Frame)]
    assert frames[-1].t == pytest.approx(HANDGUN[1], abs=0.2)
    assert len(frames) < len(media)  # the sound is kept

    def red_by_the_gun(image):
        return (abs(image[230:340, 570:700].astype(int) - RED).max(-1) < 40).sum()

    assert red_by_the_gun(read_image(files[1])) == 0
    assert min(red_by_the_gun(frames[-5].image), red_by_the_gun(read_image(tmp_path / "out/a.annotated.jpg"))) > 100


def test_a_cameras_masks_apply_to_its_own_file_or_when_it_is_named(tmp_path):
    for name in ("own", "other"):
        cut_scene(HANDGUN, tmp_path / f"{name}.mp4", "-an")
    (tmp_path / "shop.toml").write_text("[[cameras]]\nname = 'caja'\nurl = 'own.mp4'\nmasks = [[0.4, 0.3, 0.6, 0.5]]")

    def scan(*arguments):
        return run_multisec("scan", "--json", "--config", "shop.toml", *arguments, cwd=tmp_path)

    alarms = [line["file"] for line in parse_json_lines(scan("own.mp4", "other.mp4")) if line["kind"] == "alarm"]
    assert alarms == ["other.mp4"]
    assert set(get_labels(parse_json_lines(scan("--camera", "caja", "other.mp4")), "detection")) == {"person"}
    assert "caja" in scan("--camera", "puerta", "other.mp4").stderr
