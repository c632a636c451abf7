"""Tamper and fault detection for a camera that still delivers frames."""

from dataclasses import dataclass
from enum import StrEnum, auto

from multisec.detectors.vision.darkness import MAX_DIM_LEVEL, DarknessCause, DarknessClassifier, is_underexposed
from multisec.detectors.vision.frame_features import (
    MAX_AMPLIFIED_DARK_LEVEL,
    FloatArray,
    FrameFeatures,
    extract_features,
)
from multisec.detectors.vision.freeze import FREEZE_DELAY_S, FreezeDetector
from multisec.detectors.vision.signal_card import is_signal_card
from multisec.detectors.vision.view_tracker import ViewState, ViewTracker
from multisec.events import Frame


class CameraCondition(StrEnum):
    OK = auto()
    COVERED = auto()
    BLINDED = auto()
    DARK = auto()
    TURNED = auto()
    FROZEN = auto()
    NO_SIGNAL = auto()


CONFIRMATION_DELAYS_S = {
    CameraCondition.OK: 0.9,
    CameraCondition.COVERED: 10,
    CameraCondition.BLINDED: 10,
    CameraCondition.DARK: 10,  # longer than a camera takes to switch to infrared
    CameraCondition.TURNED: 15,
    CameraCondition.FROZEN: FREEZE_DELAY_S,
    CameraCondition.NO_SIGNAL: 10,
}
DARK_RECOVERY_DELAY_S = 2.9  # passing headlights do not end DARK
ANALYSIS_INTERVAL_S = 0.95
MAX_ELAPSED_S = 2.5  # a gap in the stream counts for no more than this
MAX_TRANSITION_S = 5  # from the loss of the view to the first frame of a condition
MIN_BLINDED_LEVEL = 215
MIN_RELIT_VIEW_FRACTION = 0.3
MAX_ASPECT_RATIO_CHANGE = 0.05

_DARKNESS_CONDITIONS = {
    DarknessCause.DUSK: CameraCondition.OK,
    DarknessCause.LIGHTS_OFF: CameraCondition.DARK,
    DarknessCause.OCCLUDER: CameraCondition.COVERED,
}


@dataclass
class _PendingCondition:
    onset_time: float
    duration_s: float = 0


class CameraMonitor:
    """Classifies about one frame a second, and reports a condition after its confirmation delay."""

    def __init__(self) -> None:
        self.condition = CameraCondition.OK
        self.onset_time = 0.0
        """The frame time at which `condition` began, before its confirmation delay."""
        self._views = ViewTracker()
        self._darkness = DarknessClassifier()
        self._freeze = FreezeDetector()
        self._darkness_cause: DarknessCause | None = None
        self._pending: dict[CameraCondition, _PendingCondition] = {}
        self._analysis_time: float | None = None
        self._view_loss_time: float | None = None
        self._last_live_grey: FloatArray | None = None
        self._aspect_ratio = 0.0

    def update(self, frame: Frame) -> None:
        if frame.still:
            return
        self._darkness.record_frame(frame.t, frame.image)
        if self._analysis_time is None:
            self.onset_time, elapsed_s = frame.t, 0.0
        else:
            elapsed_s = frame.t - self._analysis_time
            if 0 <= elapsed_s < ANALYSIS_INTERVAL_S:
                return
            elapsed_s = min(max(elapsed_s, 0), MAX_ELAPSED_S)
        self._analysis_time = frame.t

        features = extract_features(frame.image)
        self._check_aspect_ratio(frame.image.shape[1] / frame.image.shape[0])
        observed = self._classify_frame(features, frame.t, elapsed_s)
        is_repeated = self._freeze.is_frame_repeated(features.grey, elapsed_s)
        if observed is CameraCondition.OK and is_repeated and not self._darkness_cause:
            observed = CameraCondition.FROZEN
        self._confirm_condition(observed, frame.t, elapsed_s)

    def _check_aspect_ratio(self, aspect_ratio: float) -> None:
        """A stream with another aspect ratio may be cropped differently, so that no reference applies to it."""
        has_changed = abs(aspect_ratio - self._aspect_ratio) > MAX_ASPECT_RATIO_CHANGE * aspect_ratio
        if has_changed and self.condition is not CameraCondition.TURNED:
            self._views.discard_references()
            self._last_live_grey = None
        self._aspect_ratio = aspect_ratio

    def _classify_frame(self, features: FrameFeatures, t: float, elapsed_s: float) -> CameraCondition | None:
        """Return the condition that this frame shows, or None while the whole view is in motion."""
        if is_signal_card(features, self._last_live_grey):
            return CameraCondition.NO_SIGNAL
        state = ViewState.FEATURELESS if is_underexposed(features) else self._views.classify_frame(features, elapsed_s)
        if state is ViewState.MATCHED:
            if self._darkness_cause:
                self._darkness.record_recovery(t, self._darkness_cause)
            self._darkness_cause, self._view_loss_time, self._last_live_grey = None, None, features.grey
            return CameraCondition.OK
        if self._view_loss_time is None:
            self._view_loss_time = t

        is_turn_suppressed = self._views.is_turn_suppressed and self.condition is not CameraCondition.TURNED
        if state is ViewState.MOVING:
            return None
        if state is ViewState.DISPLACED or self._views.has_shifted:
            return CameraCondition.OK if is_turn_suppressed else CameraCondition.TURNED
        if features.brightness > MIN_BLINDED_LEVEL:
            return CameraCondition.BLINDED
        is_dark = self._update_darkness_cause(features)
        is_usable = not is_dark or features.textured_fraction >= MIN_RELIT_VIEW_FRACTION
        if state is ViewState.RELIT and is_usable and self._darkness_cause is not DarknessCause.OCCLUDER:
            self._views.accept_lighting()
            return CameraCondition.OK
        if is_dark and self._darkness_cause:
            return _DARKNESS_CONDITIONS[self._darkness_cause]
        return CameraCondition.COVERED

    def _update_darkness_cause(self, features: FrameFeatures) -> bool:
        """Return whether the frame is dark. The cause is classified once, and holds until the view returns."""
        median_level = features.scene_percentiles[2]
        if self._darkness_cause:
            return median_level < MAX_AMPLIFIED_DARK_LEVEL
        if median_level >= MAX_DIM_LEVEL:
            return False
        if CameraCondition.COVERED in (self.condition, *self._pending):
            self._darkness_cause = DarknessCause.OCCLUDER
        else:
            self._darkness_cause = self._darkness.classify_cause(features, self._views.reference)
        return True

    def _confirm_condition(self, observed: CameraCondition | None, t: float, elapsed_s: float) -> None:
        if observed is self.condition:
            self._pending.clear()
            return
        if observed is CameraCondition.FROZEN and self.condition is not CameraCondition.OK:
            observed = CameraCondition.OK  # the view has returned, even if it is static so far
        # Evidence for a lost view accumulates until the view returns, so that alternating conditions are confirmed
        # too. The other conditions must be observed without interruption.
        has_view = observed in (CameraCondition.OK, CameraCondition.FROZEN)
        uninterrupted = (CameraCondition.OK, CameraCondition.FROZEN, CameraCondition.TURNED)
        self._pending = {
            condition: pending
            for condition, pending in self._pending.items()
            if condition is observed or not (has_view or condition in uninterrupted)
        }
        if observed is None:
            return
        if observed in self._pending:
            self._pending[observed].duration_s += elapsed_s
        else:
            loss_time = t if self._view_loss_time is None else self._view_loss_time
            self._pending[observed] = _PendingCondition(loss_time if 0 <= t - loss_time <= MAX_TRANSITION_S else t)

        is_dark_recovery = self.condition is CameraCondition.DARK and observed is CameraCondition.OK
        delay_s = DARK_RECOVERY_DELAY_S if is_dark_recovery else CONFIRMATION_DELAYS_S[observed]
        if self._pending[observed].duration_s >= delay_s:
            self.condition, self.onset_time = observed, self._pending[observed].onset_time
            self._pending.clear()
            if observed is CameraCondition.TURNED:
                self._views.record_turn()
