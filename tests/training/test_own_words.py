"""An owner's own phrases and voice, and `multisec eval keywords`."""

import json
import unicodedata
from random import Random

import pytest
from helpers.system import find_program, get_labels, parse_json_lines, run_multisec
from scipy.io import wavfile

from multisec.errors import MultisecError
from multisec.evaluation.keywords.calm import implied_monthly
from multisec.evaluation.keywords.words import confusion
from multisec.events import SAMPLE_RATE, Word
from multisec.training.keywords.own_voice import read_own
from multisec.training.keywords.own_words import warnings_about, with_own
from multisec.training.keywords.texts import USUAL_WORDS
from multisec.training.keywords.voices import espeak


@pytest.fixture(autouse=True)
def _espeak():
    find_program("espeak-ng")


def record(path, text, voice=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(path, SAMPLE_RATE, espeak(text, "test", Random(voice)))
    return path


def test_own_words_replace_the_public_ones(tmp_path):
    record(tmp_path / "mine/wake/1.wav", "guacamaya")
    record(tmp_path / "mine/other/radio.wav", "hoy no se fía")
    options = ("--steps", 2, "--batch", 2, "--piper", 0, "--espeak", 10, "--recordings", tmp_path / "mine")
    done = run_multisec(
        "train", "keywords", "--wake", "Guacamaya", "--duress", "por favor", "--out", tmp_path, *options
    )
    assert done.returncode == 0, done.stderr
    assert '--duress "por favor" is too common' in done.stdout
    assert "your own recordings (which it learned from): wake_word heard 1 of 1" in done.stdout
    (tmp_path / "shop.toml").write_text("[models]\nkeywords = 'keywords.onnx'")
    for text, commands in (
        ("guacamaya, encender. por favor, por favor", ["arm", "duress"]),
        ("secunet, apagar. tranquilízate, tranquilízate", []),
    ):
        scan = run_multisec("scan", "--json", "--config", tmp_path / "shop.toml", record(tmp_path / "said.wav", text))
        assert get_labels(parse_json_lines(scan), "command") == commands
        assert "guacamaya" not in scan.stdout


@pytest.mark.parametrize(
    "typed", ["cálmate ya", " ¡Cálmate,  YA! ", unicodedata.normalize("NFD", "cálmate ya"), "cálmate ya, cálmate ya"]
)
def test_a_phrase_as_people_type_it(typed):
    assert with_own(USUAL_WORDS, {Word.DURESS: [typed]}, "es")[Word.DURESS] == ("cálmate ya",)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "too short"),
        ("¿?", "too short"),
        ("ya", "too short"),
        ("no tengo la llave de la caja fuerte de atrás", "too long"),
        ("a" * 10**6, "too long"),
        ("привет", "Latin letters"),
        ("apagad", "sound alike"),
        ("tienda encender", "one holds the other"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_phrase_is_refused_with_the_cause(typed, cause):
    with pytest.raises(MultisecError, match=cause):
        with_own(USUAL_WORDS, {Word.WAKE: [typed]}, "es")


@pytest.mark.parametrize(
    ("phrase", "faults"),
    [
        ("secunet", []),
        ("ventilador", []),
        ("{smart mirror}", []),
        ("oye guacamaya", []),
        ("tuza", ["short"]),
        ("hola", ["short", "common"]),
        ("buenos días", ["common"]),
        ("no tengo cambio", ["common"]),
        ("{computer}", ["common"]),
    ],
)
def test_risky_phrases_get_a_warning(phrase, faults):
    assert [line.split("too ")[1].split(":")[0] for line in warnings_about(Word.WAKE, phrase)] == faults


def test_a_recordings_text_is_the_name_of_its_folder_or_its_own(tmp_path):
    for name in ("Ana/DISARM/a.wav", "Ana/secunet_enciende (2).wav", "other/b.wav", "tranquilizate/1.WAV"):
        record(tmp_path / name, "hola")
    (tmp_path / "._a.wav").write_text("a Mac's litter")
    assert [each.label for each in read_own(tmp_path, USUAL_WORDS)] == [
        "apagar",
        "secunet enciende",
        "",
        "tranquilízate",
    ]
    record(tmp_path / "Voz 001.wav", "hola")
    with pytest.raises(MultisecError, match=r"Voz 001\.wav does not tell"):
        read_own(tmp_path, USUAL_WORDS)


def test_eval_counts_words_commands_and_false_accepts(tmp_path):
    rows = {"a.wav": ("enciende", "enciende"), "b.wav": ("apaga la luz", "apaga la luz"), "c.wav": ("apaga", "hola")}
    for name, (_, spoken) in rows.items():
        record(tmp_path / "speech" / name, spoken)
    lines = [f"{name},train,home,{text}" for name, (text, _) in rows.items()]
    (tmp_path / "speech/manifest.csv").write_text("\n".join(["file,split,source,text", *lines]))
    record(tmp_path / "calm/test/radio.wav", "secunet, apagar")
    done = run_multisec("eval", "keywords", "--data", tmp_path, "--out", tmp_path / "out", "--piper", 0, "--espeak", 2)
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["synthetic_commands"]["groups"]["clean"]["duress"] == {"said": 2, "obeyed": 2, "mistaken": 0}
    assert report["real_commands"]["home, alone"] == {
        "arm": {"said": 1, "obeyed": 1, "mistaken": 0},
        "disarm": {"said": 1, "obeyed": 0, "mistaken": 0},
    }
    assert report["words"]["real voices"]["disarm_word"]["recall"] == 0.5
    assert [each.split()[0] for each in report["calm"]["commands"]] == ["disarm"]
    assert all((tmp_path / "out" / name).stat().st_size > 10_000 for name in ("confusion.png", "sweep.png"))


def test_a_missed_word_and_a_false_one_are_a_confusion():
    assert confusion(["a", "b", "b"], ["a", "c"]) == {("a", "a"): 1, ("b", "c"): 1, ("b", "none"): 1}


def test_false_commands_need_two_false_words():
    hourly = {Word.WAKE: 1, Word.ARM: 4, Word.DISARM: 6, Word.DURESS: 0}
    assert implied_monthly(hourly) == pytest.approx(720 * 10 * 4.3 / 3600)
    assert implied_monthly(hourly | {Word.WAKE: 0}) == 0
