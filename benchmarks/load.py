"""Delays, CPU and memory of a live shop with busy cameras and talk: python -m benchmarks.load DATA [CAMERAS MICS S]."""

import sys
import time
from http.client import HTTPSConnection
from pathlib import Path
from ssl import _create_unverified_context
from urllib.parse import urlsplit

from benchmarks import stage
from multisec.auth.accounts import Accounts
from multisec.auth.models import Role

SETTLE_S = 12
PAGES = "state", "live", "events", "picture?name=camera0"


if __name__ == "__main__":
    camera_count, microphone_count, seconds = map(int, sys.argv[2:] or (16, 4, 280))
    cameras, microphones = stage.devices(Path(sys.argv[1]), camera_count, microphone_count)
    with stage.live(cameras, microphones) as shop:
        time.sleep(SETTLE_S)
        token = Accounts(shop.folder).issue_key("benchmark", Role.OWNER, "token")
        panel = HTTPSConnection(urlsplit(shop.status()["panel"]).netloc, context=_create_unverified_context())
        began, cpu_s, memory, waits = time.time(), sum(shop.process.cpu_times()[:2]), [], {page: [] for page in PAGES}
        while time.time() - began < seconds:
            time.sleep(1)
            memory.append(shop.process.memory_info().rss / 1e6)
            for page in PAGES:
                asked = time.monotonic()
                panel.request("GET", f"/api/{page}", headers={"Authorization": f"Bearer {token}"})
                reply = panel.getresponse()
                assert reply.read() and reply.status == 200, reply.status
                waits[page].append(time.monotonic() - asked)
        cores = (sum(shop.process.cpu_times()[:2]) - cpu_s) / (time.time() - began)
        health = shop.logged(kind=["health"])
        ready = [next(e.time for e in health if e.source == each.name) - shop.started for each in cameras + microphones]
        print(f"{camera_count} cameras and {microphone_count} microphones: {cores:.2f} cores, {max(memory):.0f} MB")
        print(f"Guarding after {min(ready):.1f} s with the first sensor, and {max(ready):.1f} s with all")
        print("Handgun alarms:", shop.delays(cameras, began, kind=["alarm"], label=["handgun"]))
        print("Commands:", shop.delays(microphones, began, kind=["command"]))
        for page, own in waits.items():
            print(f"/api/{page}:", stage.spread(own))
        print("Trouble:", [(each.source, each.detail) for each in health if each.label != "ok"])
