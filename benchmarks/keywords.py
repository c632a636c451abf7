"""The published keyword design and its baselines beside ours: the same voices, rooms and tests.

python benchmarks/keywords.py DATA --voices VOICES --corpus runs/keywords/corpus

They learn from the corpus that `multisec train keywords` left, with the words timed by our verifier, and from the real
speech of the train split. Each gets the threshold with the best F1 on the validation voices and talk.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from keyword_nets import BANDS, nets
from torch import Tensor, nn

from multisec.alarm.grammar import Grammar
from multisec.cli.evaluate import EACH_COMMAND
from multisec.cli.train import USUAL_UTTERANCES
from multisec.detectors.keywords.detector import KeywordDetector
from multisec.detectors.keywords.search import FRAME_SAMPLES, Search
from multisec.detectors.model import load_model, verifier_of
from multisec.evaluation.keywords import commands
from multisec.evaluation.keywords.listening import Heard, Listener, listen
from multisec.evaluation.keywords.material import Material, gather
from multisec.events import SAMPLE_RATE, Authority, Detection, Samples, Word
from multisec.training import acoustics
from multisec.training.frontend import HOP, Mel
from multisec.training.job import Job
from multisec.training.keywords.corpus import Corpus
from multisec.training.keywords.said import with_words
from multisec.training.keywords.scenes import LENGTH, Scenes
from multisec.training.keywords.texts import USUAL_WORDS
from multisec.training.keywords.train import speak
from multisec.training.loop import Batch, fit
from multisec.training.recordings import Recording, read_sounds, read_speech

WINDOW, FRAMES, HOP_FRAMES = 25_600, 158, 12  # 1.6 s, every 0.12 s, as ours
WORDS, MEL, SPOTTER = list(Word), Mel(BANDS, 80, 7000), load_model("keywords")


def features(windows: Tensor) -> Tensor:
    return (windows * (100 / windows.amax((1, 2), keepdim=True).clamp(min=1e-3)))[:, None]


def word_ends(lessons: list[Recording]) -> list[tuple[Samples, list[tuple[int, int]]]]:
    """Each utterance in which the verifier finds just what was said, with each word's class and last sample."""
    search, verifier, timed = Search(SPOTTER.about["verified"]), verifier_of(SPOTTER), []
    for said in with_words(lessons, USUAL_WORDS):
        samples = np.pad(said.recording.samples, (0, 3200 + -len(said.recording.samples) % FRAME_SAMPLES))
        matches = search.find(verifier.raw(samples)[0]) if said.words else []
        if [each.label for each in matches] == said.words:
            timed.append((samples, [(1 + WORDS.index(each.label), each.last * FRAME_SAMPLES) for each in matches]))
    return timed


def train(models: dict[str, nn.Module], data: Path, corpus: Corpus, steps: int, out: Path) -> None:
    spoken, speech = speak(corpus, "train", USUAL_UTTERANCES, 1), read_speech(data, "train")
    noise = [each.samples for each in read_sounds(data, "train") if each.label == "background"]
    scenes, lessons = Scenes([(speech, 1)], noise), word_ends(spoken["lesson"])
    words = [(samples, kind, end) for samples, ends in lessons for kind, end in ends]
    others = [lessons, *([(each.samples, []) for each in group] for group in (spoken["other words"], speech))]

    def example(rng: np.random.Generator) -> tuple[Samples, int]:
        if rng.random() < 0.45:
            samples, kind, end = words[rng.integers(len(words))]
            end += rng.integers(0, 4000)
        else:
            group = others[rng.integers(len(others))]
            samples, ends = group[rng.integers(len(group))]
            kind, end = 0, rng.integers(len(samples) + WINDOW // 2)
            if any(-2400 < end - other < 6400 for _, other in ends):
                return example(rng)
        piece = np.pad(samples, 2 * WINDOW)[end : end + 2 * WINDOW] / acoustics.rms(samples)
        return acoustics.stretch(piece, 1.2 ** rng.triangular(-1, 0, 1))[-WINDOW:], kind

    def make_batch(rng: np.random.Generator) -> Batch:
        windows, kinds = zip(*(example(rng) for _ in range(4 * LENGTH // WINDOW)), strict=True)
        heard = np.stack([scenes.in_a_shop(row, rng) for row in np.concatenate(windows).reshape(4, LENGTH)])
        return {"mel": features(MEL(torch.from_numpy(heard).view(-1, WINDOW))), "kinds": torch.tensor(kinds)}

    def loss_of(batch: Batch) -> Tensor:
        return sum(nn.functional.cross_entropy(net(batch["mel"]).float(), batch["kinds"]) for net in models.values())

    together = nn.ModuleList(models.values()).to(memory_format=torch.channels_last)
    fit(
        Job("baselines", data, out, steps, 0, None),
        together,
        [{"params": together.parameters(), "lr": 3e-3}],
        make_batch,
        loss_of,
    )


@torch.no_grad()
def scores_of(net: nn.Module, samples: Samples) -> np.ndarray:
    """For each window and word."""
    mel = MEL(torch.from_numpy(np.pad(samples, (WINDOW - 8000, 8000)))[None])[0]
    windows = features(mel.unfold(0, FRAMES, HOP_FRAMES).transpose(1, 2))
    return (
        torch.cat([net(some.contiguous(memory_format=torch.channels_last)) for some in windows.split(32)])
        .softmax(1)[:, 1:]
        .numpy()
    )


def heard_in(scores: np.ndarray, threshold: float) -> Heard:
    step_s, grammar, latest = HOP_FRAMES * HOP / SAMPLE_RATE, Grammar(lambda source: Authority.VOICE), {}
    heard = Heard(len(scores) * step_s)
    for step, word in np.argwhere(scores >= threshold).tolist():
        if step - latest.get(word, -np.inf) > 2:
            heard.detections.append(Detection(source="", t=step * step_s, label=WORDS[word], score=1, lasted_s=0.6))
            heard.commands += [each.label for each in grammar.hear(heard.detections[-1])]
        latest[word] = step
    return heard


def listener_of(net: nn.Module, val: Material) -> Listener:
    said = with_words([each for _, each in val.commands] + val.untold, USUAL_WORDS)
    scored = [(Counter(each.words), scores_of(net, each.recording.samples)) for each in said]

    def f1(threshold: float) -> float:
        pairs = [(truth, Counter(heard_in(scores, threshold).words())) for truth, scores in scored]
        return 2 * sum((a & b).total() for a, b in pairs) / sum(a.total() + b.total() for a, b in pairs)

    threshold = max((0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98), key=f1)
    return lambda samples: heard_in(scores_of(net, samples), threshold)


def row(name: str, parameters: str, listener: Listener, test: Material) -> str:
    groups = commands.synthetic(test.commands, test.noises, listener)["groups"]
    groups |= commands.spliced(test.real, test.wake_words, listener)
    tallies = [sum(groups[key].values(), Counter()) for key in ("clean", "noisy", "home, alone", "home, in a phrase")]
    talk = [listener(each.samples) for each in test.untold]
    false = f"{sum(len(each.words()) for each in talk)} in {sum(each.seconds for each in talk) / 60:.0f} min"
    return " | ".join(
        ["", name, parameters, *(f"{each['obeyed'] / each['said']:.0%}" for each in tallies), false, ""]
    ).strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--voices", type=Path)
    parser.add_argument("--corpus", type=Path, default=Path("runs/keywords/corpus"))
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--out", type=Path, default=Path("runs/keyword-baselines"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    models, corpus = nets(), Corpus(options.corpus, USUAL_WORDS, options.voices)
    train(models, options.data, corpus, options.steps, options.out)
    val, test = (gather(options.data, split, corpus, EACH_COMMAND) for split in ("val", "test"))
    print("| Model | Parameters | Synthetic | In noise | Real verb | In a phrase | False words in real talk |")
    for name, net in models.items():
        print(row(name, f"{sum(each.numel() for each in net.parameters()):,}", listener_of(net, val), test), flush=True)
    print(row("ours", "", lambda samples: listen(KeywordDetector(SPOTTER, verifier_of(SPOTTER)), samples), test))
