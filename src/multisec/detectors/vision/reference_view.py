"""A running average of one camera view, and its comparison with the current frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from multisec.detectors.vision.frame_features import (
    HEIGHT_PX,
    MIN_EDGE_RMS,
    WIDTH_PX,
    BoolArray,
    FloatArray,
    FrameFeatures,
    compute_area_fraction,
    compute_correlation,
    compute_tile_means,
)

ADAPTATION_TIME_S = 60
MIN_TILE_CORRELATION = 0.55
MIN_RELATIVE_CONTRAST = 0.15  # of the reference's, after gain compensation; a smeared lens is below it
MIN_LIT_LEVEL = 40  # a featureless tile below this grey level is unlit, and does not overwrite the reference
MAX_UNCHANGED_DIFFERENCE = 5  # grey levels
MIN_LIGHTING_RATIO = 2.5
MIN_EDGE_OVERLAP = 0.08
MIN_REGISTERED_AREA = 0.08
MIN_REGISTERED_FRACTION = 0.4
MAX_REFINED_FRACTION = 0.4  # above it, a translation is accurate enough
MIN_INITIAL_FRACTION = 0.15  # below it, the estimated translation is a chance peak
MAX_ROLL_DEGREES = 8
MAX_SCALE_CHANGE = 0.12

_FLOW_POINTS = np.array([(x, y) for x in range(16, WIDTH_PX, 16) for y in range(16, HEIGHT_PX, 16)], np.float32)


@dataclass(frozen=True)
class Alignment:
    """A similarity transform from the current frame to the reference, in thumbnail pixels."""

    x_px: float = 0
    y_px: float = 0
    roll_degrees: float = 0
    scale: float = 1

    @property
    def displacement(self) -> float:
        """The translation as a fraction of the view."""
        return float(np.hypot(self.x_px / WIDTH_PX, self.y_px / HEIGHT_PX))

    def warp_image(self, image: FloatArray) -> FloatArray:
        if self == IDENTITY:
            return image
        matrix = cv2.getRotationMatrix2D((WIDTH_PX / 2, HEIGHT_PX / 2), self.roll_degrees, self.scale).astype(float)
        matrix[:, 2] += np.array([self.x_px, self.y_px])
        return np.asarray(cv2.warpAffine(image, matrix, (WIDTH_PX, HEIGHT_PX)), np.float32)


IDENTITY = Alignment()


@dataclass(frozen=True)
class Comparison:
    alignment: Alignment
    tile_correlations: FloatArray
    reference_tiles: BoolArray
    """Tiles that are textured in the reference, and neither masked nor out of frame now."""
    matched_area: float
    matched_fraction: float
    """`matched_area` relative to the area of `reference_tiles`."""


class ReferenceView:
    def __init__(self, features: FrameFeatures) -> None:
        self.edges, self.grey = features.edges.copy(), features.grey.copy()
        self.alignment = IDENTITY
        self.age_s = 0.0
        self._is_monochrome = features.is_monochrome

    def compare_frame(self, features: FrameFeatures, alignment: Alignment | None = None) -> Comparison:
        """Correlate the edges of each tile. The sign is ignored, because infrared inverts some contrasts."""
        alignment = alignment or self.alignment
        edges, mask = alignment.warp_image(features.edges), alignment.warp_image(features.scene_mask)
        reference_edges = self.edges * mask
        rms = np.sqrt(compute_tile_means(edges * edges))
        reference_rms = np.sqrt(compute_tile_means(reference_edges * reference_edges))
        correlations = compute_tile_means(edges * reference_edges) / (rms * reference_rms + 1e-3)
        gain = min(1.0, features.brightness / (cv2.mean(self.grey)[0] + 1))
        reference_tiles = reference_rms > MIN_EDGE_RMS
        matched_area = compute_area_fraction(
            reference_tiles
            & (np.abs(correlations) > MIN_TILE_CORRELATION)
            & (rms > MIN_RELATIVE_CONTRAST * gain * reference_rms)
        )
        matched_fraction = matched_area / max(compute_area_fraction(reference_tiles), 1e-3)
        return Comparison(alignment, correlations, reference_tiles, matched_area, matched_fraction)

    def register_frame(
        self, features: FrameFeatures, baseline: Comparison, *, translation_only: bool = False
    ) -> Comparison | None:
        """Estimate how the view has moved. Return None unless the result clearly matches better than `baseline`."""
        translation = _estimate_translation(self.edges, features.edges)
        best = baseline if translation == baseline.alignment else self.compare_frame(features, translation)
        if not translation_only and max(best.matched_fraction, baseline.matched_fraction) < MAX_REFINED_FRACTION:
            # A bump may also roll the camera, and the infrared filter may change its focal length.
            initial = translation if best.matched_fraction > MIN_INITIAL_FRACTION else IDENTITY
            if similarity := _estimate_similarity(self.edges, features.edges, initial):
                best = max(best, self.compare_frame(features, similarity), key=lambda result: result.matched_area)
        is_better = best.matched_fraction > max(MIN_REGISTERED_FRACTION, baseline.matched_fraction + 0.2)
        return best if is_better and best.matched_area > max(MIN_REGISTERED_AREA, baseline.matched_area) else None

    def learn_frame(self, features: FrameFeatures, comparison: Comparison, elapsed_s: float) -> None:
        self.alignment = comparison.alignment
        self.age_s += elapsed_s
        rate = elapsed_s / min(self.age_s + 1, ADAPTATION_TIME_S)
        is_lit = features.textured_tiles | (compute_tile_means(features.grey) > MIN_LIT_LEVEL)
        # Keep the reference's polarity, or a tile with inverted contrast would average to zero.
        polarity = np.where(comparison.tile_correlations < -MIN_TILE_CORRELATION, -1, 1)
        rates = self.alignment.warp_image(_expand_tiles(rate * is_lit.astype(np.float32)))
        edges = self.alignment.warp_image(features.edges) * _expand_tiles(polarity.astype(np.float32))
        self.edges += rates * (edges - self.edges)
        self.grey += rates * (self.alignment.warp_image(features.grey) - self.grey)
        self._is_monochrome = features.is_monochrome

    def has_similar_brightness(self, features: FrameFeatures) -> bool:
        return 1 / MIN_LIGHTING_RATIO < (features.brightness + 1) / (cv2.mean(self.grey)[0] + 1) < MIN_LIGHTING_RATIO

    def is_infrared_switch(self, features: FrameFeatures) -> bool:
        """Whether chroma appeared or vanished while some edges stayed in position, unlike a turn to a grey wall."""
        return features.is_monochrome != self._is_monochrome and self.compute_edge_overlap(features) > MIN_EDGE_OVERLAP

    def compute_edge_overlap(self, features: FrameFeatures) -> float:
        """Correlate the positions of edges, whatever their polarity, strength or local density."""
        magnitudes = (np.sqrt(np.abs(edges)) for edges in (self.edges, self.alignment.warp_image(features.edges)))
        reference_ridges, ridges = (magnitude - cv2.blur(magnitude, (11, 11)) for magnitude in magnitudes)
        return compute_correlation(reference_ridges, ridges * self.alignment.warp_image(features.scene_mask))

    def compute_unchanged_fraction(self, features: FrameFeatures) -> float:
        """Return the area with unchanged grey levels, which is the only evidence that a featureless wall gives."""
        difference = np.abs(self.alignment.warp_image(features.grey) - self.grey)
        return compute_area_fraction(compute_tile_means(difference) < MAX_UNCHANGED_DIFFERENCE)

    def has_residual_structure(self, features: FrameFeatures) -> bool:
        """Whether a dark frame still correlates with this view, in its edges or, after compression, in its shading."""
        comparison = self.compare_frame(features)
        correlations = comparison.tile_correlations[comparison.reference_tiles]
        if correlations.size and np.median(correlations) > 0.15:
            return True
        is_scene = compute_tile_means(features.scene_mask) > 0.99
        shading, reference_shading = compute_tile_means(features.grey), compute_tile_means(self.grey)
        return int(is_scene.sum()) >= 20 and compute_correlation(shading[is_scene], reference_shading[is_scene]) > 0.75


def _estimate_translation(reference_edges: FloatArray, edges: FloatArray) -> Alignment:
    # Clipping keeps one high-contrast object from dominating the cross-correlation.
    reference_spectrum, spectrum = cv2.dft(np.clip(reference_edges, -3, 3)), cv2.dft(np.clip(edges, -3, 3))
    surface = cv2.idft(cv2.mulSpectrums(reference_spectrum, spectrum, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
    x_px, y_px = cv2.minMaxLoc(np.abs(surface))[3]
    return Alignment(
        (x_px + WIDTH_PX // 2) % WIDTH_PX - WIDTH_PX // 2, (y_px + HEIGHT_PX // 2) % HEIGHT_PX - HEIGHT_PX // 2
    )


def _estimate_similarity(reference_edges: FloatArray, edges: FloatArray, initial: Alignment) -> Alignment | None:
    """Fit a transform to the optical flow of the edge magnitudes, which are independent of polarity."""
    reference_image, image = (
        cv2.convertScaleAbs(cv2.blur(np.sqrt(magnitude / (magnitude.mean() + 1e-3)), (3, 3)), alpha=80)
        for magnitude in (np.abs(reference_edges), np.abs(edges))
    )
    points, is_tracked, _ = cv2.calcOpticalFlowPyrLK(
        reference_image,
        image,
        _FLOW_POINTS,
        _FLOW_POINTS - np.array([initial.x_px, initial.y_px], np.float32),
        winSize=(16, 16),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.1),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    indices = np.flatnonzero(is_tracked)
    if len(indices) < 6:
        return None
    matrix, _ = cv2.estimateAffinePartial2D(
        points[indices], _FLOW_POINTS[indices], ransacReprojThreshold=1.2, maxIters=100
    )
    if matrix is None:
        return None
    center = np.array([WIDTH_PX / 2, HEIGHT_PX / 2])
    x_px, y_px = (matrix[:, :2] @ center + matrix[:, 2] - center).tolist()
    roll_degrees, scale = float(np.degrees(np.arctan2(matrix[0, 1], matrix[0, 0]))), float(np.hypot(*matrix[0, :2]))
    is_plausible = abs(roll_degrees) <= MAX_ROLL_DEGREES and abs(scale - 1) <= MAX_SCALE_CHANGE
    return Alignment(x_px, y_px, roll_degrees, scale) if is_plausible else None


def _expand_tiles(tiles: FloatArray) -> FloatArray:
    return np.asarray(cv2.resize(tiles, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_NEAREST), np.float32)
