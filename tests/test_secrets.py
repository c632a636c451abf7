"""A canary stands in each place that takes a secret, and every device fails."""

import io
import zipfile
import zlib
from pathlib import Path

from helpers.panel import sign_in_owner
from helpers.system import find_free_port, run_multisec, wait_until


def test_no_secret_shows_in_any_log_message_export_or_reply(run, inbox, tmp_path):
    dead, secret = f"127.0.0.1:{find_free_port()}", "c@nary#ñ"
    service = run(f"""
        speaker.enabled = false
        cameras = [
            {{name = "a", url = "rtsp://admin:{secret}@{dead}/1"}},
            {{name = "b", url = "rtsp://{dead}/user=admin&password=canary&channel=1&stream=0.sdp"}},
        ]
        recipients = [
            {{name = "good", url = "{inbox.url}/good", covert = true}},
            {{name = "bad", url = "json://user:canary@{dead}/canary", covert = true}},
        ]
        relays = [{{name = "horn", on_url = "http://{dead}/canary", off_url = "http://u:canary@{dead}/"}}]
        alive.url = "http://{dead}/canary"
        mqtt = {{host = "127.0.0.1", port = {dead[10:]}, user = "u", password = "{secret}"}}
        station = {{host = "127.0.0.1", port = {dead[10:]}, account = "1234", key_text = "0123456789canary"}}
    """)
    owner = sign_in_owner(service.get_status()["panel"])
    wait_until(lambda: len(service.get_status()["troubles"]) == 5)
    owner.call("POST", "/api/panic")
    (incident,) = owner.call("GET", "/api/incidents", threats=True)
    archive = zipfile.ZipFile(io.BytesIO(owner.get(f"/api/incidents/{incident['id']}/export").content))
    paths = "state", "settings", "keys", "people", "live?threats=1", "events?threats=1", "events.csv?threats=1"
    replies = [owner.get(f"/api/{path}") for path in paths]
    assert all(each.ok for each in replies)
    replies += [
        owner.post("/api/recipients/test?name=bad"),
        owner.post("/api/cameras/try", json={"brand": "xmeye", "address": dead, "password": secret}),
        owner.post("/api/settings/cameras", json={"name": "a", "url": f"rtsp://u:{secret}@{dead}"}),
        owner.post("/api/signin", json={"password": [secret]}),
    ]
    doctor = run_multisec("doctor", "--config", tmp_path / "shop.toml", "--send-test")
    copies = list(service.data_directory.glob("last-good/*"))  # only the config's own copy may hold its secrets
    assert len(copies) == 6 and all(path.stat().st_mode & 0o077 == 0 for path in copies)
    shown = [
        *(each.content for each in replies),
        *(archive.read(name) for name in archive.namelist()),
        *(path.read_bytes() for path in service.data_directory.rglob("*") if path.is_file()),
        *(zlib.decompress(path.read_bytes()) for path in copies if not path.name.startswith("config.")),
        Path(f"/proc/{service.process.pid}/cmdline").read_bytes(),
        (service.read_output() + doctor.stdout + doctor.stderr + str(inbox.attempts)).encode(),
    ]
    assert len(inbox.attempts) > 5
    assert [each for each in shown if b"nary" in each] == []
