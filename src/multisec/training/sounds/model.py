"""YAMNet's network, with this project's classes."""

import torch
from torch import Tensor, nn

from multisec.training.frontend import Mel

WINDOW = 15_600  # samples: 0.975 s
# Each class starts from the nearest of YAMNet's, by its place in YAMNet's label list.
EVENTS = {
    "scream": 11,  # Screaming
    "drone": 332,  # Propeller, airscrew
    "gunshot": 421,  # Gunshot, gunfire
    "glass_break": 437,  # Shatter
    "explosion": 420,  # Explosion
    "door_slam": 352,  # Slam
    "siren": 390,  # Siren
    "smoke_alarm": 393,  # Smoke detector, smoke alarm
    "baby_cry": 20,  # Baby cry, infant cry
    "dog_bark": 70,  # Bark
    "car_horn": 302,  # Vehicle horn, car horn, honking
    "doorbell": 349,  # Doorbell
}
# These have no labelled clips. Each is the likeliest of four of YAMNet's classes, which training keeps as they were.
EVERYDAY = {
    "voices": (0, 13, 64, 65),  # Speech, laughter, crowd, babble
    "traffic": (294, 301, 320, 321),  # Vehicle, car, motorcycle, traffic noise
    "music": (24, 132, 133, 262),  # Singing, music, musical instrument, background music
    "whistle": (35, 324, 396, 397),  # Whistling, train whistle, whistle, steam whistle
    "children": (1, 10, 29, 66),  # A child's speech, shouting, singing, playing
    "machines": (337, 363, 371, 412),  # Engine, blender, vacuum cleaner, tools
}
LABELS = (*EVENTS, *EVERYDAY)
ROWS = [*EVENTS.values(), *(row for rows in EVERYDAY.values() for row in rows)]
# Channels and stride of each separable block.
BLOCKS = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1))
FROZEN_STAGES = 6
USUAL_PEAK, MOST_GAIN = 0.5, 30  # each window is brought to that peak, unless it is very faint


class SoundNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mel = Mel(64, 125, 7500)
        stages, channels = [nn.Sequential(*_convolution(1, 32, 2))], 32
        for width, stride in BLOCKS:
            depthwise = [layer.requires_grad_(False) for layer in _convolution(channels, channels, stride)]
            stages.append(nn.Sequential(*depthwise, nn.Conv2d(channels, width, 1), nn.ReLU6()))
            channels = width
        self.stages = nn.Sequential(*stages)
        self.stages[:FROZEN_STAGES].requires_grad_(False)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(channels, len(ROWS)))

    def patch(self, samples: Tensor) -> Tensor:
        gain = USUAL_PEAK / samples.abs().amax(1).clip(min=USUAL_PEAK / MOST_GAIN)
        patch: Tensor = (self.mel(samples) * gain[:, None, None] + 0.001).log()[:, None]
        return patch

    def stem(self, samples: Tensor) -> Tensor:
        """The part that training leaves alone."""
        early: Tensor = self.stages[:FROZEN_STAGES](self.patch(samples))
        return early

    def embedding(self, early: Tensor) -> Tensor:
        late: Tensor = self.stages[FROZEN_STAGES:](early)
        return late.mean((2, 3))

    def scores(self, embedding: Tensor) -> Tensor:
        events, everyday = self.head(embedding).tensor_split([len(EVENTS)], 1)
        return torch.cat([events, everyday.unflatten(1, (len(EVERYDAY), -1)).amax(2)], 1).sigmoid()

    def forward(self, samples: Tensor) -> Tensor:
        return self.scores(self.embedding(self.stem(samples)))[:, None]


def _convolution(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    # At stride 2, TensorFlow pads only after the last row and column.
    padding = [nn.ZeroPad2d((0, 1, 0, 1))] if stride == 2 else []
    return [*padding, nn.Conv2d(inputs, outputs, 3, stride, padding=2 - stride, groups=inputs), nn.ReLU6()]
