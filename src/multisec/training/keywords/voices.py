"""Speech synthesisers. Each keeps some of its voices for validation and for testing only."""

import io
import json
import wave
from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from scipy.signal import resample_poly

from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, Samples
from multisec.training.keywords.phonemes import ACCENTS, EUROPEAN, espeak_ng, ipa, parts, words_of

Engine = Callable[[str, str, Random], Samples]
"""Speaks a text in a random voice of the named split."""

KOKORO_REPO = "onnx-community/Kokoro-82M-v1.0-ONNX"
# By speaker, as Kokoro files one speaker under several languages (am_santa, em_santa).
KOKORO_HELD_OUT = dict.fromkeys(("sarah", "eric", "lily", "psi", "yunxi"), "val") | dict.fromkeys(
    ("santa", "bella", "kore", "liam", "george", "nicola", "beta", "xiaoni"), "test"
)
PIPER_VOICES = {"train": ("ljspeech", "john", "bryce"), "val": ("kristin",), "test": ("norman",)}
ESPEAK_VARIANTS = {
    "train": ("m1", "m2", "m4", "m6", "m7", "m8", "f1", "f2", "f5", "klatt", "klatt3", "croak", "Andy", "Annie",
              "anika", "aunty", "belinda", "boris", "david", "grandma", "grandpa", "linda", "max", "michel", "paul",
              "quincy", "steph", "travis", "victor", "zac"),
    "val": ("m5", "f3", "klatt2"),
    "test": ("m3", "f4", "Gene", "Andrea", "robert"),
}  # fmt: skip


def espeak(text: str, split: str, rng: Random) -> Samples:
    accents, variant = _accents(rng), rng.choice(ESPEAK_VARIANTS[split])
    options = "-s", str(rng.randint(120, 210)), "-p", str(rng.randint(20, 80)), "--stdin", "--stdout"

    def speak(part: str, language: str) -> Samples:
        wav = espeak_ng(part, "-v", f"{accents[language]}+{variant}", *options)
        with wave.open(io.BytesIO(wav)) as file:
            return _finish(np.frombuffer(file.readframes(len(wav)), np.int16).astype(np.float32), file.getframerate())

    return np.concatenate([speak(part, language) for part, language in parts(text) if words_of(part)])


class Kokoro:
    """Kokoro-82M, speaking in blends of its voices."""

    def __init__(self, folder: Path) -> None:
        self._styles: dict[str, list[Samples]] = {}
        for file in sorted(folder.glob("*_*.bin")):
            split = KOKORO_HELD_OUT.get(file.stem.split("_")[1], "train")
            share = 4 if file.stem[0] in "eip" else 1  # Spanish, Italian and Portuguese voices sound most native
            self._styles.setdefault(split, []).extend([np.fromfile(file, np.float32).reshape(-1, 1, 256)] * share)
        if len(self._styles) < 3:
            raise MultisecError(f"Kokoro's voices are not in {folder}. Give --voices the `voices` folder of kokoro-js.")
        self._ids = json.loads(Path(hf_hub_download(KOKORO_REPO, "tokenizer.json")).read_bytes())["model"]["vocab"]
        self._session = _session(hf_hub_download(KOKORO_REPO, "onnx/model.onnx"))

    def __call__(self, text: str, split: str, rng: Random) -> Samples:
        ids = [self._ids[sign] for sign in ipa(text, _accents(rng)) if sign in self._ids]
        first, second = (style[len(ids)] for style in rng.choices(self._styles[split], k=2))
        inputs = {
            "input_ids": np.array([[0, *ids, 0]]),
            "style": second + (first - second) * rng.uniform(0.5, 1.2),
            "speed": np.array([rng.uniform(0.8, 1.3)], np.float32),
        }
        return _finish(self._session.run(None, inputs)[0].ravel(), 24000)


def piper(text: str, split: str, rng: Random) -> Samples:
    """English Piper voices reading Spanish phonemes: accented, but ten times faster than Kokoro."""
    session, table, rate = _piper_voice(rng.choice(PIPER_VOICES[split]))
    signs = ipa(text, ACCENTS).translate(str.maketrans("ɣβ", "ɡb"))
    ids = [i for sign in f"^{signs}" if sign in table for i in (*table[sign], *table["_"])] + table["$"]
    noise, length, rhythm_noise = rng.uniform(0.4, 0.9), rng.uniform(0.7, 1.15), rng.uniform(0.4, 1.0)
    inputs = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([noise, length, rhythm_noise], np.float32),
    }
    return _finish(session.run(None, inputs)[0].ravel(), rate)


def open_engine(name: str, kokoro_voices: Path | None) -> Engine:
    return Kokoro(kokoro_voices) if name == "kokoro" and kokoro_voices else {"espeak": espeak, "piper": piper}[name]


@cache
def _piper_voice(name: str) -> tuple[onnxruntime.InferenceSession, dict[str, list[int]], int]:
    file = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    about = json.loads(Path(hf_hub_download("rhasspy/piper-voices", f"{file}.json")).read_bytes())
    return (
        _session(hf_hub_download("rhasspy/piper-voices", file)),
        about["phoneme_id_map"],
        about["audio"]["sample_rate"],
    )


def _session(path: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(path, options)


def _accents(rng: Random) -> dict[str, str]:
    """Now and then, those of Spain and Britain."""
    return ACCENTS if rng.random() < 0.88 else EUROPEAN


def _finish(samples: Samples, rate: int) -> Samples:
    """Resample, trim the outer silence and bring the peak to one half."""
    samples = resample_poly(samples, SAMPLE_RATE, rate)
    peak = np.abs(samples).max()
    loud = np.flatnonzero(np.abs(samples) > 0.015 * peak)
    return np.asarray(samples[max(0, loud[0] - 400) : loud[-1] + 400] * (0.5 / peak), np.float32)
