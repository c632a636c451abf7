"""Messages and evidence arrive, in the form that each service takes."""

import base64
import io
import json
import re
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import av
import numpy as np
import pytest
from helpers.panel import PIN

from multisec.events import Frame, Notice


def get_clips(inbox, path):
    return [message for message in inbox.messages.get(path, []) if message["title"] == "Recording"]


@pytest.fixture
def push_service(http_server):
    """Records ntfy's and WhatsApp's requests, and refuses a body of over `max_bytes`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_accepted = len(body) <= server.max_bytes
            file_name = parse_qs(urlsplit(self.path).query).get("filename", [""])[0]
            server.requests.append(
                {"body": body, "file": file_name, "priority": self.headers["X-Priority"], "accepted": is_accepted}
            )
            self.send_response(200 if is_accepted else 413)
            self.end_headers()

    server = http_server(Handler)
    server.requests, server.max_bytes = [], 2_000_000
    server.ntfy_url = f"ntfy://127.0.0.1:{server.server_port}/topic?mode=private&priority=high"
    return server


def record_large_clip(site):
    """Raise duress amid 20 s of video noise, which no codec can make small."""
    random = np.random.default_rng(0)
    site.offline_names.add("till")
    for index in range(72):
        site.feed_media("till", Frame("till", site.clock.now(), random.integers(0, 256, (360, 640, 3), np.uint8)))
        if index == 36:
            site.press_panic()
        site.advance(1 / 3)
    site.offline_names.clear()
    site.advance(30)


@pytest.mark.parametrize(("first_label", "alarm_label"), [("scream", "duress"), ("loud_noise", "glass_break")])
def test_d1_clip_reaches_the_alarm_that_follows_a_notice(start_site, inbox, first_label, alarm_label):
    site = start_site()
    if alarm_label == "glass_break":
        site.arm()
    site.detect(first_label)
    site.advance(2)
    site.press_panic() if alarm_label == "duress" else site.detect(alarm_label)
    site.advance(15)
    assert [clip["attachments"][0]["mimetype"] for clip in get_clips(inbox, "brother")] == ["video/mp4"]


def test_d2_whatsapp_needs_a_template(start_site):
    site, recipient = start_site(), {"name": "cousin", "url": "whatsapp://token@123456/525512345678"}
    assert "template" in site.owner.post("/api/settings/recipients", json=recipient).text
    site.edit_config_file(site.config | {"recipients": [*site.config["recipients"], recipient]})
    (trouble,) = site.get_status()["troubles"]
    assert (trouble["name"], "template" in trouble["detail"]) == ("cousin", True)


def test_d2_whatsapp_gets_one_line(start_site, push_service, monkeypatch):
    monkeypatch.setattr(
        "apprise.plugins.whatsapp.NotifyWhatsApp.notify_url", f"http://127.0.0.1:{push_service.server_port}"
    )
    url = "whatsapp://alarma:token@123456/525512345678?lang=es_MX&:body=1"
    start_site(name="La     Esquina", recipients=[{"name": "cousin", "url": url, "covert": True}]).press_panic()
    (parameter,) = json.loads(push_service.requests[0]["body"])["template"]["components"][0]["parameters"]
    assert parameter["text"].startswith("Covert alarm")
    assert not re.search(r"[\r\n\t]| {5}", parameter["text"])


def test_d3_ntfy_priority_follows_severity(start_site, push_service):
    site = start_site(cameras=[], recipients=[{"name": "a", "url": push_service.ntfy_url, "covert": True}])
    site.detect("smoke_alarm")
    site.detect("glass_break")
    site.press_panic()
    assert [request["priority"] for request in push_service.requests] == ["max", "high", "max"]


@pytest.mark.parametrize(("max_bytes", "attempt_count"), [(2_000_000, 1), (600_000, 3)])
def test_d3_clip_is_made_to_fit(start_site, push_service, max_bytes, attempt_count):
    push_service.max_bytes = max_bytes
    site = start_site(recipients=[{"name": "a", "url": push_service.ntfy_url, "covert": True}])
    record_large_clip(site)
    assert max(path.stat().st_size for path in site.data_directory.glob("incidents/*/*.mp4")) > 4_000_000
    attempts = [request for request in push_service.requests if request["file"].endswith(".mp4")]
    assert [request["accepted"] for request in attempts] == [False] * (attempt_count - 1) + [True]
    with av.open(io.BytesIO(attempts[-1]["body"])) as clip:
        assert clip.duration / av.time_base > 18
        assert [stream.type for stream in clip.streams] == ["video", "audio"]


def test_d3_clip_that_never_fits_is_announced(start_site, push_service):
    push_service.max_bytes = 1000
    site = start_site(recipients=[{"name": "a", "url": push_service.ntfy_url, "covert": True}])
    site.press_panic()
    site.advance(60)
    accepted = b"".join(request["body"] for request in push_service.requests if request["accepted"])
    assert b"Covert alarm" in accepted and b"See it in the panel" in accepted


def test_d4_slow_service_gets_the_clip_once(start_site, inbox):
    inbox.accepts = lambda path: inbox.attempts[-1]["title"] != "Recording" or not time.sleep(4.5)
    site = start_site()
    site.press_panic()
    site.advance(60)
    assert [attempt["title"] for attempt in inbox.attempts] == ["Covert alarm", "Recording"]


def test_d5_outage_uses_up_no_attempts(start_site, inbox):
    inbox.accepts = lambda path: False
    site = start_site()
    site.press_panic()
    site.advance(600, step_s=2)
    inbox.accepts = lambda path: True
    site.advance(90)
    (clip,) = get_clips(inbox, "brother")
    with av.open(io.BytesIO(base64.b64decode(clip["attachments"][0]["base64"]))) as container:
        assert container.streams.video


def test_d6_late_report_carries_its_time_of_occurrence(start_site, station):
    station.get_reply = lambda frame: None
    site = start_site(station=station)
    occurred_at = datetime.fromtimestamp(site.clock.wall_time, UTC)
    site.press_panic()
    site.stop()
    station.get_reply = lambda frame: "ACK"
    site.start(downtime_s=9 * 3600)
    sent_at = datetime.fromtimestamp(site.clock.wall_time, UTC)
    frame = next(frame for frame in reversed(station.frames) if "/HA" in frame)
    assert frame.endswith(f"][H{occurred_at:%H:%M:%S,%m-%d-%Y}]_{sent_at:%H:%M:%S,%m-%d-%Y}\r")


def test_d7_zone_numbers_outlive_additions_removals_and_renames(start_site, station):
    site = start_site(station=station)
    site.owner.call("POST", "/api/settings/cameras", {"name": "aisle", "device": "phone", "sound": False})
    site.trip("button")
    assert station.reports == ["HA006"]
    site.owner.call("DELETE", "/api/settings/microphones", name="store")
    site.owner.call("PATCH", "/api/settings/contacts", {"name": "pedal"}, name="button")
    site.restart()
    site.trip("pedal")
    site.detect("duress_word", "aisle", times=2)
    assert station.reports == ["HA006", "HA006", "HA007"]


def test_d8_false_verdict_ends_the_repeats_and_spares_the_next_alarm(start_site, inbox):
    site = start_site()
    site.press_panic()
    site.owner.call("PATCH", f"/api/incidents/{site.incidents[0].id}", {"verdict": "false"})
    site.advance(20)
    site.trip("button")
    site.advance(125)
    alarms = [message["message"] for message in inbox.messages["brother"] if message["title"] == "Covert alarm"]
    assert ["button" in message for message in alarms] == [False, True, True]
    assert {incident.verdict for incident in site.incidents} == {"false", None}


def test_d9_holdup_that_the_station_has_is_not_confirmed_again(start_site, station):
    site = start_site(station=station)
    site.detect("scream")
    site.detect("handgun", "till", times=3)
    (incident_id,) = site.owner.call("GET", "/api/live", threats=True)["covert"]
    assert not site.owner.call("GET", f"/api/incidents/{incident_id}")["to_confirm"]
    site.owner.call("POST", f"/api/incidents/{incident_id}/confirm")
    assert station.reports == ["HA001"]


@pytest.mark.parametrize("restart_after_s", [10, 40, 100, 400])
def test_d10_restart_changes_no_station_report(start_site, station, restart_after_s):
    site = start_site(station=station)
    site.arm()
    site.trip("back")
    site.advance(restart_after_s, step_s=5)
    site.kill()
    site.start()
    site.advance(90, step_s=5)
    site.disarm(PIN)
    site.advance(5)
    assert station.reports == ["CL000", "BA005", "OP000", "BC000"]


@pytest.mark.parametrize("failure_count", [4, 5, 6, 7])
def test_station_that_recovers_gets_its_reports_in_order(start_site, station, failure_count):
    site = start_site(station=station, timing={"exit_delay_s": 0, "entry_delay_s": 0})
    site.arm()
    replies = iter([None] * failure_count)
    site.advance(1)
    station.get_reply = lambda frame: next(replies, "ACK")
    site.disarm()
    site.arm()
    site.advance(120, step_s=0.5)
    assert station.reports == ["CL000", "OP000", "CL000"]


@pytest.mark.parametrize("failure_count", [6, 7])
def test_covert_alarm_leads_the_backlog_of_a_recipient_that_recovers(start_site, inbox, failure_count):
    site = start_site(recipients=[{"name": "brother", "url": f"{inbox.url}/brother", "covert": True}])
    inbox.accepts = lambda path: False
    site.press_panic()
    while len(inbox.attempts) < failure_count:
        site.advance(0.5)
    inbox.accepts = lambda path: True
    site.submit(*(Notice(source="counter", t=0, label="scream") for _ in range(5)))
    site.advance(30)
    assert inbox.get_titles("brother").index("Covert alarm") <= 1
