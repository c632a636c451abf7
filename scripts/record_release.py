"""Records the installed version's stored files and interfaces, for the tests in tests/compatibility.

PYTHONPATH=tests python scripts/record_release.py tests/compatibility/COMMIT
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import torch
from helpers import interfaces
from helpers.panel import sign_in_owner
from helpers.process import start_service
from helpers.servers import STATION_ACCOUNT, MqttBroker, serve_inbox
from helpers.system import HANDGUN, cut_scene, find_free_port, run_ffmpeg, wait_until

from multisec.training.export import export
from multisec.training.job import Job

CONFIG = """# Abarrotes La Esquina
name = "La Esquina"
language = "es"

[[contacts]]
name = "puerta"

[[contacts]]
name = "bodega"

[[recipients]]
name = "hermano"
url = "json://127.0.0.1:{inbox_port}/brother"
covert = true

[[recipients]]
name = "dueña"
url = "json://127.0.0.1:{inbox_port}/owner"

[station]
host = "127.0.0.1"
port = {station_port}
account = "{account}"
abort_window_s = 0

[timing]
exit_delay_s = 0
entry_delay_s = 0
siren_s = 1800

[evidence]
keep_days = 3650

[panel]
address = "https://shop.example"

[speaker]
enabled = false
"""
CAMERA_CONFIG = """
[[cameras]]
name = "póster"
url = "poster.mp4"      # a still image of a handgun, which becomes a fixture
area = "caja"
"""
WINDOW_SAMPLES = 8000


class ToneClassifier(torch.nn.Module):
    """The smallest model with a sound model's inputs and outputs: it scores the amplitude at 2 kHz."""

    def __init__(self) -> None:
        super().__init__()
        phase = torch.arange(WINDOW_SAMPLES) * torch.pi / 4
        self.register_buffer("basis", torch.stack([phase.sin(), phase.cos()], 1) / WINDOW_SAMPLES)

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        return torch.sigmoid(200 * (samples @ self.basis).norm(dim=1) - 5)[:, None, None]


def record_model(output_directory: Path) -> None:
    metadata = {"labels": ["beep"], "thresholds": [0.6], "window": WINDOW_SAMPLES, "spans": [2]}
    job = Job("sounds", None, output_directory, 0, 0, None)
    export(job, ToneClassifier(), torch.zeros(1, WINDOW_SAMPLES), {}, metadata)


def record_data_directory(work_directory: Path, output_directory: Path) -> None:
    """A bypass, a burglary, a poster and a panic button, while the recipients and the station are unreachable."""
    poster = cut_scene(HANDGUN, work_directory / "poster.png", "-frames:v", 1, "-vf", "scale=640:-1")
    run_ffmpeg("-loop", 1, "-r", 3, "-i", poster, "-t", 9, "-crf", 30, work_directory / "poster.mp4")
    config_path, data_directory = work_directory / "shop.toml", work_directory / "data"
    with serve_inbox() as inbox:
        inbox.accepts = lambda path: False
        ports = {"inbox_port": inbox.server_port, "station_port": find_free_port()}
        config_path.write_text(CONFIG.format(**ports, account=STATION_ACCOUNT), "utf-8")
        with start_service(data_directory, "--config", config_path) as service:
            owner = sign_in_owner(service.get_status()["panel"])
            owner.call("PUT", "/api/people", {"name": "Luis", "pin": "1111"})
            devices = {"owner": owner, "staff": owner.pair_device("staff", "Luis")}
            devices["phone"] = owner.pair_device("sensor", "mostrador")
            token = owner.call("POST", "/api/tokens", {"name": "puerta", "role": "sensor"})["token"]
            owner.call("POST", "/api/bypass", {"name": "bodega", "on": True})
            owner.call("POST", "/api/arm")
            owner.call("POST", "/api/contact", name="puerta")
            config_path.write_text(config_path.read_text("utf-8") + CAMERA_CONFIG, "utf-8")
            wait_until(lambda: list(data_directory.glob("scenery/*.json")))
            wait_until(lambda: service.get_sensor_health().get("póster") == "trouble")
            devices["staff"].call("POST", "/api/panic")
            wait_until(lambda: list(data_directory.glob("incidents/*/*.mp4")))
            (incident,) = owner.call("GET", "/api/incidents", threats=True)
            owner.call("PATCH", f"/api/incidents/{incident['id']}", {"verdict": "real", "keep": True})
            covert_message = next(attempt for attempt in inbox.attempts if attempt["title"] == "Alarma silenciosa")
            expected = {
                **ports,
                "cookies": {name: device.cookies.get_dict() for name, device in devices.items()},
                "contact_token": token,
                "reply_code": re.search(r"/reply#(\S+)", covert_message["message"])[1],
                "keys": owner.call("GET", "/api/keys"),
                "spanish_events": owner.get("/api/events?threats=1", headers={"Accept-Language": "es"}).json(),
            }
            service.stop()
    expected["events"] = service.read_events()
    ignored = shutil.ignore_patterns("certificate.pem", "run.lock")
    shutil.copytree(data_directory, output_directory / "data", ignore=ignored)
    for path in (config_path, work_directory / "poster.mp4"):
        shutil.copy(path, output_directory)
    write_json(output_directory / "expected.json", expected)


def record_interfaces(work_directory: Path, output_directory: Path) -> None:
    (broker := MqttBroker(work_directory)).start()
    try:
        with serve_inbox() as inbox:
            contract = interfaces.describe_running_service(work_directory, broker, inbox)
    finally:
        broker.stop()
    contract["python_names"] = set(interfaces.describe_python_names())
    contract["cli_flags"] = set(interfaces.describe_cli_flags())
    contract["scan_fields"] = set(interfaces.describe_scan_fields())
    write_json(output_directory / "interfaces.json", {name: sorted(lines) for name, lines in contract.items()})


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    (output_directory := Path(sys.argv[1])).mkdir(parents=True)
    record_model(output_directory)
    for record in (record_data_directory, record_interfaces):
        with tempfile.TemporaryDirectory() as work_directory:
            record(Path(work_directory), output_directory)
