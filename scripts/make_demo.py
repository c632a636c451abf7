"""Makes src/multisec/demo/scene.mp4 from drawn pictures, synthesised sounds and Kokoro's test voices.

Needs the `train` extra:  python scripts/make_demo.py KOKORO_VOICES_FOLDER
"""

import sys
from pathlib import Path
from random import Random

import av
import numpy as np
from demo_picture import HEIGHT, WIDTH, picture
from scipy.signal import butter, sosfilt

from multisec.events import SAMPLE_RATE, Samples
from multisec.training.keywords.voices import Kokoro

OUT = Path(__file__).parent.parent / "src/multisec/demo/scene.mp4"
SECONDS, FPS = 24, 12
LINES = {1.0: "secunet, encender.", 10.5: "secunet, apagar.", 19.0: "tranquilízate, tranquilízate."}
GLASS_AT_S = 6.5


def breaking_glass(rng: np.random.Generator) -> Samples:
    """A crash, then shards that each ring at a few high pitches, fewer and softer as they settle."""
    t = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
    crash = sosfilt(butter(2, 1500, "high", fs=SAMPLE_RATE, output="sos"), rng.standard_normal(len(t)))
    sound = crash * (2 * np.exp(-t / 0.03) + 0.5 * np.exp(-t / 0.2))
    for at_s in rng.exponential(0.25, 70):
        since = np.maximum(0, t - at_s)
        loudness = rng.uniform(0.1, 0.6) * np.exp(-at_s / 0.6) * (t > at_s)
        sound += loudness * crash * np.exp(-since / 0.003)
        for hz in rng.uniform(2200, 7600, 3):
            sound += loudness * np.sin(2 * np.pi * hz * since) * np.exp(-since / rng.uniform(0.008, 0.06))
    return np.asarray(0.8 * sound / np.abs(sound).max(), np.float32)


def soundtrack(voices: Path) -> Samples:
    rng, speak = np.random.default_rng(0), Kokoro(voices)
    track = rng.normal(0, 0.001, SECONDS * SAMPLE_RATE).astype(np.float32)
    sounds = {at_s: speak(text, "test", Random(1)) for at_s, text in LINES.items()} | {GLASS_AT_S: breaking_glass(rng)}
    for at_s, sound in sounds.items():
        start = round(at_s * SAMPLE_RATE)
        track[start : start + len(sound)] += sound
    return track


def main(voices: Path) -> None:
    with av.open(OUT, "w", options={"movflags": "faststart"}) as out:
        video = out.add_stream("libx264", FPS, options={"crf": "24", "g": str(FPS * 2), "bf": "0"})
        audio = out.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=48_000)
        video.cctx.width, video.cctx.height = WIDTH, HEIGHT
        for second, samples in enumerate(soundtrack(voices).reshape(SECONDS, 1, -1)):
            sound = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            sound.sample_rate, sound.pts = SAMPLE_RATE, second * SAMPLE_RATE
            out.mux(audio.encode(sound))
            for number in range(FPS):
                out.mux(video.encode(av.VideoFrame.from_ndarray(picture(second + number / FPS), "bgr24")))
        out.mux(video.encode() + audio.encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
