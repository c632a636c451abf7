"""Model-labelled texts for the real speech that has none."""

import json
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

from multisec.events import SAMPLE_RATE, Samples
from multisec.training.device import autocast, pick_device
from multisec.training.recordings import Recording

TRANSCRIBER = "openai/whisper-small"
BATCH = 4
LONGEST = 13 * SAMPLE_RATE  # what fits a scene
LETTERS_PER_SECOND = (3, 25)  # outside this range, the model has skipped speech or made some up


def transcribed(speech: list[Recording], kept: Path) -> list[Recording]:
    """The recordings that have a text, or for which a likely one is found. Found texts are `kept` in that file."""
    texts = json.loads(kept.read_bytes()) if kept.exists() else {}
    pieces = [
        replace(each, samples=piece) for each in speech if not each.label for piece in cut_in_pauses(each.samples)
    ]
    untold = {sha256(each.samples.tobytes()).hexdigest(): each for each in pieces}
    if missing := [key for key in untold if key not in texts]:
        device = pick_device()
        with autocast(device):
            precision = (torch.ones(1, 1, device=device) @ torch.ones(1, 1, device=device)).dtype
        logging.set_verbosity_error()
        processor = WhisperProcessor.from_pretrained(TRANSCRIBER)
        model = WhisperForConditionalGeneration.from_pretrained(TRANSCRIBER, dtype=precision).to(device)
        for start in track(range(0, len(missing), BATCH), "Transcribing"):
            keys = missing[start : start + BATCH]
            sound = processor([untold[key].samples for key in keys], sampling_rate=SAMPLE_RATE, return_tensors="pt")
            languages = [untold[key].language for key in keys]
            tokens = model.generate(sound.input_features.to(device, precision), language=languages, max_new_tokens=70)
            texts.update(zip(keys, processor.batch_decode(tokens, skip_special_tokens=True), strict=True))
            kept.with_suffix(".partial").write_text(json.dumps(texts))
            kept.with_suffix(".partial").replace(kept)
    fewest, most = LETTERS_PER_SECOND
    return [each for each in speech if each.label] + [
        replace(each, label=texts[key].strip())
        for key, each in untold.items()
        if fewest < len(texts[key]) * SAMPLE_RATE / len(each.samples) < most
    ]


def cut_in_pauses(samples: Samples) -> list[Samples]:
    """Into pieces that fit a scene."""
    if len(samples) <= LONGEST:
        return [samples]
    block, third = SAMPLE_RATE // 8, len(samples) // 3
    levels = np.add.reduceat(np.abs(samples), range(third, 2 * third, block))[:-1]
    middle = third + int(levels.argmin()) * block + block // 2
    return cut_in_pauses(samples[:middle]) + cut_in_pauses(samples[middle:])
