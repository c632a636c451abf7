"""The verifier: the first blocks of DINOv2-small, fine-tuned, and shipped with 8-bit weights."""

from pathlib import Path

import onnx
import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from multisec.detectors.handgun.verifier import SIDE_PX
from multisec.training import eight_bit
from multisec.training.device import pick_device
from multisec.training.handgun.patches import Patches
from multisec.training.handgun.teacher import Mimic, Teacher
from multisec.training.job import Job
from multisec.training.loop import Batch, fit

ORIGIN = "vit_small_patch14_dinov2.lvd142m"
BLOCKS, FROZEN_BLOCKS = 10, 3
GRID = SIDE_PX // 14
SOFTENING = 2  # of both sides' log-odds, so that the teacher's doubts about clear cases count too


class VerifierNet(nn.Module):
    """Takes BGR bytes (batch x side x side x 3). Gives the score that a handgun is in the middle."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.vit = timm.create_model(ORIGIN, pretrained=pretrained, img_size=SIDE_PX, num_classes=0)
        self.vit.blocks = self.vit.blocks[:BLOCKS]
        self.vit.requires_grad_(False).blocks[FROZEN_BLOCKS:].requires_grad_(True)
        self.head = nn.Linear(2 * self.vit.embed_dim, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, pixels: Tensor) -> Tensor:
        odds = self.look(pixels)[0]
        return odds if self.training else odds.sigmoid()

    def look(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds, and the features (batch x grid x grid x channels)."""
        mean, spread = torch.tensor([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], device=pixels.device)
        tokens = self.vit.forward_features(((pixels.flip(-1) - mean) / spread).permute(0, 3, 1, 2))
        grid = tokens[:, 1:].unflatten(1, (GRID, GRID))
        return self.head(torch.cat([tokens[:, 0], grid[:, 2:-2, 2:-2].mean((1, 2))], 1)), grid


def fit_verifier(job: Job, net: VerifierNet, patches: Patches, pace: float) -> None:
    net.to(pick_device())

    def loss_of(batch: Batch) -> Tensor:
        # Some boxes are wrong, and some guns cannot be made out, so no answer is taught as certain.
        return binary_cross_entropy_with_logits(net(batch["pixels"])[:, 0].float(), 0.01 + 0.98 * batch["truth"])

    groups = [
        {"params": list(block.parameters()), "lr": pace * 6e-5 * 0.85**depth}
        for depth, block in enumerate(reversed(net.vit.blocks[FROZEN_BLOCKS:]))
    ]
    fit(job, net, [*groups, {"params": list(net.head.parameters()), "lr": pace * 3e-4}], patches, loss_of, forked=True)


def distil_verifier(job: Job, net: VerifierNet, patches: Patches, teacher: Teacher, mimic: Mimic) -> None:
    """Learn the teacher's answers and features, also for blends of two patches, which it cannot know by heart."""
    learners = nn.ModuleList([net, mimic]).to(pick_device())
    net.vit.blocks.requires_grad_(True)

    def loss_of(batch: Batch) -> Tensor:
        pixels, plain = batch["pixels"].float(), len(batch["truth"]) * 2 // 3
        shares = torch.rand(len(pixels) - plain, 1, 1, 1, device=pixels.device) / 2
        pixels[plain:] = pixels[plain:].lerp(pixels[: len(shares)], shares)
        (odds, features), (wanted, wanted_features) = net.look(pixels), teacher.answer(pixels)
        odds = odds[:, 0].float()
        soft = binary_cross_entropy_with_logits(odds / SOFTENING, (wanted / SOFTENING).sigmoid())
        hard = binary_cross_entropy_with_logits(odds[:plain], 0.01 + 0.98 * batch["truth"][:plain])
        alike: Tensor = mimic(features.permute(0, 3, 1, 2), wanted_features)
        return SOFTENING**2 * soft + 0.2 * hard + 2 * alike

    groups = [
        {"params": list(block.parameters()), "lr": 2e-4 * 0.82**depth}
        for depth, block in enumerate(reversed(net.vit.blocks))
    ]
    groups += [{"params": list(net.head.parameters()), "lr": 3e-4}, {"params": list(mimic.parameters()), "lr": 1e-3}]
    fit(job, learners, groups, patches, loss_of, forked=True)


def quantised(net: VerifierNet) -> onnx.ModelProto:
    return eight_bit.quantised(net, torch.zeros(1, SIDE_PX, SIDE_PX, 3, dtype=torch.uint8), {})


def load_quantised(net: VerifierNet, path: Path) -> None:
    graph = onnx.load(path).graph
    stored = eight_bit.weights_of(net, graph)
    stored["vit.cls_token"] = stored[next(node for node in graph.node if node.op_type == "Concat").input[0]]
    net.load_state_dict({name: stored[name] for name in net.state_dict()})
