"""ultralytics' own models, behind the input and outputs that the finder has."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import torch
from torch import Tensor, nn
from ultralytics.nn.tasks import DetectionModel, load_checkpoint

from multisec.errors import MultisecError
from multisec.training.handgun.pictures import HANDGUN, LABELS, label_named


class Stock(nn.Module):
    """Takes BGR bytes (batch x height x width x 3), each side a multiple of 32."""

    def __init__(self, net: Any) -> None:
        super().__init__()
        self.net = net
        self.args = SimpleNamespace(box=5.0, cls=1.0, dfl=1.0)
        head = self.model[-1]
        head.dynamic, head.xyxy, head.end2end = True, True, False
        self._classes = [
            [number for number, name in net.names.items() if label_named(name) == label] for label in range(len(LABELS))
        ]

    @property
    def model(self) -> Any:
        """ultralytics' loss looks for the head here, and for its gains under `args`."""
        return self.net.model

    @property
    def labels(self) -> list[str]:
        return [label for label, classes in zip(LABELS, self._classes, strict=True) if classes]

    @classmethod
    def new(cls, name: str) -> Self:
        net = DetectionModel(f"{name}.yaml", nc=len(LABELS), verbose=False)
        net.names = dict(enumerate(LABELS))
        return cls(net)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():  # ultralytics would try to download it
            raise MultisecError(f"There is no file {path}. Give the best.pt that ultralytics' training left.")
        try:
            net = load_checkpoint(str(path), fuse=False)[0]
        except Exception as error:  # unpickling may raise anything
            raise MultisecError(f"{path} is not a model that the `ultralytics` package saved.") from error
        if type(net) is not DetectionModel:
            raise MultisecError(f"{path} is a {type(net).__name__}. Give a YOLO model for the task `detect`.")
        if HANDGUN not in map(label_named, net.names.values()):
            known = ", ".join(list(net.names.values())[:10])
            raise MultisecError(f"{path} has no class called handgun, pistol or gun. It has: {known}.")
        return cls(net.float())

    def forward(self, pixels: Tensor) -> Any:
        """In training, the head's raw output. Otherwise scores (batch x places x labels) and their corner boxes."""
        found = self.net(pixels.permute(0, 3, 1, 2).float().flip(1) / 255)
        if self.training:
            return found
        places = found[0].transpose(1, 2)
        scores = [places[..., 4:][..., classes].amax(-1) for classes in self._classes if classes]
        return torch.stack(scores, -1), places[..., :4]
