"""The first stage, which is always on. It says when a word may just have ended."""

import numpy as np

from multisec.detectors.keywords.search import FRAME_SAMPLES, Search
from multisec.detectors.model import Model
from multisec.events import Samples, Word

HOP = 6 * FRAME_SAMPLES  # 0.12 s
HOLD_HOPS = 4  # for so long after a proposal, only a better match of that spelling makes another
BLANK_BIAS = 1.3
KEENER = 10.0  # the further cost that is allowed where a word is likely: before a pause, or after an opening word
LONE_VERB = 2.0  # the margin that a verb needs without one. Talk is full of near misses, and it commands nothing


class Spotter:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._search = Search(model.about["proposed"], BLANK_BIAS)
        self._state = np.zeros(model.about["state"], np.float32)
        self._margins = np.full((HOLD_HOPS + 2, len(self._search.labels)), -np.inf)
        """Each spelling's best in each of the latest hops."""
        self._speaking = False
        verbs = np.isin(self._search.labels, [Word.ARM, Word.DISARM])
        self._unexpected = np.where(verbs, LONE_VERB, -KEENER), np.where(verbs, LONE_VERB, 0)

    def proposes(self, sound: Samples, expectant: bool) -> bool:
        """Takes the stream's latest sound, HOP samples further each time. True one hop after a match has peaked."""
        odds, self._state = self._model.raw(sound[-self._model.about["takes"] :], state=self._state)
        self._margins[:-1] = self._margins[1:]
        self._margins[-1] = self._search.follow(odds).max(0)
        was_speaking, self._speaking = self._speaking, bool((odds[:, 1:].max(1) > odds[:, 0] - BLANK_BIAS).any())
        at_a_pause, at_a_peak = (-KEENER, -KEENER) if expectant else self._unexpected
        if was_speaking and not self._speaking and (self._margins[-3:] >= at_a_pause).any():
            return True
        peaks = self._margins[-2]
        return bool(((peaks >= at_a_peak) & (peaks >= self._margins.max(0))).any())
