"""Decodes and encodes the short clips of the speaker corpora."""

import io
from pathlib import Path

import av
import numpy as np

from multisec.errors import MultisecError
from multisec.events import SAMPLE_RATE, Samples

OPUS_BIT_RATE = 24_000


def decode_audio(file: Path | bytes) -> Samples:
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    try:
        with av.open(io.BytesIO(file) if isinstance(file, bytes) else file, "r") as container:
            frames = [*container.decode(audio=0), None]
            return np.concatenate(
                [part.to_ndarray()[0] for frame in frames for part in resampler.resample(frame)], dtype=np.float32
            )
    except av.FFmpegError, IndexError, ValueError:
        name = file if isinstance(file, Path) else "A file of the corpus"
        raise MultisecError(f"{name} is missing, or has no decodable audio.") from None


def write_audio(path: Path, samples: Samples) -> None:
    """FLAC if the suffix of `path` is `.flac`, and otherwise Opus. The peak is normalized to -3 dBFS."""
    path.parent.mkdir(parents=True, exist_ok=True)
    normalized = samples * np.float32(0.7 / (np.abs(samples).max() + 1e-9))
    frame = av.AudioFrame.from_ndarray(normalized[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    with av.open(path, "w") as container:
        if path.suffix == ".flac":
            stream = container.add_stream("flac", SAMPLE_RATE, layout="mono")
        else:
            stream = container.add_stream("libopus", SAMPLE_RATE, {"compression_level": "5"}, layout="mono")
            stream.cctx.bit_rate = OPUS_BIT_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
