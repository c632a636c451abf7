"""The synthetic corpus: the same voices speak the commands, near misses and shop talk."""

from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from random import Random

import numpy as np
from rich.progress import track

from multisec.training.keywords import texts
from multisec.training.keywords.manners import MANNERS, in_manner
from multisec.training.keywords.texts import Vocabulary
from multisec.training.keywords.voices import Engine, open_engine
from multisec.training.recordings import Recording


@dataclass
class Corpus:
    """Utterances are kept in `folder`, and only missing ones are made. Kokoro speaks only if it has voices."""

    folder: Path
    vocabulary: Vocabulary
    kokoro_voices: Path | None
    _engines: dict[str, Engine] = field(default_factory=dict)

    def speak(self, split: str, kind: str, counts: dict[str, int]) -> list[Recording]:
        """That many from each engine. `kind` is as for `text_of`. Each one's `speaker` names its manner."""
        folder = self.folder / sha256(repr(self.vocabulary).encode()).hexdigest()[:12]
        folder.mkdir(parents=True, exist_ok=True)
        wanted = [
            (engine, folder / f"{split}-{kind}-{engine}-{number}.npz")
            for engine, count in counts.items()
            if engine != "kokoro" or self.kokoro_voices
            for number in range(count)
        ]
        if missing := [(engine, path) for engine, path in wanted if not path.exists()]:
            for engine, path in track(missing, f"Speaking: {kind} ({split})"):
                self._make(path, engine, split, kind)
        return [self._load(path, engine) for engine, path in wanted]

    def _make(self, path: Path, engine: str, split: str, kind: str) -> None:
        if engine not in self._engines:
            self._engines[engine] = open_engine(engine, self.kokoro_voices)
        rng = Random(path.stem)
        text = texts.text_of(kind, self.vocabulary, rng)
        samples = self._engines[engine](text, split, rng)
        rng = Random(f"manner of {path.stem}")
        manner = rng.choice(MANNERS)
        partial = path.with_name("partial.npz")
        np.savez(partial, samples=in_manner(samples, manner, rng).astype(np.float16), text=text, manner=manner)
        partial.replace(path)

    def _load(self, path: Path, engine: str) -> Recording:
        with np.load(path) as stored:
            samples, text, manner = stored["samples"].astype(np.float32), str(stored["text"]), str(stored["manner"])
        return Recording(samples, engine, text, speaker=manner)
