"""A user's own classes, the public layouts, and `eval sounds`."""

import json

import pytest
from helpers.system import GLASS, SCENE, cut_scene, get_labels, parse_json_lines, run_ffmpeg, run_multisec

from multisec.errors import MultisecError
from multisec.training.sounds.layouts import read_layout


def made(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    run_ffmpeg("-f", "lavfi", "-i", source, "-t", 2, path)
    return path


def warble(hz):
    return f"aevalsrc='0.3*sin(2*PI*{hz}*t)*gt(sin(2*PI*9*t),0)'"


def test_own_classes_are_learned_from_folders_and_the_shipped_ones_stay(tmp_path):
    for number, colour in enumerate(("pink", "brown", "white", "blue")):
        made(tmp_path / f"data/Caja Registradora/{number}.wav", warble(1400 + 60 * number))
        made(tmp_path / f"data/background/{number}.mp3", f"anoisesrc=c={colour}:a=0.05")
    (tmp_path / "data/glass_break").mkdir()
    cut_scene(GLASS, tmp_path / "data/glass_break/only.m4a", "-vn")
    done = run_multisec("train", "sounds", "--data", tmp_path / "data", "--out", tmp_path, "--steps", 60)
    assert "caja_registradora: 4 of 4" in done.stdout and "glass_break stays as it was" in done.stdout, done.stderr
    (tmp_path / "shop.toml").write_text("models.sounds = 'sounds.onnx'\nrules.caja_registradora.closed = ['intrusion']")
    scan = "scan", "--json", "--armed", "--config", tmp_path / "shop.toml"
    assert "caja_registradora" in get_labels(
        parse_json_lines(run_multisec(*scan, made(tmp_path / "a.wav", warble(1490)))), "alarm"
    )
    in_the_scene = get_labels(parse_json_lines(run_multisec(*scan, SCENE)), "detection")
    assert "glass_break" in in_the_scene and "caja_registradora" not in in_the_scene
    again = "train", "sounds", "--data", tmp_path / "data", "--out", tmp_path / "b", "--start", tmp_path / "sounds.onnx"
    assert "classes of its own" in run_multisec(*again).stderr


@pytest.mark.parametrize(
    ("table", "header", "audio"),
    [
        ("meta/esc50.csv", "filename,fold,category", "audio"),
        ("metadata/UrbanSound8K.csv", "slice_file_name,fold,class", "audio/fold3"),
    ],
)
def test_public_layouts_keep_their_folds(tmp_path, table, header, audio):
    made(tmp_path / audio / "a.wav", "sine")
    (tmp_path / table).parent.mkdir()
    (tmp_path / table).write_text(f"{header}\na.wav,3,dog_bark\nabsent.wav,4,siren\n")
    assert [(each.label, each.fold) for each in read_layout(tmp_path)] == [("dog_bark", "3")]


@pytest.mark.parametrize(("file", "clue"), [("a.wav", "has no class"), ("Duress/a.wav", "means something else")])
def test_a_wrong_layout_says_why(tmp_path, file, clue):
    made(tmp_path / file, "sine")
    with pytest.raises(MultisecError, match=clue):
        read_layout(tmp_path)


def test_eval_counts_a_hit_a_miss_and_a_false_alarm(tmp_path):
    for name in ("glass_break/hit.wav", "background/false.wav"):
        (tmp_path / name).parent.mkdir()
        cut_scene(GLASS, tmp_path / name)
    for name in ("glass_break/miss.wav", "background/calm.wav"):
        made(tmp_path / name, "anoisesrc=a=0.01")
    assert run_multisec("eval", "sounds", "--data", tmp_path, "--out", tmp_path / "out").returncode == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    plain = report["clips"]["as recorded"]
    assert (plain["classes"]["glass_break"]["f1"], plain["background_flagged"], len(report["errors"])) == (0.5, 1, 2)
    assert report["recall_by_snr"]["glass_break"]["white"][-1] == 0.5
    assert {each.stem for each in tmp_path.glob("out/*.png")} == {"confusion", "roc", "snr", "learning"}
