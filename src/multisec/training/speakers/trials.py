"""The verification protocol, shared by threshold calibration and `multisec eval speakers`."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from multisec.detectors.audio.speaker_embedding import compute_voiceprint
from multisec.errors import MultisecError
from multisec.events import Samples
from multisec.training import acoustics
from multisec.training.speakers.augmentation import add_noise, convolve
from multisec.training.speakers.codec_augmentation import apply_codec
from multisec.training.speakers.dataset import Utterance
from multisec.training.speakers.shoebox import simulate_room

ENROLMENT_TAKES = 5
RT60_S = 0.4
ENROLMENT_SNR_DB = 20
TEST_SNR_DB = 10
POSITION_COUNT = 12
NOISE_MIN_DURATION_S = 8  # selects ambience and music, and excludes single events

Scores = NDArray[np.float32]
EmbedClips = Callable[[list[Samples]], NDArray[np.float32]]
"""From clips to their unit-length embeddings (clips x dimensions)."""


class Channel(StrEnum):
    CLEAN = "clean"
    ROOM = "room"
    ROOM_G711 = "room_g711"


CONDITIONS = {  # the channel of the enrolment takes, and that of the test takes
    "clean": (Channel.CLEAN, Channel.CLEAN),
    "room": (Channel.ROOM, Channel.ROOM),
    "clean_to_room": (Channel.CLEAN, Channel.ROOM),
    "room_g711": (Channel.ROOM_G711, Channel.ROOM_G711),
}


@dataclass(frozen=True)
class TrialGroup:
    """The takes of one phrase of one source. Every speaker says it in the same room, to the same microphone."""

    source: str
    speakers: NDArray[np.str_]
    sexes: NDArray[np.str_]
    is_enrolment: NDArray[np.bool_]
    clips: dict[Channel, list[Samples]]


@dataclass(frozen=True)
class TrialScores:
    target: Scores
    impostor: Scores
    same_sex_impostor: Scores
    speaker_count: int


def make_trial_groups(utterances: list[Utterance], backgrounds: list[Samples]) -> Iterator[TrialGroup]:
    """A speaker's first ENROLMENT_TAKES takes of a phrase are enrolled, and the others tested."""
    takes: dict[tuple[str, str], dict[str, list[Utterance]]] = defaultdict(lambda: defaultdict(list))
    for utterance in utterances:
        takes[utterance.source, utterance.phrase][utterance.speaker].append(utterance)
    for takes_by_speaker in takes.values():
        eligible = [takes for takes in takes_by_speaker.values() if len(takes) > ENROLMENT_TAKES]
        if len(eligible) >= 2:
            yield _render_group(eligible, backgrounds)


def score_trials(groups: Iterator[TrialGroup], embed_clips: EmbedClips) -> dict[str, dict[str, TrialScores]]:
    """Scores every test take against every voiceprint of its group. The keys are the condition, then the source."""
    parts: dict[tuple[str, str], list[tuple[Scores, Scores, Scores]]] = defaultdict(list)
    speakers: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        speakers[group.source].update(group.speakers)
        embeddings = {channel: embed_clips(clips) for channel, clips in group.clips.items()}
        for condition, (enrolment_channel, test_channel) in CONDITIONS.items():
            scores = _score_group(group, embeddings[enrolment_channel], embeddings[test_channel])
            parts[condition, group.source].extend(scores)
    if not speakers:
        raise MultisecError(
            f"No trials: a source needs 2 speakers with at least {ENROLMENT_TAKES + 1} takes of one phrase each."
        )
    results: dict[str, dict[str, TrialScores]] = defaultdict(dict)
    for (condition, source), speaker_scores in parts.items():
        target, impostor, same_sex = map(np.concatenate, zip(*speaker_scores, strict=True))
        results[condition][source] = TrialScores(target, impostor, same_sex, len(speakers[source]))
    return results


def _score_group(
    group: TrialGroup, enrolment_embeddings: NDArray[np.float32], test_embeddings: NDArray[np.float32]
) -> Iterator[tuple[Scores, Scores, Scores]]:
    """For each enrolled speaker: the target, impostor and same-sex impostor scores."""
    is_test = ~group.is_enrolment
    for speaker in np.unique(group.speakers):
        is_speaker = group.speakers == speaker
        scores = test_embeddings @ compute_voiceprint(enrolment_embeddings[is_speaker & group.is_enrolment])
        is_impostor = is_test & ~is_speaker
        is_same_sex = (group.sexes == group.sexes[is_speaker][0]) & (group.sexes != "")
        yield scores[is_test & is_speaker], scores[is_impostor], scores[is_impostor & is_same_sex]


def _render_group(takes_by_speaker: list[list[Utterance]], backgrounds: list[Samples]) -> TrialGroup:
    takes = [take for speaker_takes in takes_by_speaker for take in speaker_takes]
    is_enrolment = np.concatenate([np.arange(len(each)) < ENROLMENT_TAKES for each in takes_by_speaker])
    rng = np.random.default_rng(zlib.crc32(f"{takes[0].split}/{takes[0].source}/{takes[0].phrase}".encode()))
    impulse_responses = simulate_room(RT60_S, POSITION_COUNT, rng)
    room_clips = []
    for take, is_enrolled in zip(takes, is_enrolment, strict=True):
        speech = convolve(take.samples, impulse_responses[rng.integers(POSITION_COUNT)])
        noise = acoustics.excerpt(backgrounds[rng.integers(len(backgrounds))], len(speech), rng)
        mixture = add_noise(speech, noise, ENROLMENT_SNR_DB if is_enrolled else TEST_SNR_DB)
        room_clips.append(mixture * np.float32(0.3 / (np.abs(mixture).max() + 1e-9)))
    clips = {
        Channel.CLEAN: [take.samples for take in takes],
        Channel.ROOM: room_clips,
        Channel.ROOM_G711: [apply_codec(clip, "pcm_mulaw") for clip in room_clips],
    }
    speakers, sexes = np.array([take.speaker for take in takes]), np.array([take.sex for take in takes])
    return TrialGroup(takes[0].source, speakers, sexes, is_enrolment, clips)
