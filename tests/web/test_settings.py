import pytest
from helpers.live_site import NO_DELAYS, get_fault_text
from helpers.panel import PIN, sign_in_owner
from helpers.system import HANDGUN, ROOT, cut_scene, find_free_port, wait_until

from multisec.config_file import load_config
from multisec.i18n.faults import FaultCode


def comments(text):
    return sorted(line[line.index("#") :] for line in text.splitlines() if "#" in line)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_changes_apply_at_once_and_keep_every_comment(shop, encoding, newline):
    live = shop()
    owner, example = live.sign_in_owner(), (ROOT / "config.example.toml").read_text("utf-8")
    example = example.replace("rtsp://admin:secret@camera.local", f"rtsp://admin:canary@127.0.0.1:{find_free_port()}")
    live.config_path.write_text(example, encoding, newline=newline)
    wait_until(lambda: list(live.runtime.sources) == ["caja", "mostrador"])
    camera = live.runtime.sources["caja"]
    owner.call(
        "PATCH",
        "/api/settings",
        {"name": 'Abarrotes "Ñ"', "timing": {"exit_delay_s": 0}, "rules": {"music": {"open": ["log"]}}},
    )
    owner.call("POST", "/api/settings/recipients", {"name": "a", "url": "json://127.0.0.1:1/canary"})
    assert live.runtime.sources["caja"] is camera
    assert owner.call("POST", "/api/arm")["state"] == "armed"
    owner.call("PATCH", "/api/settings/cameras", {"masks": [[0, 0, 0.5, 0.5]], "url": "**********"}, name="caja")
    assert comments(live.config_path.read_text("utf-8")) == comments(example)
    assert "canary" in live.runtime.config.cameras[0].url.get_secret_value()
    assert "canary" not in owner.get("/api/settings").text
    owner.call("DELETE", "/api/settings/microphones", name="mostrador")
    assert "# One block for each person who gets messages" in live.config_path.read_text("utf-8")
    assert load_config(live.config_path) == live.runtime.config
    assert (live.runtime.config.name, list(live.runtime.sources)) == ('Abarrotes "Ñ"', ["caja"])


def test_a_bad_change_is_refused_and_leaves_the_file_alone(shop):
    live = shop("microphones = [{name = 'a', device = 'phone'}]\n")
    owner, before = live.sign_in_owner(), live.config_path.read_bytes()
    for method, path, body, clue in (
        ("PATCH", "", {"timing": {"siren_s": -1}}, "siren_s"),
        ("PATCH", "", {"models": {"sounds": "x"}}, "only in the config file"),
        ("PATCH", "", {"rules": {"a": {"labels": [None]}}}, "form"),
        ("PATCH", "", {"timing": 3}, "timing"),
        ("POST", "/microphones", {"name": "a", "device": "phone"}, "used twice"),
        ("POST", "/cameras", {"name": "b", "url": "/etc/passwd"}, "://"),
        ("POST", "/recipients", {"name": "b", "url": "tgarm://canary"}, "no Apprise URL"),
        ("DELETE", "/cameras?name=gone", None, "gone"),
    ):
        response = owner.request(method, f"/api/settings{path}", json=body)
        assert 400 <= response.status_code < 500 and clue in response.text and "canary" not in response.text
    assert live.config_path.read_bytes() == before
    owner.call("POST", "/api/settings/microphones", {"name": "b", "device": "phone"})
    owner.call("DELETE", "/api/settings/microphones", name="a")
    live.config_path.write_text("language = fr")
    assert "line 1" in wait_until(lambda: live.get_status()["troubles"])[0]["detail"]
    assert list(live.runtime.sources) == ["b"]


def test_the_first_change_writes_a_config_that_the_next_start_reads(run):
    service = run(None)
    link = service.get_status()["panel"]
    assert link in wait_until(lambda: "Running" in service.read_output() and service.read_output())
    assert "▀" in service.read_output()
    sign_in_owner(link).call("PATCH", "/api/settings", {"name": "La Esquina"})
    service.process.kill()
    service.process.wait()
    service = run(None)
    assert sign_in_owner(service.get_status()["panel"]).call("GET", "/api/state")["shop"] == "La Esquina"
    assert "#" not in service.get_status()["panel"]


def test_adding_a_camera_tells_a_wrong_password_from_a_wrong_address(shop, rtsp, tmp_path):
    live = shop()
    owner, good = (
        live.sign_in_owner(),
        {"brand": "tapo", "address": f"127.0.0.1:{rtsp.port}", "user": "admin", "password": rtsp.PASSWORD},
    )

    def problem(**wrong):
        return owner.post("/api/cameras/try", json=good | wrong).json()["detail"]

    small = cut_scene(HANDGUN, tmp_path / "small.mov", "-g", 12, "-s", "640x360")
    with rtsp.publishing(small, "stream2"):
        assert owner.call("POST", "/api/cameras/try", good)["too_small"]
    with rtsp.publishing(cut_scene(HANDGUN, tmp_path / "a.mov", "-g", 12), "stream1", (small, "stream2")):
        assert problem(password="wrong") == get_fault_text(FaultCode.UNAUTHORIZED)
        assert problem(address=f"127.0.0.1:{find_free_port()}") == get_fault_text(FaultCode.CONNECTION_REFUSED)
        assert problem(brand="hikvision") == get_fault_text(FaultCode.STREAM_NOT_FOUND)
        assert problem(address="a b") == get_fault_text(FaultCode.INVALID_ADDRESS)
        found = owner.call("POST", "/api/cameras/try", good)
        assert (found["size"], found["too_small"], "nary#" in str(found)) == ([1280, 720], False, False)
        owner.call("POST", "/api/settings/cameras", {"name": "caja", "ticket": found["ticket"]})
        wait_until(lambda: "handgun" in live.get_logged_labels("alarm"))
        assert owner.get("/api/picture?name=caja").content.startswith(b"\xff\xd8")


def test_a_bypassed_sensor_and_the_test_mode_alert_nobody(shop):
    live = shop(NO_DELAYS + "contacts = [{name = 'door'}, {name = 'back'}]")
    owner = live.sign_in_owner()
    owner.call("POST", "/api/test", {"on": True})
    live.detect("handgun", times=3)
    live.detect("duress_word", times=2)
    assert [each["label"] for each in owner.call("GET", "/api/live", threats=True)["tested"]] == ["duress"]
    owner.call("POST", "/api/bypass", {"name": "door", "on": True})
    assert owner.call("POST", "/api/arm")["testing_s"] == 0
    assert owner.post("/api/test", json={"on": True}).status_code == 409
    owner.call("POST", "/api/contact", name="door")
    assert (live.state, live.get_logged_labels("alarm")) == ("armed", [])
    bearer = {
        "Authorization": f"Bearer {owner.call('POST', '/api/tokens', {'name': 'back', 'role': 'sensor'})['token']}"
    }
    owner.cookies, cookies = type(owner.cookies)(), owner.cookies
    assert owner.post("/api/contact?name=door", headers=bearer).status_code == 404
    assert owner.post("/api/contact", headers=bearer).ok
    assert (live.state, live.get_logged_labels("alarm")) == ("triggered", ["door_open"])
    owner.cookies = cookies
    assert owner.call("POST", "/api/disarm", {"pin": PIN})["bypassed"] == []
