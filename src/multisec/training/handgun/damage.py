"""Makes a good picture look like a cheap camera's."""

import cv2
import numpy as np
from numpy.typing import NDArray

from multisec.events import Image


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """A random factor, as likely to be halved as doubled."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def damage(image: Image, rng: np.random.Generator, blurs: bool = True) -> Image:
    """Light, colour, focus, noise and compression. Under infrared light there is no colour, and cloth turns pale."""
    saturation = 0 if rng.random() < 0.25 else rng.uniform(0.4, 1.3)
    grey = rng.dirichlet([1, 3, 3]) if saturation == 0 else np.array([0.114, 0.587, 0.299])
    colours = saturation * np.eye(3) + (1 - saturation) * grey
    contrast = rng.uniform(0.55, 1.25) * rng.normal(1, 0.05 * saturation, (3, 1))
    result = cv2.transform(image, np.column_stack([contrast * colours, np.full(3, rng.uniform(-20, 40))]))
    if rng.random() < 0.3:
        result = cv2.LUT(result, (255 * np.linspace(0, 1, 256) ** between(rng, 0.55, 1.7)).astype(np.uint8))
    if blurs and rng.random() < 0.35:
        blurred = cv2.GaussianBlur(result, (5, 5), sigmaX=rng.uniform(0.3, 1.3), sigmaY=rng.uniform(0.3, 1.3))
        result = blurred if rng.random() < 0.8 else cv2.addWeighted(result, 2.2, blurred, -1.2, 0)  # or oversharpened
    elif blurs and rng.random() < 0.2:
        result = cv2.filter2D(result, -1, _streak(rng))
    if rng.random() < 0.2:
        noise = rng.standard_normal((*image.shape[:2], 1), np.float32) * rng.uniform(2, 9)
        result = (result + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        encoded = cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20 if blurs else 50, 85))])[
            1
        ]
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)
    return np.asarray(result, np.uint8)


def _streak(rng: np.random.Generator) -> NDArray[np.float32]:
    """The blur of something that moves during a long exposure."""
    kernel, (x, y) = np.zeros((5, 5), np.float32), rng.integers(-2, 3, 2).tolist()
    cv2.line(kernel, (2 - x, 2 - y), (2 + x, 2 + y), [1])
    return np.asarray(kernel / kernel.sum(), np.float32)
