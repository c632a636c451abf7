"""The search, on spellings written by hand: one character for each frame."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multisec.detectors.keywords.search import RIVAL, SOUNDS, Search

SPELLINGS = {"off": {"apaga": 2.0}, "wake": {"sekunet": 12.0, "oye|tienda": 2.0}}


def odds(frames):
    return 20 * np.eye(len(SOUNDS), dtype=np.float32)[[SOUNDS.index(each) for each in frames]]


@pytest.mark.parametrize(
    ("frames", "found"),
    [
        ("__|aapa__ga|__", [("off", 4, 10)]),
        ("|sekunet|apaga|_", [("wake", 1, 7), ("off", 9, 13)]),
        ("|apaga|__|apaga|_", [("off", 1, 5), ("off", 10, 14)]),
        ("|oye|tienda|_", [("wake", 1, 10)]),
        ("|segunet|_", [("wake", 1, 7)]),  # one sound may be misheard
        ("|segundo|_", []),
        ("|apagado|_", []),
        ("|la|paga|_", []),
        ("|apa" + "_" * 150 + "ga|_", []),
        ("________", []),
    ],
)
def test_words_are_found_with_their_first_and_last_frames(frames, found):
    assert [match[:3] for match in Search(SPELLINGS).find(odds(frames))] == found


def test_a_rival_hides_only_a_word_that_fits_worse():
    search = Search({"on": {"ensender": 12.0}, RIVAL: {"entender": 9.0}})
    assert [each.label for each in search.find(odds("|entender|_|ensender|_|enfender|_"))] == ["on", "on"]


def test_a_word_that_began_too_early_is_left_out():
    assert [each.first for each in Search(SPELLINGS).find(odds("|apaga|apaga|_"), first_frame=2)] == [7]


@given(st.text(SOUNDS, max_size=20), st.text(SOUNDS, min_size=1, max_size=20), st.integers(1, 7))
def test_a_stream_peaks_where_the_word_ends_however_it_is_cut(before, after, step):
    frames, search = odds(f"{before}apaga{after}"), Search({"off": {"apaga": 2.0}})
    margins = np.concatenate([search.follow(frames[start : start + step]) for start in range(0, len(frames), step)])
    assert margins[len(before) + 4, 0] == margins.max() == 2
