"""A tiny train, export and load of each model, on data made here."""

import numpy as np
import pytest
import torch
from helpers.system import ARM, DURESS, GLASS, ROOT, SCENE, cut_scene, find_program, parse_json_lines, run_multisec

from multisec.detectors.model import load_model, shipped, verifier_of
from multisec.sources.files import FileSource, read_sound
from multisec.training.export import load_checkpoint
from multisec.training.handgun.model import Yolo
from multisec.training.keywords.files import read_verifier
from multisec.training.keywords.spotter import SpotterNet
from multisec.training.keywords.transcripts import cut_in_pauses
from multisec.training.keywords.verifier import VerifierNet
from multisec.training.sounds import model as sounds
from multisec.training.sounds.start import YAMNET, load_yamnet


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    manifests = {
        "sounds": ["file,split,source,label"],
        "speech": ["file,split,source,text"],
    }
    for split in ("train", "val"):
        for name, label, stretch in (
            ("sounds", "glass_break", GLASS),
            ("sounds", "background", (4, 2)),
            ("speech", "secunet encender", ARM),
            ("speech", "tranquilízate, tranquilízate", DURESS),
        ):
            (folder / name).mkdir(exist_ok=True)
            manifests[name].append(
                f"{cut_scene(stretch, folder / name / f'{split}{stretch[0]}.wav').name},{split},scene,{label}"
            )
    for name, lines in manifests.items():
        (folder / name / "manifest.csv").write_text("\n".join(lines))
    return folder


def restored(name, path):
    net = {"keywords": SpotterNet, "sounds": sounds.SoundNet, "handgun": lambda: Yolo(pretrained=False)}[name]().eval()
    load_checkpoint(net, path)
    return net


def train(name, data, out, steps):
    options = ("--batch", 2, "--kokoro", 0, "--piper", 0, "--espeak", 4)
    return run_multisec("train", name, "--data", data, "--out", out, "--steps", steps, *options)


@pytest.mark.parametrize("name", ["keywords", "sounds"])
def test_train_export_and_load(name, data, tmp_path):
    find_program("espeak-ng")
    done = train(name, data, tmp_path, steps=2)
    assert done.returncode == 0, done.stderr
    before, after = (restored(name, path).state_dict() for path in (shipped(f"{name}.onnx"), tmp_path / f"{name}.onnx"))
    assert any(not torch.equal(before[key], after[key]) for key in before if key.endswith("weight"))
    assert "scene" in (tmp_path / f"{name}.md").read_text()
    assert str(ROOT).encode() not in (tmp_path / f"{name}.onnx").read_bytes()
    (tmp_path / "shop.toml").write_text(f"[models]\n{name} = '{name}.onnx'")
    scan = run_multisec("scan", "--json", "--config", tmp_path / "shop.toml", SCENE)
    assert {"keywords": "wake_word", "sounds": "glass_break"}[name] in [
        line["label"] for line in parse_json_lines(scan)
    ]


def test_a_second_run_goes_on_from_the_first(data, tmp_path):
    train("sounds", data, tmp_path, steps=2)
    first = torch.load(tmp_path / "sounds.resume.pt")
    first["model"]["head.1.bias"][0] = -77
    torch.save(first, tmp_path / "sounds.resume.pt")
    train("sounds", data, tmp_path, steps=3)
    second = torch.load(tmp_path / "sounds.resume.pt")
    assert (second["done"], second["optimiser"]["state"][0]["step"]) == (3, 3)
    assert second["model"]["head.1.bias"][0] == pytest.approx(-77, abs=0.1)


def test_missing_data_gets_a_clear_line(tmp_path):
    assert "holds no sounds" in train("sounds", tmp_path, tmp_path, steps=1).stderr


@pytest.mark.parametrize("name", ["sounds", "handgun"])
def test_each_shipped_model_is_its_own_checkpoint(name):
    net = restored(name, shipped(f"{name}.onnx"))
    if name == "handgun":
        *_, frame = FileSource("scene", SCENE, 3, sound=False).read()
        example = frame.image[200:392, 540:796].copy()
    else:
        example = read_sound(SCENE)[6 * 16000 + 4000 :][: sounds.WINDOW]
    with torch.no_grad():
        scores = net(torch.from_numpy(example)[None])
    odds = (scores[0] if name == "handgun" else scores)[0].logit(1e-6)
    model = load_model(name)
    expected = odds - torch.tensor(model.about["thresholds"]).logit()
    assert torch.from_numpy(model.run(example)[0]).logit(1e-6).clip(min=-11) == pytest.approx(
        expected.clip(min=-11), abs=0.2
    )


def test_the_spotter_gives_in_hops_what_its_checkpoint_gives_at_once():
    model, sound = load_model("keywords"), read_sound(SCENE)[16000:][: 20 * 1920 + 240]
    hops, state = [], np.zeros(model.about["state"], np.float32)
    with torch.no_grad():
        whole, _ = restored("keywords", model.path)(torch.from_numpy(sound)[None], torch.from_numpy(state)[None])
    for start in range(0, 20 * 1920, 1920):
        odds, state = model.raw(sound[start:][: model.about["takes"]], state=state)
        hops.append(odds)
    assert np.concatenate(hops) == pytest.approx(whole[0].numpy(), abs=0.02)


def test_the_shipped_keyword_verifier_is_its_own_checkpoint():
    model, net, sound = verifier_of(load_model("keywords")), VerifierNet().eval(), read_sound(SCENE)[16000:][:32000]
    read_verifier(net, model.path)
    with torch.no_grad():
        best = net(torch.from_numpy(sound)[None])[0].argmax(1).numpy()
    assert len(set(best)) > 6 and (best == model.raw(sound)[0].argmax(1)).mean() > 0.93


def test_a_long_recording_is_cut_in_its_pauses():
    sound = np.random.default_rng(0).standard_normal(20 * 16000).astype(np.float32)
    sound[8 * 16000 : 9 * 16000] = 0
    first, second = cut_in_pauses(sound)
    assert 8 < len(first) / 16000 < 9 and len(first) + len(second) == len(sound)


def test_the_port_of_yamnet_knows_a_siren(shared_data):
    net = sounds.SoundNet().eval()
    load_yamnet(net, shared_data / YAMNET)
    clips = [read_sound(path)[16000:][: sounds.WINDOW] for path in sorted(shared_data.glob("sounds/esc50/1-*-42.opus"))]
    with torch.no_grad():
        scores = net(torch.from_numpy(np.stack(clips))).mean(0)[0, : len(sounds.EVENTS)]
    assert sounds.LABELS[scores.argmax()] == "siren"
