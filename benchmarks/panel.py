"""What users wait for: python -m benchmarks.panel. It needs Chromium, and `pip install playwright`."""

import subprocess
import tempfile
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from playwright.sync_api import sync_playwright

from benchmarks.stage import spread
from multisec.auth.accounts import Accounts
from multisec.auth.models import Role
from multisec.storage.database import FILE_NAME, open_database
from multisec.storage.event_log import append_rows
from multisec.web.control import ask
from tests.helpers.system import MULTISEC, ON_LOOPBACK, find_program, run_in_background, wait_until

ARRIVED = SimpleQueue[float]()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        at = time.monotonic()
        if b"Alarma silenciosa" in self.rfile.read(int(self.headers["Content-Length"])):
            ARRIVED.put(at)
        self.send_response_only(200)
        self.end_headers()


def fill_log(folder: Path) -> None:
    rows = (
        (time.time() - 30 * (10**6 - n), "detection", "dog_bark", "door", 0.9, False, "", "", "") for n in range(10**6)
    )
    with closing(open_database(folder / FILE_NAME)) as log, log:
        log.execute("BEGIN")
        append_rows(log, rows)


if __name__ == "__main__":
    folder, receiver = Path(tempfile.mkdtemp()), ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    Thread(target=receiver.serve_forever, daemon=True).start()
    recipient = f'{{name = "a", url = "json://127.0.0.1:{receiver.server_port}", covert = true}}'
    (folder / "config.toml").write_text(f"speaker.enabled = false\nrecipients = [{recipient}]")
    fill_log(folder)
    (accounts := Accounts(folder)).set_password("benchmark")
    tokens = [{"Authorization": f"Bearer {accounts.issue_key(f'a{n}', Role.OWNER, 'token')}"} for n in range(20)]
    service = run_in_background(*MULTISEC, "run", "--data-dir", folder, *ON_LOOPBACK, stdout=subprocess.DEVNULL)
    with service, sync_playwright() as playwright:
        origin = wait_until(lambda: ask(folder, "status"))["panel"]
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        page = browser.new_page(ignore_https_errors=True, base_url=origin, extra_http_headers=tokens[0])
        page.goto("/")
        waits: dict[str, list[float]] = {}

        def until_shown(name: str, began: float, selector: str) -> None:
            page.wait_for_function("(selector) => document.querySelector(selector)", arg=selector, polling=5)
            waits.setdefault(name, []).append(time.monotonic() - began)

        for turn, token in enumerate(tokens):
            page.evaluate("() => { location.hash = '' }")
            page.wait_for_selector(".state")
            time.sleep(0.5 + turn / 100)
            began = time.monotonic()
            until_shown("A change of state shows", began, f".state.{ask(folder, ('arm', 'disarm')[turn % 2])['state']}")
            began = time.monotonic()
            page.evaluate("() => { location.hash = '#log/events' }")
            until_shown("The log opens, with a million events", began, ".day")
            began = time.monotonic()
            assert page.request.get("/api/events?source=absent&kind=alarm", headers=token).ok
            waits.setdefault("A filter that matches none of them", []).append(time.monotonic() - began)
            began = time.monotonic()
            page.request.post("/api/panic", headers=token)
            waits.setdefault("From the panic button to the first request", []).append(ARRIVED.get(timeout=9) - began)
    for name, own in waits.items():
        print(f"{name}: {spread(own)}")
