"""Whether a duress PIN shows in a reply's timing: python -m benchmarks.duress_timing DATA [TRIES].

Two busy 1440p cameras run over RTSP. Each kind of PIN is entered TRIES times, in random order.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import ks_2samp, mannwhitneyu

from benchmarks import footage

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from helpers.panel import DURESS_PIN, PIN, PanelClient, sign_in_owner
from helpers.process import start_service
from helpers.servers import serve_inbox
from helpers.system import RtspServer, wait_until

POLL_COUNT, POLL_INTERVAL_S = 5, 0.2  # as the panel's home page polls after a disarm


def time_request(owner: PanelClient, method: str, path: str, body: object = None) -> float:
    start_time = time.perf_counter()
    owner.call(method, path, body)
    return time.perf_counter() - start_time


def measure_try(owner: PanelClient, pin: str) -> tuple[float, float]:
    """Return the disarm's reply time, and the mean reply time of the polls that follow it."""
    owner.call("POST", "/api/arm")
    time.sleep(0.5)
    disarm_s, poll_times_s = time_request(owner, "POST", "/api/disarm", {"pin": pin}), []
    for _ in range(POLL_COUNT):
        poll_times_s.append(time_request(owner, "GET", "/api/state"))
        time.sleep(POLL_INTERVAL_S)
    return disarm_s, float(np.mean(poll_times_s))


def print_comparison(name: str, normal_s: np.ndarray, duress_s: np.ndarray) -> None:
    ranks = mannwhitneyu(duress_s, normal_s)
    print(
        f"{name}: median {1000 * np.median(normal_s):.1f} ms normal, {1000 * np.median(duress_s):.1f} ms duress;"
        f" AUC {ranks.statistic / len(normal_s) / len(duress_s):.3f}; Mann-Whitney p {ranks.pvalue:.3f};"
        f" Kolmogorov-Smirnov p {ks_2samp(normal_s, duress_s).pvalue:.3f}"
    )


def run_benchmark(data_directory: Path, try_count: int, directory: Path) -> None:
    first, second = (
        footage.made(f"{path.stem}-1440p.mp4", "-i", path, "-vf", "scale=2560:1440", *footage.CAMERA, "-b:v", "3M")
        for path in footage.busy(data_directory)[:2]
    )
    rtsp, pins = RtspServer(directory), [PIN, DURESS_PIN] * try_count
    random.Random(0).shuffle(pins)
    with rtsp.publishing(first, "shop", (second, "shop2")), serve_inbox() as inbox:
        (directory / "shop.toml").write_text(f"""speaker.enabled = false
            cameras = [{{name = "a", url = "{rtsp.url}"}}, {{name = "b", url = "{rtsp.url}2"}}]
            recipients = [{{name = "brother", url = "{inbox.url}/brother", covert = true}}]""")
        with start_service(directory / "data", "--config", directory / "shop.toml") as service:
            owner, times_s = sign_in_owner(service.get_status()["panel"]), {PIN: [], DURESS_PIN: []}
            wait_until(lambda: set(service.get_sensor_health().values()) == {"ok"})
            for pin in pins:
                times_s[pin].append(measure_try(owner, pin))
                inbox.attempts.clear()
                inbox.messages.clear()
            print(f"Duress alarms: {service.get_logged_labels('alarm').count('duress')} of {try_count}")
    for index, name in enumerate(("POST /api/disarm", "GET /api/state in the next second")):
        print_comparison(name, *(np.array(times_s[pin])[:, index] for pin in (PIN, DURESS_PIN)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work_directory:
        run_benchmark(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200, Path(work_directory))
