"""Makes the README's picture from the demo's scene: PYTHONPATH=tests python scripts/screenshots.py."""

import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import cv2
import numpy as np
from helpers.browser import chromium, press, sign_in
from helpers.live_site import LiveSite, run_live_site
from helpers.system import ROOT, SCENE, run_ffmpeg, wait_until

from multisec.incidents.models import Incident

SHOP = """
name = "Abarrotes La Esquina"
cameras = [{name = "Caja", url = "scene.mp4", sound = false}]
microphones = [{name = "Mostrador", url = "scene.mp4"}]
recipients = [{name = "Hermano", url = "json://127.0.0.1:PORT", covert = true}]
rules.glass_break = {open = ["log"]}
"""


class Recipient(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()


def get_covert_incident(live: LiveSite) -> Incident | None:
    return next((incident for incident in live.incidents if incident.covert), None)


if __name__ == "__main__":
    Thread(target=(inbox := HTTPServer(("127.0.0.1", 0), Recipient)).serve_forever, daemon=True).start()
    folder, shots = Path(tempfile.mkdtemp()), []
    run_ffmpeg("-stream_loop", 4, "-i", SCENE, "-c", "copy", folder / "scene.mp4")
    with run_live_site(folder, SHOP.replace("PORT", str(inbox.server_port))) as live, chromium() as open_page:
        live.sign_in_owner()
        page = sign_in(open_page(live.site.origin, locale="es-MX", device_scale_factor=1.2))
        press(page, "Ver amenazas")
        page.wait_for_function("() => document.querySelector('.box.weapon')", polling=50)
        page.wait_for_timeout(900)
        shots.append(page.screenshot())
        wait_until(
            lambda: get_covert_incident(live) and any(each.kind == "clip" for each in get_covert_incident(live).items),
            60,
        )
        page.goto(f"{live.site.origin}/#incident/{get_covert_incident(live).id}")
        page.wait_for_timeout(1500)
        shots.append(page.screenshot())
        live.send_command("arm")
        page.goto(f"{live.site.origin}/#")
        press(page, "Desactivar")
        page.wait_for_timeout(700)
        shots.append(page.screenshot())
    images = (cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_COLOR) for each in shots)
    framed = [np.pad(each, ((10, 10), (10, 10), (0, 0)), constant_values=40) for each in images]
    cv2.imwrite(ROOT / "docs/panel.webp", np.hstack(framed), [cv2.IMWRITE_WEBP_QUALITY, 85])
