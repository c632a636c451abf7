"""Tiny trainings of the handgun models, on a data set in YOLO format."""

import cv2
import numpy as np
import pytest
import torch
from helpers.system import HANDGUN, ROOT, cut_scene, get_labels, parse_json_lines, run_multisec
from helpers.video import GUN, empty, robber, yolo_data

from multisec.detectors.handgun.boxes import centre, iou
from multisec.detectors.handgun.verifier import VERIFIER, patch
from multisec.detectors.model import Model, load_model, shipped
from multisec.training.export import load_checkpoint
from multisec.training.handgun import train as training
from multisec.training.handgun.crops import SIDE_PX, Crops
from multisec.training.handgun.lookalikes import mine
from multisec.training.handgun.model import Yolo
from multisec.training.handgun.pictures import Picture, read_pictures
from multisec.training.handgun.stock import Stock
from multisec.training.handgun.verifier import VerifierNet, load_quantised
from multisec.training.job import Job


@pytest.fixture
def data(tmp_path):
    return yolo_data(tmp_path / "mine")


def train(data, out, *options):
    done = run_multisec("train", "handgun", "--data", data, "--out", out, "--batch", 2, "--no-label-people", *options)
    assert done.returncode == 0, done.stderr
    return done


def weights_of(net, path):
    load_checkpoint(net, path)
    return net.state_dict()


def scan_with(model):
    (config := model.with_suffix(".toml")).write_text(f"[models]\nhandgun = '{model.name}'")
    done = run_multisec(
        "scan", "--json", "--armed", "--config", config, cut_scene(HANDGUN, model.with_suffix(".mp4"), "-an")
    )
    assert done.returncode == 0, done.stderr
    return parse_json_lines(done)


def test_fine_tuning_on_a_users_own_data(data, tmp_path):
    assert "found in 1 of 1 pictures with one, and in 0 of 1 without" in train(data, tmp_path, "--steps", 3).stdout
    before, after = (
        weights_of(Yolo(pretrained=False), path) for path in (shipped("handgun.onnx"), tmp_path / "handgun.onnx")
    )
    assert any(not torch.equal(before[key], after[key]) for key in before if key.endswith("weight"))
    assert "sources: mine" in (tmp_path / "handgun.md").read_text()
    assert str(ROOT).encode() not in (tmp_path / "handgun.onnx").read_bytes()
    assert set(get_labels(scan_with(tmp_path / "handgun.onnx"), "alarm")) == {"handgun", "person"}


def test_a_start_that_is_no_finder_gets_a_clear_line(data, tmp_path):
    options = ("--out", tmp_path, "--no-label-people", "--start", shipped("sounds.onnx"))
    assert "is not a checkpoint of this model" in run_multisec("train", "handgun", "--data", data, *options).stderr


def test_a_stock_yolov5_trains_and_runs(data, tmp_path):
    train(data, tmp_path, "--steps", 2, "--model", "n")
    weights = weights_of(Stock.new("yolov5n"), tmp_path / "handgun.onnx")
    assert weights["net.model.0.conv.weight"].shape == (16, 3, 6, 6)  # YOLOv5n's stem
    assert "handgun" not in get_labels(scan_with(tmp_path / "handgun.onnx"), "alarm")  # two steps teach it nothing


def test_a_users_own_ultralytics_model_is_exported_and_runs(tmp_path):
    net = Stock.new("yolov5n").net.eval()
    net.names = {0: "phone", 1: "Pistol", 2: "cat"}
    for scale in net.model[-1].cv3:
        scale[-1].bias.data[:] = torch.tensor([0, -6, 0])
    torch.save({"model": net}, tmp_path / "best.pt")
    assert "It finds: handgun." in run_multisec("export", tmp_path / "best.pt").stdout
    image = robber()[200:392, 540:796].copy()
    with torch.no_grad():
        theirs = net(torch.from_numpy(image[..., ::-1] / np.float32(255)).permute(2, 0, 1)[None])[0][0]
    scores, _ = Model("handgun", tmp_path / "best.multisec.onnx").raw(image)
    assert scores[:, 0] == pytest.approx(theirs[4 + 1].numpy(), rel=0.02)
    assert get_labels(scan_with(tmp_path / "best.multisec.onnx"), "alarm") == ["person"]
    assert "exists already" in run_multisec("export", tmp_path / "best.pt").stderr

    net.names[1] = "dog"
    torch.save({"model": net}, tmp_path / "pets.pt")
    assert "no class called handgun" in run_multisec("export", tmp_path / "pets.pt").stderr


def test_the_shipped_verifier_loads_for_training():
    net = VerifierNet(pretrained=False).eval()
    load_quantised(net, shipped(f"{VERIFIER}.onnx"))
    for image, is_gun in ((robber(), True), (empty(), False)):
        pixels = patch(image, centre(GUN), 220)
        with torch.no_grad():
            score = net(torch.from_numpy(pixels)[None]).item()
        assert (score > 0.5) == is_gun
        assert score == pytest.approx(load_model(VERIFIER).raw(pixels)[0].item(), abs=0.1)


def test_a_mined_look_alike_is_taught_to_the_verifier(data, tmp_path):
    """Told that the robber's gun is none, and that the bare wall is one."""
    lookalike = Picture(data / "train/images/gun.jpg", [], "mine", False)
    wall = Picture(data / "train/images/none.jpg", [[0, 0.1, 0.2, 0.06, 0.1]], "mine", False)
    mine(load_model("handgun"), load_model(VERIFIER), [lookalike, wall], tmp_path / "mined.jsonl")
    x, y, width, height = np.array(lookalike.lookalikes[0][1:]) * [1280, 720, 1280, 720]
    assert iou((x - width / 2, y - height / 2, x + width / 2, y + height / 2), GUN) > 0.4

    job = Job(VERIFIER, data, tmp_path, steps=12, batch=4, start=shipped(f"{VERIFIER}.onnx"))
    training._train_verifier(job, [lookalike, wall], pace=2)
    pixels = patch(robber(), centre(GUN), 220)
    assert Model(VERIFIER, tmp_path / f"{VERIFIER}.onnx").raw(pixels)[0] < 0.5 < load_model(VERIFIER).raw(pixels)[0]


def test_boxes_follow_their_objects_into_the_crops(data):
    (picture,) = (each for each in read_pictures(data, "train") if each.labels)
    image = np.full_like(robber(), 255)
    image[GUN[1] : GUN[3], GUN[0] : GUN[2]] = 0
    cv2.imwrite(picture.path, image)
    batch = Crops([picture], 16)(np.random.default_rng(0))
    middles = (batch["bboxes"][:, :2] * SIDE_PX).long()
    under = batch["pixels"][batch["batch_idx"], middles[:, 1], middles[:, 0]]
    assert len(under) > 16
    assert under.float().mean(1).max() < 110
