"""Recordings and stills."""

import os
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from multisec import MAX_PIXELS
from multisec.errors import MultisecError
from multisec.events import AudioChunk, Frame, Image, Media, Samples
from multisec.sources.decode import TOO_LARGE, Decoder

STILLS = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff"}
RECORDINGS = {
    *(".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".3gp", ".ts", ".flv", ".mpg", ".mpeg", ".wmv", ".asf"),
    *(".dav", ".h264", ".264", ".h265", ".265"),
    *(".wav", ".mp3", ".m4a", ".aac", ".opus", ".ogg", ".oga", ".flac", ".amr", ".wma", ".aiff", ".caf"),
}
STATE_THEIR_LENGTH = ("mov", "matroska", "avi")  # for other formats FFmpeg may only guess it

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class FileSource:
    """Reads a file as fast as it is asked to. `fps = 0` leaves out the picture."""

    endless = False

    def __init__(self, name: str, path: Path, fps: float, sound: bool = True) -> None:
        self.name, self._path, self._fps, self._sound = name, path, fps, sound
        self.duration_s: float | None = None
        """Known once reading has begun, if the file states it."""

    def read(self) -> Iterator[Media]:
        try:
            if not self._path.stat().st_size:
                raise MultisecError("the file is empty")
            if self._path.suffix.lower() in STILLS and self._fps:
                yield Frame(self.name, 0.0, _still(self._path), still=True)
            else:
                yield from self._recording()
        except FileNotFoundError:
            raise MultisecError("there is no such file") from None
        except av.FFmpegError as error:
            raise MultisecError(f"the file is damaged, or is no sound, video or picture ({error.strerror})") from None
        except OSError as error:
            raise MultisecError(f"the file cannot be read ({error.strerror})") from None

    def _recording(self) -> Iterator[Media]:
        # An absolute path cannot be taken for a protocol, as "caja:1.mp4" would.
        with av.open(self._path) as container:
            if container.format.name == "tty":  # FFmpeg would draw it as a video
                raise MultisecError("the file is text, not sound, video or a picture")
            self.duration_s = container.duration / av.time_base if container.duration else None
            decoder = Decoder(container, self.name, self._fps, self._sound)
            yield from decoder
            if not decoder.good_packets:
                raise MultisecError("the file is damaged or empty: nothing in it can be decoded")
            if decoder.bad_packets > max(2, decoder.good_packets / 20):
                raise MultisecError(f"the file is damaged: {decoder.bad_packets} pieces of it had to be skipped")
            read_all_tracks = self._fps and self._sound
            stated_s = (
                self.duration_s if read_all_tracks and container.format.name.startswith(STATE_THEIR_LENGTH) else 0
            )
            if stated_s and decoder.reached_s < 0.9 * stated_s - 2:
                raise MultisecError(f"the file is cut short: it ends at {decoder.reached_s:.0f} s of {stated_s:.0f} s")


def read_image(path: Path) -> Image:
    return next(media.image for media in _named(path, fps=1) if isinstance(media, Frame))


def read_sound(path: Path) -> Samples:
    return np.concatenate([media.samples for media in _named(path, fps=0) if isinstance(media, AudioChunk)])


def _named(path: Path, fps: float) -> Iterator[Media]:
    try:
        yield from FileSource(path.name, path, fps, sound=not fps).read()
    except MultisecError as error:
        raise MultisecError(f"{path}: {error}.") from None


def _still(path: Path) -> Image:
    if path.stat().st_size > 4 * MAX_PIXELS:
        raise MultisecError(f"the picture is over {4 * MAX_PIXELS // 10**6} MB; use a smaller one")
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)  # this also applies the EXIF rotation
    except cv2.error as error:
        if "MAX_IMAGE" in str(error):
            raise MultisecError(TOO_LARGE) from None
        image = None
    if image is None:
        raise MultisecError("the file is damaged, or is no picture")
    return np.asarray(image, np.uint8)


def media_files(given: str) -> list[str]:
    """A folder's sound, video and picture files, at any depth. Anything else stands for itself."""
    if not Path(given).is_dir():
        return [given]
    found = (path.relative_to(given) for path in Path(given).rglob("*") if path.suffix.lower() in STILLS | RECORDINGS)
    visible = (path for path in found if not any(part.startswith(".") for part in path.parts))
    files = [os.path.join(given, path) for path in sorted(visible)]  # noqa: PTH118 - keeps the folder as it was typed
    return [file for file in files if not Path(file).is_dir()] or [given]
