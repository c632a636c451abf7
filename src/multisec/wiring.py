"""Builds the built-in sources and detectors that a config asks for."""

from hashlib import sha256
from pathlib import Path
from typing import cast

from multisec import extensions
from multisec.config import DEFAULT_RULES, PHONE, Camera, Config, Input, Microphone
from multisec.config_file import suggest
from multisec.detectors.handgun.detector import HandgunDetector
from multisec.detectors.handgun.scenery import Scenery
from multisec.detectors.handgun.zones import Zones
from multisec.detectors.impulses import ImpulseDetector
from multisec.detectors.keywords.detector import KeywordDetector
from multisec.detectors.model import load_model, verifier_of
from multisec.detectors.sounds import SoundDetector
from multisec.detectors.vision.tamper import TamperDetector
from multisec.errors import MultisecError
from multisec.plugins import Detector, Source
from multisec.sources.files import FileSource
from multisec.sources.microphone import MicrophoneSource
from multisec.sources.paced import Paced
from multisec.sources.phone import PhoneSource
from multisec.sources.stream import SCHEMES, StreamSource
from multisec.sources.webcam import WebcamSource


def make_detectors(
    config: Config, camera: Camera | None = None, data_dir: Path | None = None, checks_labels: bool = True
) -> list[Detector]:
    """A set for one source. Detectors keep that source's history, and share their models with the rest."""
    keywords = load_model("keywords", config.models.keywords)
    sounds = load_model("sounds", config.models.sounds)
    handgun = load_model("handgun", config.models.handgun)
    known = {*DEFAULT_RULES, *keywords.labels, *sounds.labels, *handgun.labels} - {"holdup"}
    plugged: list[Detector] = [make() for make in extensions.chosen("detectors", config).values()]
    known |= {label for each in plugged for label in getattr(each, "labels", ())} | {
        each.label for each in config.contacts
    }
    for name, rule in config.rules.items():
        if checks_labels and (unknown := set(rule.labels) - known):
            raise MultisecError(f"[rules.{name}]: nothing detects `{min(unknown)}`. {suggest(min(unknown), known)}")
    return [
        KeywordDetector(keywords, verifier_of(keywords)),
        SoundDetector(sounds),
        ImpulseDetector(),
        make_handgun_detector(config, camera, data_dir),
        TamperDetector(),
        *plugged,
    ]


def make_handgun_detector(
    config: Config, camera: Camera | None = None, data_dir: Path | None = None
) -> HandgunDetector:
    model = load_model("handgun", config.models.handgun)
    people = None if "person" in model.labels else load_model("handgun")
    if not camera:
        return HandgunDetector(model, verifier_of(model), config.sensitivity, people_finder=people)
    file = data_dir / "scenery" / f"{sha256(camera.name.encode()).hexdigest()[:16]}.json" if data_dir else None
    sensitivity, zones = camera.sensitivity or config.sensitivity, Zones(camera.zones, camera.masks)
    return HandgunDetector(model, verifier_of(model), sensitivity, zones, Scenery(file), people)


def make_source(config: Config, entry: Input) -> Source:
    fps, sound = (config.frames_per_second, entry.sound) if isinstance(entry, Camera) else (0, True)
    if entry.device == PHONE:
        return PhoneSource(entry.name)
    if not entry.url:
        assert entry.device is not None
        return WebcamSource(entry.name, entry.device, fps) if fps else MicrophoneSource(entry.name, entry.device)
    url = entry.url.get_secret_value().strip()
    if "://" not in url:
        return Paced(FileSource(entry.name, Path(url), fps, sound))
    if (scheme := url.partition("://")[0].lower()) not in SCHEMES:
        if scheme in extensions.offered("sources"):
            return cast(Source, extensions.make("sources", scheme, entry.name, url))
        starts = ", ".join(f"{scheme}://" for scheme in SCHEMES)
        raise MultisecError(f'The `url` of "{entry.name}" must be a file, or start with one of {starts}.')
    return StreamSource(entry.name, url, fps, sound)


def trial_config() -> tuple[Config, list[str]]:
    """The default microphone and webcam, where they work, and why each of the others does not."""
    microphone = Microphone(name="microphone", device="default", voice_control=True)
    camera = Camera(name="webcam", device="default")
    problems = {}
    for entry in (microphone, camera):
        try:
            next(make_source(Config(), entry).read())
        except MultisecError as error:
            problems[entry.name] = f"No {entry.name} is used: {error}."
    microphones, cameras = [microphone] * (microphone.name not in problems), [camera] * (camera.name not in problems)
    return Config(microphones=microphones, cameras=cameras), list(problems.values())
