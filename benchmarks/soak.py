"""Half an hour in which cameras drop, hang, freeze and change their size: python -m benchmarks.soak DATA [MINUTES].

Each camera fails in a way of its own, again and again, and each time it is back a robbery is planted.
"""

import sys
import time
from pathlib import Path
from threading import Thread

import numpy as np

from benchmarks import footage, stage

WELL_S, BLIND_S = 100, 45


def plague(camera: stage.Device, fault: dict[str, object], until: float, blinded: list[float]) -> None:
    well = {key: getattr(camera, key) for key in fault}
    while time.time() + WELL_S + BLIND_S < until:
        time.sleep(WELL_S)
        if camera.planted and time.time() - camera.planted[-1] < stage.GUN_S:
            time.sleep(stage.GUN_S)
        blinded.append(time.time())
        vars(camera).update(fault)
        time.sleep(BLIND_S)
        vars(camera).update(well)


if __name__ == "__main__":
    data, minutes = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 30
    cameras, microphones = stage.devices(data, 4, 2)
    first = footage.busy(data)[0]
    still = "-vf", f"trim=end_frame=1,tpad=stop_mode=clone:stop_duration={stage.LOOP_S}"
    faults = {
        "drops": (cameras[0], {"mode": "off"}),
        "hangs": (cameras[1], {"mode": "mute"}),
        "freezes": (
            cameras[2],
            {"file": footage.made("frozen.mkv", "-i", first, *still, *footage.CAMERA), "marks": []},
        ),
        "changes its size": (cameras[3], {"file": stage.with_a_robbery(first, data, "960:540"), "marks": []}),
        "is a microphone that drops": (microphones[0], {"mode": "off"}),
    }
    blinded = {name: [] for name in faults}
    with stage.live(cameras, microphones, "evidence.most_mb = 60") as shop:
        until = time.time() + 60 * minutes
        for name, (device, fault) in faults.items():
            Thread(target=plague, args=[device, fault, until, blinded[name]], daemon=True).start()
        while time.time() < until:
            samples = []
            for _ in range(60):
                time.sleep(3)
                process = shop.process
                samples.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
            disk = sum(each.stat().st_size for each in shop.folder.rglob("*") if each.is_file()) / 1e6
            print(
                "{:.0f} MB, {:.0f} threads, {:.0f} open files".format(*np.median(samples, 0)),
                f"{disk:.0f} MB on disk",
                flush=True,
            )
        trouble = shop.logged(kind=["health"], label=["trouble"])
        for name, (device, _) in faults.items():
            own = [each.time for each in trouble if each.source == device.name]
            waits = [min((t - at for t in own if 0 < t - at < BLIND_S), default=np.inf) for at in blinded[name]]
            print(f"One that {name} is trouble {len(own)} times:", stage.spread(waits))
        since = shop.started + 10
        print("Handgun alarms:", shop.delays(cameras, since, kind=["alarm"], label=["handgun"]))
        print("Commands:", shop.delays(microphones, since, kind=["command"]))
