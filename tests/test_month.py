"""A month of a shop's life on a fake clock, through the alarm, the log, the incidents' store and the outbox."""

import gc
import os
import random
import sqlite3
import threading
import tracemalloc
from contextlib import closing

from multisec.events import Detection, Health

DAY_S = 86400


def test_nothing_grows_and_no_planted_alarm_is_missed(start_site, inbox, monkeypatch):
    monkeypatch.setattr("multisec.storage.event_log.MAX_ROW_COUNT", 300)
    site, generator = start_site(cameras=[], microphones=[], evidence={"keep_days": 5}), random.Random(1)

    def detect(label, times=1, score=0.9):
        track = generator.getrandbits(40)
        for _ in range(times):
            site.clock.advance(0.33)
            site.submit(Detection(source="till", t=site.clock.now(), label=label, score=score, track=track))

    def run_day():
        for command in ("disarm", "arm"):
            site.runtime.submit_command(command, "command line")
            planted_step = generator.randrange(5, 25)
            for step in range(30):
                site.advance(DAY_S / 60, DAY_S / 60)
                detect("handgun", score=0.3)
                detect("person" if command == "disarm" else "traffic", times=4)
                if step % 10 == 0:
                    detect("dog_bark")
                if step in (2, 3):
                    site.submit(Health.of("door", 0, "lost" * (step == 2)))
                if step == planted_step:
                    detect("handgun" if command == "disarm" else "person", times=3)
        assert {"Covert alarm", "Intrusion", "Alarm triggered"} <= set(inbox.get_titles("brother"))
        inbox.messages.clear()
        inbox.attempts.clear()

    def measure_resources():
        with closing(sqlite3.connect(site.data_directory / "events.sqlite3")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # which SQLite does by itself at every 4 MB
        gc.collect()
        files = [path for path in site.data_directory.rglob("*") if path.is_file()]
        return {
            "memory": tracemalloc.get_traced_memory()[0] + 250_000,  # with the receiver, which runs in this process
            "threads": threading.active_count() + 5,
            "open files": len(os.listdir("/proc/self/fd")),  # noqa: PTH208
            "files": len(files),
            "disk": sum(path.stat().st_size for path in files),
        }

    tracemalloc.start()
    try:
        early, late = [measure_resources() for day in range(31) if not run_day() and day in (10, 30)]
    finally:
        tracemalloc.stop()
    assert {key: (early[key], late[key]) for key in early if late[key] > 1.2 * early[key]} == {}
