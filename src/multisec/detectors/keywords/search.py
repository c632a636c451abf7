"""Finds words in what a model spells out."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from multisec.events import SAMPLE_RATE

BLANK, BOUNDARY = "_", "|"
SOUNDS = f"{BLANK}{BOUNDARY}aeioubdgptkfsxʃmnlry"
FRAME_SAMPLES = SAMPLE_RATE // 50  # both models give the odds of each sound for each 20 ms
WORST_COST = 9.0  # of one frame, so that one misheard sound does not rule a word out
PAUSE_COST = 0.02  # of each frame between two sounds of a word
PARTING_COST = 4.0  # of a word boundary that is heard and should not be, or the other way round

Scores = NDArray[np.float32]
Spellings = Mapping[str, Mapping[str, float]]
"""For each label, the ways it may sound, each with the cost that it is allowed."""
RIVAL = ""  # the label of other words that sound alike. They are never found, but hide a word that fits worse.


class Match(NamedTuple):
    label: str
    first: int
    last: int
    """The frames of its first and its last sound."""
    margin: float


class Search:
    """Viterbi search for all spellings at once, from any frame to any later one.

    A path's cost is how much less likely it is, in nats, than the model's own best spelling. Its margin is its
    allowance less its cost, so a word is there if its margin is not negative.

    Unsure which sound it hears, a model would rather name none, so `blank_bias` is taken from the odds of that.
    """

    def __init__(self, spellings: Spellings, blank_bias: float = 0.5) -> None:
        self._blank_bias = blank_bias
        self.labels = [label for label, ways in spellings.items() for _ in ways]
        self._wanted = np.array(self.labels) != RIVAL
        self._allowances = np.array([each for ways in spellings.values() for each in ways.values()], np.float32)
        # A chain of states for each spelling: a blank to enter by, then its sounds with a blank between each two.
        chains = [BLANK + BLANK.join(sounds) for ways in spellings.values() for sounds in ways]
        self._sounds = np.array([SOUNDS.index(sound) for sound in "".join(chains)])
        self._lasts = np.cumsum([len(chain) for chain in chains]) - 1
        self._entries = np.array([0, *self._lasts[:-1] + 1])
        self._skips = np.where(self._sounds == 0, -np.inf, 0).astype(np.float32)  # over a blank, and never a sound
        self._skips[self._entries + 1] = -np.inf
        self._paths = np.full(len(self._sounds), -np.inf, np.float32)

    def follow(self, odds: Scores) -> Scores:
        """The margins of the paths that end in each further frame of a stream (frames x spellings)."""
        lattice = self._lattice(self._scores(odds), np.zeros(len(odds)), self._paths)
        self._paths = lattice[-1]
        return np.asarray(lattice[:, self._lasts] + self._allowances)

    def find(self, odds: Scores, first_frame: int = 0, least_margin: float = 0) -> list[Match]:
        """The words in one window that begin no earlier than that frame. Of two that overlap, the better stays."""
        scores = self._scores(odds)
        before, after = _partings(scores, 0), _partings(scores[::-1], -PARTING_COST)[::-1]
        before[: max(0, first_frame)] = -np.inf
        lattice = self._lattice(scores, before, np.full_like(self._paths, -np.inf))
        margins = lattice[:, self._lasts] + self._allowances + after[:, None]
        matches: list[Match] = []
        while margins[:, self._wanted].max() >= least_margin:
            last, way = np.unravel_index(margins.argmax(), margins.shape)
            match = Match(self.labels[way], self._start(lattice, last, way), int(last), float(margins.max()))
            if all(match.last <= other.first or other.last <= match.first for other in matches):
                matches.append(match)
                margins[match.first + 1 : last] = -np.inf
            margins[last, way] = -np.inf
        return sorted((each for each in matches if each.label != RIVAL), key=lambda each: each.first)

    def _scores(self, odds: Scores) -> Scores:
        """Of each sound in each frame, against the frame's best."""
        scores = odds.copy()
        scores[:, 0] -= self._blank_bias
        scores = np.maximum(scores - scores.max(1, keepdims=True), -WORST_COST)
        scores[:, :2] = np.maximum(scores[:, :2], scores[:, 1::-1] - PARTING_COST) - np.array([PAUSE_COST, 0])
        return np.asarray(scores, np.float32)

    def _lattice(self, scores: Scores, entry_scores: NDArray[np.float64], paths: Scores) -> Scores:
        """For each frame and state, the score of the best path that ends there."""
        lattice = scores[:, self._sounds]
        paths = np.concatenate([np.zeros(2, np.float32), paths])
        staying, moving, skipping, entries = paths[2:], paths[1:-1], paths[:-2], self._entries
        for row, entry_score in zip(lattice, entry_scores, strict=True):
            staying[entries] = entry_score
            row += np.maximum(np.maximum(staying, moving), skipping + self._skips)
            staying[:] = row
        return lattice

    def _start(self, lattice: Scores, frame: np.intp, way: np.intp) -> int:
        """The frame of the first sound, on the best path to that spelling's end."""
        state = self._lasts[way]
        while state > self._entries[way] + 1:
            frame -= 1
            state -= (lattice[frame, state - 2 : state + 1] + np.array([self._skips[state], 0, 0]))[::-1].argmax()
        return int(frame)


def _partings(scores: Scores, at_the_edge: float) -> NDArray[np.float64]:
    """For each frame, the score of a word boundary before it, with nothing said since."""
    partings = [at_the_edge]
    for blank, boundary in scores[:-1, :2].tolist():
        partings.append(max(boundary, partings[-1] + blank, -PARTING_COST))
    return np.array(partings, float)
