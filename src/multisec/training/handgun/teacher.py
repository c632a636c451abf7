"""DINOv2-large as a teacher. A few thousand handguns are soon learned by heart; what it sees in them is not."""

import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, interpolate

from multisec.training.device import pick_device
from multisec.training.handgun.patches import Patches
from multisec.training.job import Job
from multisec.training.loop import Batch, fit

ORIGIN = "vit_large_patch14_dinov2.lvd142m"
WIDTH = 1024
PATCH_GRID = 12  # tokens along the side of a verifier's patch
TUNED_BLOCKS = 14
MAX_STEPS = 1500


class Teacher(nn.Module):
    """Takes square BGR pictures of any size, and sees them as `grid` x `grid` tokens."""

    def __init__(self, grid: int) -> None:
        super().__init__()
        self._grid = grid
        self.vit = timm.create_model(ORIGIN, pretrained=True, img_size=14 * grid, num_classes=0).requires_grad_(False)
        self.head = nn.Linear(2 * self.vit.embed_dim, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds of a handgun in the middle, and the features (batch x channels x grid x grid)."""
        mean, spread = torch.tensor([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], device=pixels.device)
        scaled = interpolate(((pixels.flip(-1) - mean) / spread).permute(0, 3, 1, 2), 14 * self._grid, mode="bilinear")
        tokens = self.vit.forward_features(scaled.to(self.head.weight.dtype))
        grid, rim = tokens[:, 1:].unflatten(1, (self._grid, self._grid)), self._grid // 4
        odds = self.head(torch.cat([tokens[:, 0], grid[:, rim:-rim, rim:-rim].mean((1, 2))], 1))
        return odds[:, 0].float(), grid.permute(0, 3, 1, 2)

    def ready(self) -> Teacher:
        """To teach, and learn no more."""
        device = pick_device()
        return self.eval().requires_grad_(False).to(device, torch.bfloat16 if device.type == "cuda" else torch.float32)

    def answer(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad(), torch.autocast(pixels.device.type, enabled=False):
            return self.forward(pixels)


class Mimic(nn.Module):
    """The loss for how badly a pupil's features predict the teacher's. It is not exported."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.guess = nn.Sequential(nn.Linear(channels, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, pupils: Tensor, teachers: Tensor) -> Tensor:
        wanted = interpolate(teachers.float(), pupils.shape[2:], mode="bilinear").permute(0, 2, 3, 1)
        guessed = self.guess(pupils.permute(0, 2, 3, 1)).float()
        return 1 - cosine_similarity(guessed, wanted - wanted.mean((0, 1, 2)), dim=-1).mean()


def tuned_teacher(job: Job, patches: Patches) -> Teacher:
    """One that has learned the verifier's task."""
    net = Teacher(PATCH_GRID).to(pick_device())
    blocks = net.vit.blocks[-TUNED_BLOCKS:].requires_grad_(True)

    def loss_of(batch: Batch) -> Tensor:
        return binary_cross_entropy_with_logits(net(batch["pixels"])[0], 0.01 + 0.98 * batch["truth"])

    groups = [
        {"params": list(block.parameters()), "lr": 3e-5 * 0.88**depth} for depth, block in enumerate(reversed(blocks))
    ]
    fit(job, net, [*groups, {"params": list(net.head.parameters()), "lr": 3e-4}], patches, loss_of, forked=True)
    return net.ready()
