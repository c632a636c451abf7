"""Decides whether a frame shows the camera's reference view, and when a new view replaces that reference."""

from collections import deque
from enum import Enum, auto

from multisec.detectors.vision.frame_features import FrameFeatures
from multisec.detectors.vision.reference_view import Comparison, ReferenceView

MIN_TEXTURED_FRACTION = 0.06  # of the image; below it a frame is featureless whatever the reference
MIN_NEW_TEXTURE_FRACTION = 0.16  # of the image; unmatched texture below it is an occluder's outline
MIN_VIEW_FRACTION = 0.2  # textured part of the image, for a new view to be usable
MIN_MATCHED_FRACTION = 0.24  # of the reference's texture
MIN_TEXTURED_MATCHED_FRACTION = 0.13  # the same, where the rest of the frame is textured too, as a person is
ALIGNED_MATCHED_FRACTION = 0.7  # above it, registration is skipped
MIN_UNCHANGED_FRACTION = 0.3
MIN_TURN_DISPLACEMENT = 0.12  # of the view
MAX_STATIONARY_DISPLACEMENT = 0.04
MIN_STATIONARY_FRACTION = 0.35

MIN_REFERENCE_AGE_S = 2.5
REGISTRATION_INTERVAL_S = 3  # limits the CPU time in a crowd, or once the view is lost
NEW_LIGHTING_DELAY_S = 10
NEW_VIEW_DELAY_S = 300
MOTION_TIMEOUT_S = 60
MAX_CONSECUTIVE_TURNS = 2
TURN_COUNT_RESET_S = 600
MAX_PREVIOUS_VIEWS = 2


class ViewState(Enum):
    MATCHED = auto()
    FEATURELESS = auto()
    DISPLACED = auto()
    """A different, stationary view."""
    MOVING = auto()
    """Textured, but neither the reference nor stationary."""
    RELIT = auto()
    """Unmatched under lighting so different from every reference's that the mismatch proves nothing."""


class ViewTracker:
    def __init__(self) -> None:
        self.reference: ReferenceView | None = None
        self.has_shifted = False
        """Whether the reference was found displaced since it last matched."""
        self._previous_views: deque[ReferenceView] = deque(maxlen=MAX_PREVIOUS_VIEWS)
        self._candidate: ReferenceView | None = None
        self._registration_due_s = self._moving_s = self._matched_s = self._unmatched_s = 0.0
        self._turn_count = 0

    def record_turn(self) -> None:
        """Count a reported turn. A patrolling camera reaches MAX_CONSECUTIVE_TURNS, which suspends the reports."""
        self._turn_count += 1

    def discard_references(self) -> None:
        self.reference = self._candidate = None
        self._previous_views.clear()

    def classify_frame(self, features: FrameFeatures, elapsed_s: float) -> ViewState:
        """Classify the frame, and adapt the reference to it if it matches."""
        is_featureless = features.textured_fraction < MIN_TEXTURED_FRACTION
        if self.reference is None:
            return ViewState.FEATURELESS if is_featureless else self._adopt_view(ReferenceView(features))
        comparison = self.reference.compare_frame(features)
        if self._match_reference(self.reference, comparison, features, elapsed_s) or self._match_previous_view(
            features
        ):
            self._candidate, self.has_shifted, self._moving_s = None, False, 0
            self._matched_s, self._unmatched_s = self._matched_s + elapsed_s, 0
            if self._matched_s >= TURN_COUNT_RESET_S:
                self._turn_count = 0
            return ViewState.MATCHED
        self._matched_s, self._unmatched_s = 0, self._unmatched_s + elapsed_s
        is_established = self.reference.age_s >= MIN_REFERENCE_AGE_S
        if is_featureless or (is_established and not _has_new_texture(features, comparison) and not self.has_shifted):
            self._candidate = None
            return ViewState.FEATURELESS
        if not is_established:
            return self._adopt_view(ReferenceView(features))
        return self._track_candidate(self.reference, features, elapsed_s)

    def accept_lighting(self) -> None:
        """Adopt a RELIT view once it has been stationary for NEW_LIGHTING_DELAY_S."""
        if self._candidate and self._candidate.age_s >= NEW_LIGHTING_DELAY_S:
            self._adopt_view(self._candidate)

    @property
    def is_turn_suppressed(self) -> bool:
        return self._turn_count >= MAX_CONSECUTIVE_TURNS

    def _match_reference(
        self, reference: ReferenceView, comparison: Comparison, features: FrameFeatures, elapsed_s: float
    ) -> bool:
        self._registration_due_s -= elapsed_s
        is_partial_match = comparison.matched_fraction >= MIN_MATCHED_FRACTION
        is_urgent = self.has_shifted if is_partial_match else self._unmatched_s < REGISTRATION_INTERVAL_S
        if (
            comparison.matched_fraction < ALIGNED_MATCHED_FRACTION
            and features.textured_fraction >= MIN_TEXTURED_FRACTION
            and reference.age_s >= MIN_REFERENCE_AGE_S
            and (is_urgent or self._registration_due_s <= 0)
        ):
            self._registration_due_s = REGISTRATION_INTERVAL_S
            registered = reference.register_frame(features, comparison)
            if registered and registered.alignment.displacement >= MIN_TURN_DISPLACEMENT:
                self.has_shifted = True
                return False
            comparison = registered or comparison
        if not self._is_match(reference, comparison, features):
            return False
        reference.learn_frame(features, comparison, elapsed_s)
        return True

    def _is_match(self, reference: ReferenceView, comparison: Comparison, features: FrameFeatures) -> bool:
        if reference.age_s < MIN_REFERENCE_AGE_S or self.has_shifted:
            # Edges parallel to the motion match at any displacement, so a few matching tiles are not enough.
            return comparison.matched_fraction >= 0.5
        if comparison.matched_area < MIN_TEXTURED_FRACTION / 2 and features.textured_fraction < MIN_TEXTURED_FRACTION:
            return False
        min_fraction = MIN_TEXTURED_MATCHED_FRACTION if _has_new_texture(features, comparison) else MIN_MATCHED_FRACTION
        return comparison.matched_fraction >= min_fraction or (
            features.textured_fraction >= MIN_TEXTURED_FRACTION
            and reference.compute_unchanged_fraction(features) >= MIN_UNCHANGED_FRACTION
        )

    def _match_previous_view(self, features: FrameFeatures) -> bool:
        for view in self._previous_views:
            if view.compare_frame(features).matched_fraction >= 0.5:
                self._previous_views.remove(view)
                self._adopt_view(view)
                return True
        return False

    def _track_candidate(self, reference: ReferenceView, features: FrameFeatures, elapsed_s: float) -> ViewState:
        if self._candidate and (comparison := _find_stationary_match(self._candidate, features)):
            self._candidate.learn_frame(features, comparison, elapsed_s)
        else:
            self._candidate = ReferenceView(features)
        candidate = self._candidate
        is_comparable = any(view.has_similar_brightness(features) for view in (reference, *self._previous_views))
        if not self.has_shifted and (not is_comparable or reference.is_infrared_switch(features)):
            return ViewState.RELIT
        if candidate.age_s >= NEW_VIEW_DELAY_S and features.textured_fraction >= MIN_VIEW_FRACTION:
            return self._adopt_view(candidate)
        self._moving_s = 0 if candidate.age_s >= NEW_LIGHTING_DELAY_S else self._moving_s + elapsed_s
        if self._moving_s >= MOTION_TIMEOUT_S:
            self._turn_count = MAX_CONSECUTIVE_TURNS
            return self._adopt_view(candidate)
        return ViewState.DISPLACED if candidate.age_s else ViewState.MOVING

    def _adopt_view(self, view: ReferenceView) -> ViewState:
        if self.reference and self.reference.age_s >= MIN_REFERENCE_AGE_S:
            self._previous_views.append(self.reference)
        self.reference, self._candidate, self.has_shifted, self._moving_s = view, None, False, 0
        return ViewState.MATCHED


def _has_new_texture(features: FrameFeatures, comparison: Comparison) -> bool:
    return features.textured_fraction - comparison.matched_area >= MIN_NEW_TEXTURE_FRACTION


def _find_stationary_match(candidate: ReferenceView, features: FrameFeatures) -> Comparison | None:
    comparison = candidate.compare_frame(features)
    if comparison.matched_fraction < ALIGNED_MATCHED_FRACTION:
        comparison = candidate.register_frame(features, comparison, translation_only=True) or comparison
    is_stationary = comparison.alignment.displacement <= MAX_STATIONARY_DISPLACEMENT
    return comparison if is_stationary and comparison.matched_fraction >= MIN_STATIONARY_FRACTION else None
