"""Opens microphones and speakers through PortAudio."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, Literal

from multisec.errors import MultisecError
from multisec.i18n.faults import Fault, FaultCode

Direction = Literal["input", "output"]

_lock = RLock()
_open_streams: set[object] = set()


def device_names(direction: Direction) -> list[str]:
    with _lock:
        return [each["name"] for each in _portaudio().query_devices() if each[f"max_{direction}_channels"]]


def has_speaker() -> bool:
    try:
        return bool(device_names("output"))
    except MultisecError:
        return False


@contextmanager
def open_stream(direction: Direction, device: int | str, **options: Any) -> Iterator[Any]:
    """A running sounddevice stream of float32 at the device's own rate, in mono or stereo."""
    sounddevice = _portaudio()
    try:
        with _lock:
            if not _open_streams:
                # PortAudio sees a newly plugged device only when it starts, and starting again closes every stream.
                if sounddevice._initialized:
                    sounddevice._terminate()
                sounddevice._initialize()
            chosen = None if device == "default" else device
            try:
                about = sounddevice.query_devices(chosen, direction)
            except ValueError, sounddevice.PortAudioError:
                names = ", ".join(f'"{name}"' for name in device_names(direction))
                code = FaultCode.MICROPHONE_NOT_FOUND if direction == "input" else FaultCode.SPEAKER_NOT_FOUND
                raise MultisecError(Fault(code, {"device": device, "names": names or "none"})) from None
            kind = sounddevice.InputStream if direction == "input" else sounddevice.OutputStream
            channels = min(2, about[f"max_{direction}_channels"])
            stream = kind(about["default_samplerate"], device=chosen, channels=channels, latency="high", **options)
            _open_streams.add(stream)
        try:
            stream.start()
            yield stream
        finally:
            with _lock:
                stream.close()
                _open_streams.discard(stream)
    except sounddevice.PortAudioError as error:
        raise MultisecError(Fault(FaultCode.AUDIO_DEVICE_ERROR, {"reason": str(error.args[0])})) from None


def _portaudio() -> Any:
    try:
        import sounddevice  # here, so that cameras and files work without PortAudio
    except OSError:
        raise MultisecError(Fault(FaultCode.PORTAUDIO_MISSING)) from None
    except Exception as error:  # it raises its own class, which cannot be imported when it fails to start
        raise MultisecError(
            Fault(FaultCode.AUDIO_DEVICE_ERROR, {"reason": f"PortAudio cannot start: {error}"})
        ) from None
    return sounddevice
