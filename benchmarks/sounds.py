"""YAMNet and the classic baselines beside our sound model, on the same clips.

pip install ai-edge-litert hmmlearn librosa
python benchmarks/sounds.py DATA [OTHER_DATA...]

The baselines learn from DATA's train split. Each peer gets, for each class, the threshold with the best F1 on DATA's
val split. All are scored on the test split of each folder.
"""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import librosa
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from hmmlearn.hmm import GaussianHMM
from scipy.special import log_softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from multisec.config import Config
from multisec.detectors.sounds import windows_of
from multisec.evaluation.sounds.figures import MAIN, by_class
from multisec.evaluation.sounds.listening import listen
from multisec.events import SAMPLE_RATE
from multisec.sources.files import read_sound
from multisec.training.recordings import BACKGROUND, Recording, read_sounds
from multisec.training.sounds.model import EVENTS, WINDOW
from multisec.training.sounds.start import YAMNET

Scorer = Callable[[list[Recording]], np.ndarray]
"""Clips x MAIN."""
MOST_FRAMES = 20_000  # of each class, for the models of frames
CLASSIFIERS = {
    "logistic regression": LogisticRegression(class_weight="balanced", max_iter=500),
    "SVM": SVC(C=10, class_weight="balanced"),
    "random forest": RandomForestClassifier(200, class_weight="balanced_subsample", random_state=0),
    "k-NN": KNeighborsClassifier(7, weights="distance"),
    "MLP": MLPClassifier((256,), early_stopping=True, random_state=0),
}


def yamnet(data: Path) -> Scorer:
    net = Interpreter(str(data / YAMNET), num_threads=1)
    net.allocate_tensors()

    def window(samples: np.ndarray) -> np.ndarray:
        net.set_tensor(net.get_input_details()[0]["index"], samples)
        net.invoke()
        return net.get_tensor(net.get_output_details()[0]["index"])[0, [EVENTS[label] for label in MAIN]]

    return lambda clips: np.array([np.max([*map(window, windows_of(each.samples, WINDOW))], 0) for each in clips])


@cache
def mfccs(file: str) -> np.ndarray:
    """Frames x 40, without the silent ones."""
    frames = librosa.feature.mfcc(
        y=np.pad(read_sound(Path(file)), 512), sr=SAMPLE_RATE, n_mfcc=40, n_fft=512, hop_length=256, n_mels=64
    ).T
    return frames[frames[:, 0] > frames[:, 0].max() - 240]


def class_of(clip: Recording) -> int:
    return MAIN.index(clip.label) if clip.label in MAIN else len(MAIN)


def of_statistics(classifier, train: list[Recording]) -> Scorer:
    def table(clips: list[Recording]) -> np.ndarray:
        return np.array([np.r_[mfccs(each.file).mean(0), mfccs(each.file).std(0)] for each in clips])

    model = make_pipeline(StandardScaler(), classifier).fit(table(train), [*map(class_of, train)])
    score = model.decision_function if isinstance(classifier, SVC) else model.predict_proba
    return lambda clips: score(table(clips))[:, : len(MAIN)]


def of_frames(hidden_states: bool, train: list[Recording]) -> Scorer:
    models = []
    for number in range(len(MAIN) + 1):
        own = [mfccs(each.file) for each in train if class_of(each) == number]
        own = own[:: 1 + sum(map(len, own)) // MOST_FRAMES]
        if hidden_states:
            models.append(GaussianHMM(3, n_iter=15, random_state=0).fit(np.concatenate(own), [*map(len, own)]))
        else:
            models.append(GaussianMixture(16, covariance_type="diag", random_state=0).fit(np.concatenate(own)))

    def score(frames: np.ndarray) -> np.ndarray:
        likelihoods = np.array([each.score(frames) for each in models]) / (len(frames) if hidden_states else 1)
        return log_softmax(likelihoods)[: len(MAIN)]

    return lambda clips: np.array([score(mfccs(each.file)) for each in clips])


def at_best_thresholds(scorer: Scorer, val: list[Recording]) -> Scorer:
    limits = []
    for label, scores in zip(MAIN, scorer(val).T, strict=True):
        precision, recall, candidates = precision_recall_curve([each.label == label for each in val], scores)
        limits.append(candidates[np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])])
    return lambda clips: (scorer(clips) >= limits).astype(float)


def ours(clips: list[Recording]) -> np.ndarray:
    heard = (listen(Config(), read_sound(each.path)) for each in clips)
    return np.array([[each.scores[label] for label in MAIN] for each in heard])


if __name__ == "__main__":
    folders = [Path(each) for each in sys.argv[1:]]
    train, val = (read_sounds(folders[0], split) for split in ("train", "val"))
    tests = {folder: read_sounds(folder, "test") for folder in folders}
    peers = {
        "YAMNet": yamnet(folders[0]),
        **{name: of_statistics(classifier, train) for name, classifier in CLASSIFIERS.items()},
        "GMM": of_frames(False, train),
        "3-state HMM": of_frames(True, train),
    }
    for name, scorer in {**{name: at_best_thresholds(each, val) for name, each in peers.items()}, "ours": ours}.items():
        for folder, clips in tests.items():
            truth = [each.label if each.label in EVENTS else BACKGROUND for each in clips]
            result = by_class(MAIN, truth, [dict(zip(MAIN, row, strict=True)) for row in scorer(clips)])
            flagged = f"{result['background_flagged']} of {result['background_clips']} background clips flagged"
            print(f"{name}, {folder.name}: macro F1 {result['macro_f1']:.2f}, {flagged}", flush=True)
