"""The time and the peak memory of whole commands, on small and large inputs: python -m benchmarks.scan DATA."""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks import footage
from tests.helpers.system import MULTISEC

if __name__ == "__main__":
    data = Path(sys.argv[1])
    busy, stills = footage.busy(data)[0], footage.WORK / "stills"
    if not stills.exists():
        stills.mkdir()
        for number, file in enumerate(islice(cycle(sorted(data.glob("handguns/images/*/*"))), 10_000)):
            (stills / f"{number}{file.suffix}").symlink_to(file.resolve())
    for name, arguments in {
        "--help": ["--help"],
        "A second of sound": ["scan", footage.as_wav("second.wav", footage.talk(data, 1))],
        "A second of video": ["scan", footage.made("second.mp4", "-i", busy, "-t", 1, "-c", "copy")],
        "Half a minute of video": ["scan", busy],
        "An hour of video": [
            "scan",
            footage.made("hour.mp4", "-stream_loop", -1, "-i", busy, "-t", 3600, "-c", "copy"),
        ],
        "100 stills": ["scan", *islice(sorted(stills.iterdir()), 100)],
        "10,000 stills": ["scan", stills],
    }.items():
        began = time.monotonic()
        _, status, used = os.wait4(subprocess.Popen([*MULTISEC, *arguments], stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        seconds, cpu_s = time.monotonic() - began, used.ru_utime + used.ru_stime
        print(f"{name}: {seconds:.2f} s, {cpu_s:.2f} s of CPU, {used.ru_maxrss / 1000:.0f} MB", flush=True)
