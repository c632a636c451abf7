"""Runs the pipeline on recordings and stills, each file as a fresh shop."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

from multisec.config import Camera, Config
from multisec.embed import Pipeline
from multisec.errors import MultisecError
from multisec.events import AudioChunk, Authority, Event, Media
from multisec.outputs.annotate import free_path, save_annotated, save_picture
from multisec.outputs.spectrogram import Spectrogram
from multisec.sources.files import STILLS, FileSource
from multisec.wiring import make_detectors

SAVED_FPS = 60  # at most
MOST_CORES = 4  # each holds a whole picture


def scan_file(
    path: Path,
    config: Config,
    armed: bool,
    progress: Callable[[Media, float], None] = lambda media, share: None,
    camera: Camera | None = None,
) -> Iterator[Event]:
    """Every event, hidden ones too. A file that breaks off gives its events first and then raises `MultisecError`.

    It has the zones, masks and sensitivity of `camera`, or else of the camera whose `url` is this very file.
    """
    if path.is_dir():
        raise MultisecError("the folder holds no sound, video or picture files")
    # A file is no named camera, so rules that are limited to some apply to it too.
    rules = {name: rule.model_copy(update={"sources": []}) for name, rule in config.rules.items()}
    timing = config.timing.model_copy(update={"exit_delay_s": 0, "entry_delay_s": 0})
    camera = camera or next((each for each in config.cameras if _plays(each, path)), None)
    at_once = config.model_copy(update={"rules": rules, "timing": timing})
    pipeline = Pipeline(at_once, armed, lambda source: make_detectors(config, camera), lambda source: Authority.KEY)
    source = FileSource(path.name, path, config.frames_per_second)
    try:
        for media in source.read():
            yield from pipeline.feed(media)
            progress(media, min(1, media.t / source.duration_s) if source.duration_s else 0)
    except MultisecError:
        yield from pipeline.flush()
        raise
    yield from pipeline.flush()


def in_turn(files: Iterable[str], scan: Callable[[Path], Iterable[Event]]) -> Iterator[Callable[[], Iterable[Event]]]:
    """What gives each file's events, in order. Stills are scanned a few ahead, on several cores."""
    cores = min(MOST_CORES, os.cpu_count() or 1)
    with ThreadPoolExecutor(cores) as pool:

        def start(path: Path) -> Callable[[], Iterable[Event]]:
            is_still = path.suffix.lower() in STILLS
            return pool.submit(lambda: list(scan(path))).result if is_still else partial(scan, path)

        started = (start(Path(file)) for file in files)
        ahead = deque(islice(started, 2 * cores))
        while ahead:
            ahead.extend(islice(started, 1))
            yield ahead.popleft()


def save_scan(path: Path, events: list[Event], folder: Path) -> None:
    """A copy of the picture or video, and the spectrogram of the sound, with what was found drawn on them."""
    spectrogram = Spectrogram()

    def media() -> Iterator[Media]:
        for item in FileSource(path.name, path, SAVED_FPS).read():
            if isinstance(item, AudioChunk):
                spectrogram.add(item)
            yield item

    save_annotated(media(), events, folder, path.stem)
    if spectrogram.seconds:
        save_picture(spectrogram.picture(events), free_path(folder, path.stem, "spectrogram", ".png"))


def _plays(camera: Camera, path: Path) -> bool:
    return camera.url is not None and os.path.realpath(camera.url.get_secret_value()) == os.path.realpath(path)
