"""The audio codecs of IP cameras and telephones."""

import av
import numpy as np

from multisec.events import SAMPLE_RATE, Samples
from multisec.training.acoustics import through_codec

AAC_BIT_RATE = 24_000


def apply_codec(samples: Samples, name: str) -> Samples:
    """Encodes and decodes. `name` is `aac`, or a key of `acoustics.CODECS`."""
    return _apply_aac(samples) if name == "aac" else through_codec(samples, name)


def _apply_aac(samples: Samples) -> Samples:
    encoder, decoder = av.AudioCodecContext.create("aac", "w"), av.AudioCodecContext.create("aac", "r")
    assert isinstance(encoder, av.AudioCodecContext) and isinstance(decoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE, "mono", "fltp"
    encoder.bit_rate, encoder.options = AAC_BIT_RATE, {"aac_coder": "fast"}
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate = SAMPLE_RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    decoder.extradata = encoder.extradata
    decoded = np.concatenate([part.to_ndarray()[0] for packet in packets for part in decoder.decode(packet)])
    return np.asarray(decoded[: len(samples)], np.float32)
