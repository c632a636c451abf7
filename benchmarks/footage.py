"""The inputs that the speed benchmarks share, made from the data sets. Video is 720p H.264 at 15 frames a second."""

from pathlib import Path

import numpy as np

from multisec.events import SAMPLE_RATE, Samples
from multisec.sources.files import read_sound
from multisec.training.manifest import read_manifest
from tests.helpers.system import run_ffmpeg

BUSY = ("ucf_gift_shop", "ucf_shoe_shop", "ucf_jeweller", "ucf_clothes_shop", "room_one_by_one")
CAMERA = "-an", "-c:v", "libx264", "-preset", "veryfast", "-bf", 0, "-g", 30, "-sc_threshold", 0, "-b:v", "1500k"
SIZE = "scale=1280:720,setsar=1,fps=15,format=yuv420p"
WORK = Path("runs/benchmarks")


def made(name: str, *arguments: object) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    if not (WORK / name).exists():
        run_ffmpeg(*arguments, WORK / f"new-{name}")
        (WORK / f"new-{name}").rename(WORK / name)
    return WORK / name


def busy(data: Path) -> list[Path]:
    return [
        made(f"{each}.mp4", "-t", 32, "-i", data / f"videos/none_{each}.mp4", "-vf", SIZE, *CAMERA) for each in BUSY
    ]


def idle(data: Path) -> Path:
    """One frame of an empty room, under a sensor's noise."""
    still = f"trim=end_frame=1,{SIZE},tpad=stop_mode=clone:stop_duration=120,noise=alls=6:allf=t"
    return made("idle.mp4", "-i", data / "videos/none_room_one_by_one.mp4", "-vf", still, *CAMERA)


def talk(data: Path, seconds: int) -> Samples:
    """Real speech with no pause, and without the source that says the commands' verbs."""
    rows = [row for row in read_manifest(data / "speech", "val") if row["source"] != "home"]
    np.random.default_rng(0).shuffle(rows)
    whole = np.zeros(0, np.float32)
    while len(whole) < seconds * SAMPLE_RATE:
        whole = np.append(whole, read_sound(data / "speech" / rows.pop()["file"]))
    return whole[: seconds * SAMPLE_RATE]


def as_wav(name: str, samples: Samples, codec: str = "pcm_s16le", rate: int = SAMPLE_RATE) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    samples.astype(np.float32).tofile(raw := WORK / "sound.raw")
    return made(name, "-f", "f32le", "-ar", SAMPLE_RATE, "-i", raw, "-c:a", codec, "-ar", rate)
