"""`multisec run` in a subprocess, driven only through its released interfaces."""

import json
from contextlib import contextmanager

from helpers.panel import PanelClient
from helpers.system import MULTISEC, ON_LOOPBACK, parse_json_lines, run_in_background, run_multisec, wait_until


class ServiceProcess:
    def __init__(self, process, data_directory, output_path):
        self.process, self.data_directory, self._output_path = process, data_directory, output_path

    def get_status(self):
        """Return the reply of `multisec status --json`, or None until the panel is served."""
        assert self.process.poll() is None, self.read_output()
        try:
            endpoint = json.loads((self.data_directory / "service.json").read_bytes())
            client = PanelClient(f"https://127.0.0.1:{endpoint['port']}", endpoint["token"])
            return client.call("POST", "/api/pc/status")
        except OSError:
            return None

    def get_sensor_health(self):
        return {sensor["name"]: sensor["health"] for sensor in self.get_status()["sensors"]}

    def read_events(self, *options):
        return parse_json_lines(run_multisec("events", "--data-dir", self.data_directory, "--json", *options))

    def get_logged_labels(self, kind):
        return [event["label"] for event in self.read_events("--kind", kind)]

    def read_output(self):
        return self._output_path.read_text("utf-8")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(40) == 0, self.read_output()


@contextmanager
def start_service(data_directory, *options):
    output_path = data_directory.with_name("output.txt")
    command = *MULTISEC, "run", "--data-dir", data_directory, *ON_LOOPBACK, *options
    with output_path.open("w") as output, run_in_background(*command, stdout=output, stderr=output) as process:
        service = ServiceProcess(process, data_directory, output_path)
        wait_until(service.get_status)
        yield service
