"""An exported ONNX file is its model's checkpoint."""

import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from multisec.detectors.model import shipped
from multisec.errors import MultisecError
from multisec.training.export import export, load_checkpoint
from multisec.training.job import Job


class Net(nn.Module):
    """Has what an optimiser would fold, merge, transpose or drop, and two outputs."""

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4))
        self.head = nn.Linear(4, 1)
        self.training_only = nn.Conv2d(4, 3, 1)
        nn.init.zeros_(self.body[2].bias)

    def forward(self, values):
        features = self.body(values).flatten(2).transpose(1, 2)
        return self.head(features).sigmoid(), features


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    net, folder = Net().to(memory_format=torch.channels_last), tmp_path_factory.mktemp("out")
    net(torch.randn(8, 2, 6, 6))  # moves the batch norms' statistics
    job = Job("net", folder, folder, steps=0, batch=2, start=None)
    return net, export(job, net, torch.zeros(1, 2, 6, 6), {3: torch.export.Dim.DYNAMIC}, {"labels": ["thing"]})


def test_the_one_file_restores_the_whole_state(exported):
    net, model = exported
    assert list(model.path.parent.iterdir()) == [model.path]
    onnx.checker.check_model(model.path, full_check=True)
    load_checkpoint(restored := Net(), model.path)
    for name, values in net.state_dict().items():
        assert torch.equal(restored.state_dict()[name], values.half().float() if values.ndim == 4 else values), name


def test_each_output_is_the_networks(exported):
    net, model = exported
    values = torch.randn(2, 6, 9)
    for ours, theirs in zip(model.raw(values.numpy()), net(values[None]), strict=True):
        assert ours == pytest.approx(theirs[0].detach().numpy(), abs=0.01)


def test_onnxruntime_folds_the_shipped_finders_batch_norms(tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "folded.onnx")
    onnxruntime.InferenceSession(shipped("handgun.onnx"), options)
    nodes = onnx.load(tmp_path / "folded.onnx").graph.node
    assert sum(node.op_type == "BatchNormalization" for node in nodes) <= 3  # of 89; `trace` leaves these three too
    assert not any(node.input[0].endswith(".half") for node in nodes)


def test_any_other_file_gets_a_clear_line(exported, tmp_path):
    net, model = exported
    torch.save(net.state_dict(), tmp_path / "net.pt")
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "cut.onnx").write_bytes(model.path.read_bytes()[:500])
    (tmp_path / "notes.json").write_text("{}")
    for path in (*tmp_path.iterdir(), shipped("sounds.onnx")):
        with pytest.raises(MultisecError, match="is not a checkpoint of this model"):
            load_checkpoint(Net(), path)
    for path in (tmp_path, tmp_path / "absent.onnx"):
        with pytest.raises(MultisecError, match="There is no file"):
            load_checkpoint(Net(), path)


@pytest.mark.parametrize("head", [nn.Identity(), nn.Linear(4, 2)])
def test_a_network_of_another_shape_is_refused(exported, head):
    other = Net()
    other.head = head
    with pytest.raises(MultisecError, match="is not a checkpoint of this model"):
        load_checkpoint(other, exported[1].path)
