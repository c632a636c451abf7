"""YOLOv5's neck and head on a MobileNetV3 backbone."""

from types import SimpleNamespace
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate
from ultralytics.nn.modules import C3, SPPF, Conv, Detect

from multisec.training.handgun.pictures import LABELS

BACKBONE = "mobilenetv3_large_100.ra_in1k"


class _Head(Detect):  # type: ignore[misc]
    legacy = False  # building a stock model sets this on `Detect` itself, and changes the layers of every later one


class Yolo(nn.Module):
    """Takes BGR bytes (batch x height x width x 3), each side a multiple of 32."""

    mean: Tensor
    spread: Tensor

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        net = timm.create_model(BACKBONE, pretrained=pretrained)
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("spread", 255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1), persistent=False)
        # The first layers find edges and textures, need no tuning, and are the dearest to train.
        self.stem = nn.Sequential(net.conv_stem, net.bn1, *net.blocks[:2], net.blocks[2][0]).requires_grad_(False)
        self.stages = nn.ModuleList([net.blocks[2][1:], net.blocks[3:5], net.blocks[5]])  # strides 8, 16 and 32
        for layer in self.stages.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)  # few weights, but a large share of the backward pass
        self.pool = SPPF(160, 160)
        self.reduce32, self.merge16 = Conv(160, 96), C3(96 + 112, 96, shortcut=False)
        self.reduce16, self.out8 = Conv(96, 48), C3(48 + 40, 48, shortcut=False)
        self.down8, self.out16 = Conv(48, 48, 3, 2), C3(48 + 48, 96, shortcut=False)
        self.down16, self.out32 = Conv(96, 96, 3, 2), C3(96 + 96, 160, shortcut=False)
        head = _Head(len(LABELS), reg_max=8, ch=(48, 96, 160))
        head.stride, head.dynamic, head.xyxy = torch.tensor([8.0, 16.0, 32.0]), True, True
        head.bias_init()
        # ultralytics' loss looks for the head and its gains under these two names.
        self.model = nn.ModuleList([head])
        self.args = SimpleNamespace(box=5.0, cls=1.0, dfl=1.0)

    def thaw(self) -> None:
        """Let all of the backbone learn, which pays only with a GPU and much data."""
        self.stem.requires_grad_(True)
        self.stages.requires_grad_(True)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.stem.train(mode and self.stem.get_parameter("0.weight").requires_grad)
        return self

    def forward(self, pixels: Tensor) -> Any:
        """Scores (batch x places x labels) and corner boxes. In training, the head's and the backbone's raw output."""
        # Turning the first layer's weights to BGR bytes is far cheaper than turning each picture to scaled RGB.
        weights = (self.stem.get_parameter("0.weight") / self.spread).flip(1)
        edges = conv2d(pixels.permute(0, 3, 1, 2).float() - self.mean.flip(0), weights, stride=2, padding=1)
        stride8 = self.stages[0](self.stem[1:](edges))
        stride16 = self.stages[1](stride8)
        stride32 = self.stages[2](stride16)
        top32 = self.reduce32(self.pool(stride32))
        top16 = self.reduce16(self.merge16(torch.cat([interpolate(top32, scale_factor=2), stride16], 1)))
        out8 = self.out8(torch.cat([interpolate(top16, scale_factor=2), stride8], 1))
        out16 = self.out16(torch.cat([self.down8(out8), top16], 1))
        out32 = self.out32(torch.cat([self.down16(out16), top32], 1))
        found = self.model[0]([out8, out16, out32])
        if self.training:
            return found | {"backbone": (stride16, stride32)}
        places = found[0].transpose(1, 2)
        return places[..., 4:], places[..., :4]
