"""Per-frame features for camera monitoring, computed on a fixed-size thumbnail and independent of the resolution."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from multisec.events import Image

type FloatArray = NDArray[np.float32]
type BoolArray = NDArray[np.bool_]

WIDTH_PX, HEIGHT_PX, TILE_PX = 160, 96, 16
GRID_SIZE = (WIDTH_PX // TILE_PX, HEIGHT_PX // TILE_PX)

# The top and bottom rows count less, because they hold letterbox edges and any overlay that the mask misses.
TILE_WEIGHTS = np.ones(GRID_SIZE[::-1], np.float32)
TILE_WEIGHTS[[0, -1]] = 0.5
TILE_WEIGHTS /= TILE_WEIGHTS.sum()

MIN_EDGE_RMS = 0.9  # grey levels, for a tile to count as textured
MIN_SHARPNESS = 0.06  # edge RMS over the tile's standard deviation; a defocused occluder is below it
NOISE_LEAKAGE = 0.11  # upper bound on white noise's energy in the edge band, relative to the band above it
MAX_NOISE_ENERGY_RATIO = 2.5  # between the highest tiles and the lower quartile
MAX_AMPLIFIED_DARK_LEVEL = 100  # automatic gain raises the noise floor of a dark image
MIN_STROKE_CONTRAST = 70  # grey levels between an overlay's stroke and its surroundings
MAX_OVERLAY_FRACTION = 0.3

_STROKE_KERNEL = np.ones((5, 5), np.uint8)
_OVERLAY_KERNEL = np.ones((9, 11), np.uint8)


def compute_tile_means(values: FloatArray) -> FloatArray:
    return np.asarray(cv2.resize(values, GRID_SIZE, interpolation=cv2.INTER_AREA), np.float32)


def compute_area_fraction(tiles: BoolArray) -> float:
    """Return the weighted fraction of the image that the selected `tiles` cover."""
    return float(TILE_WEIGHTS[tiles].sum())


def compute_correlation(first: FloatArray, second: FloatArray) -> float:
    """Return the Pearson correlation, or 0 if either array is constant."""
    first, second = first - first.mean(), second - second.mean()
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-3))


@dataclass(frozen=True)
class FrameFeatures:
    color: Image
    """BGR, point-sampled at twice the thumbnail's size, which preserves the contrast of thin strokes."""
    grey: FloatArray
    edges: FloatArray
    """Band-pass filtered `grey`, zero under overlays."""
    scene_mask: FloatArray
    """0 under overlays such as an on-screen clock, otherwise 1."""
    textured_tiles: BoolArray
    brightness: float

    @cached_property
    def textured_fraction(self) -> float:
        return compute_area_fraction(self.textured_tiles)

    @cached_property
    def is_monochrome(self) -> bool:
        """Whether the image has no chroma, as in a camera's infrared mode."""
        pixels = self.color[4::8, 4::8].astype(np.int16)
        return bool(np.abs(pixels[..., 0] - pixels[..., 2]).mean() < 2)

    @cached_property
    def scene_percentiles(self) -> tuple[float, float, float, float, float]:
        """The 5th, 25th, 50th, 75th and 95th percentiles of the grey level outside overlays."""
        smoothed = cv2.blur(self.grey, (4, 4))[2::4, 2::4]
        values = np.sort(smoothed[self.scene_mask[2::4, 2::4] > 0])
        p5, p25, p50, p75, p95 = (float(values[len(values) * percent // 100]) for percent in (5, 25, 50, 75, 95))
        return p5, p25, p50, p75, p95


def extract_features(image: Image) -> FrameFeatures:
    color = np.asarray(cv2.resize(image, (2 * WIDTH_PX, 2 * HEIGHT_PX)), np.uint8)
    sampled = np.asarray(cv2.cvtColor(color, cv2.COLOR_BGR2GRAY), np.uint8)
    grey = cv2.resize(sampled, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA).astype(np.float32)
    scene_mask = _compute_scene_mask(sampled)
    smoothed = np.asarray(cv2.GaussianBlur(grey, (5, 5), 0.9), np.float32)
    edges = (smoothed - np.asarray(cv2.GaussianBlur(grey, (13, 13), 2.5), np.float32)) * scene_mask

    edge_energy = compute_tile_means(edges * edges)
    noise_energy = NOISE_LEAKAGE * compute_tile_means((grey - smoothed) ** 2 * scene_mask)
    tile_means = compute_tile_means(grey)
    tile_variance = compute_tile_means(grey * grey) - tile_means**2
    textured_tiles = edge_energy - noise_energy > np.maximum(MIN_EDGE_RMS**2, MIN_SHARPNESS**2 * tile_variance)
    brightness = float(tile_means.mean())
    if brightness < MAX_AMPLIFIED_DARK_LEVEL and _is_uniform_noise(edge_energy, scene_mask):
        textured_tiles[:] = False
    return FrameFeatures(color, grey, edges, scene_mask, textured_tiles, brightness)


def _is_uniform_noise(edge_energy: FloatArray, scene_mask: FloatArray) -> bool:
    """Amplified sensor noise has about the same energy in every tile, which a scene does not."""
    energies = np.sort(edge_energy[compute_tile_means(scene_mask) > 0.9])
    return len(energies) >= 20 and bool(energies[-3] < MAX_NOISE_ENERGY_RATIO * energies[len(energies) // 4])


def _compute_scene_mask(sampled: Image) -> FloatArray:
    """Mask thin near-white or near-black strokes: an overlay survives every kind of tamper, so it is no evidence."""
    is_white = (cv2.morphologyEx(sampled, cv2.MORPH_TOPHAT, _STROKE_KERNEL) > MIN_STROKE_CONTRAST) & (sampled > 190)
    is_black = (cv2.morphologyEx(sampled, cv2.MORPH_BLACKHAT, _STROKE_KERNEL) > 2 * MIN_STROKE_CONTRAST) & (
        sampled < 50
    )
    strokes = cv2.resize((is_white | is_black).view(np.uint8) * 255, (WIDTH_PX, HEIGHT_PX))
    overlay = cv2.dilate(strokes, _OVERLAY_KERNEL)
    if cv2.countNonZero(overlay) > MAX_OVERLAY_FRACTION * overlay.size:
        # Most of these strokes belong to a high-contrast scene. Keep the mask only where overlays usually are.
        overlay[TILE_PX:-TILE_PX] = 0
    return np.asarray(overlay == 0, np.float32)
