"""Where training runs, and at what precision."""

import torch
from torch import Tensor, nn


def pick_device() -> torch.device:
    torch.set_flush_denormal(True)  # pretrained weights hold denormal numbers, which slow a CPU several times over
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())


class _CpuDepthwise(nn.Conv2d):
    """The same result, by the paths on which torch's backward pass is not several times slower."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.requires_grad):
            return super().forward(input)
        if self.weight.requires_grad:
            with torch.autocast("cpu", enabled=False):
                return super().forward(input.float()).to(input.dtype)
        dense = nn.functional.conv2d(input, self.weight, self.bias, 1, self.padding, groups=self.groups)
        return dense[..., :: self.stride[0], :: self.stride[1]].contiguous(memory_format=torch.channels_last)


def speed_up_depthwise(model: nn.Module) -> None:
    for layer in model.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1 and layer.weight.is_cpu:
            layer.__class__ = _CpuDepthwise
