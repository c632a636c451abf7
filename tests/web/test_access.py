import re
import socket
import ssl
from contextlib import ExitStack

import pytest
from helpers.live_site import NO_DELAYS
from helpers.panel import DURESS_PIN, PASSWORD, PIN, PanelClient
from helpers.system import run_multisec, wait_until

from multisec.web import certificate, listener
from multisec.web.app import MODULES

PAGES = {"/", "/phone", "/docs", "/signin", "/setup", "/pair", "/reply", "/static/wording.json", "/static/{name}"}
TAKE_A_SECRET = {"/api/setup", "/api/signin", "/api/pair", "/api/reply"}
ALLOWED = {
    "staff": {"/api/state", "/api/arm", "/api/disarm", "/api/panic", "/api/me", "/api/signout"},
    "sensor": {"/api/phone", "/api/phone/sound", "/api/phone/picture", "/api/panic", "/api/contact"},
}
ROUTES = [
    (method, route.path)
    for each in MODULES
    for router in each.ROUTERS
    for route in router.routes
    for method in route.methods
]
COVERT = "recipients = [{{name = 'brother', url = '{}/brother', covert = true}}]\n"


def test_every_route_without_credentials_and_with_each_role(shop, monkeypatch):
    monkeypatch.setattr("multisec.sources.onvif.discover", lambda interfaces: [])
    owner = shop().sign_in_owner()
    clients = {
        "stranger": PanelClient(owner.origin),
        "staff": owner.pair_device("staff", "Luis"),
        "sensor": owner.pair_device("sensor", "old"),
        "owner": owner,
    }
    guarded = sorted(
        (each for each in ROUTES if each[1] not in PAGES | TAKE_A_SECRET), key=lambda each: each[1] == "/api/signout"
    )
    assert len(guarded) > 40
    for role, client in clients.items():
        for method, path in guarded:
            status = client.request(
                method, re.sub(r"{\w+}", "x", path), data="{", headers={"Content-Type": "application/json"}
            ).status_code
            is_allowed = path in ALLOWED.get(role, ()) or (
                role == "owner" and not path.startswith(("/api/phone", "/api/pc"))
            )
            expected = {200, 204, 404, 422} if is_allowed else {401} if role == "stranger" else {403}
            assert status in expected, (role, method, path)
    stranger = clients["stranger"]
    for path in ("/", "/phone", "/docs"):
        assert stranger.get(path).headers["location"] == "/signin"
    for path in TAKE_A_SECRET:
        assert stranger.post(path, json={"code": "guess", "password": "a guess again"}).status_code == 401
    assert stranger.get("/static/..%2Fsite.py").status_code == stranger.get("/redoc").status_code == 404


def test_codes_work_once_and_a_revoked_phone_is_out(shop):
    live = shop()
    code, stranger = live.site.link.partition("#")[2], PanelClient(live.site.origin)
    owner = live.sign_in_owner()
    assert stranger.post("/api/setup", json={"code": code, "password": "taken over"}).status_code == 401
    code = owner.call("POST", "/api/invitations", {"role": "sensor", "name": "old"})["link"].partition("#")[2]
    assert [stranger.post("/api/pair", json={"code": code}).status_code for _ in range(2)] == [200, 401]
    assert owner.post("/api/invitations", json={"role": "owner", "name": "x"}).status_code == 422
    (key,) = (f"/api/keys/{each['id']}" for each in owner.call("GET", "/api/keys") if each["kind"] == "phone")
    owner.call("PATCH", key, {"name": "by the door"})
    assert stranger.call("GET", "/api/phone")["name"] == "by the door"
    owner.call("DELETE", key)
    assert stranger.get("/api/phone").status_code == 401
    assert owner.call("GET", "/api/state")["sensors"] == []


def test_through_a_covert_alarm_staff_and_sensors_receive_what_they_do_in_a_calm_minute(shop, inbox):
    live = shop(NO_DELAYS + COVERT.format(inbox.url))
    owner = live.sign_in_owner()
    staff, phone = owner.pair_device("staff", "Luis"), owner.pair_device("sensor", "till")

    def minute(pin, happens):
        def received(client, method, path, **options):
            response = client.request(method, path, **options)
            return response.status_code, dict(response.headers), response.content

        def look():
            sound = received(phone, "POST", "/api/phone/sound?rate=16000", data=b"\1\0" * 1600)
            wait_until(lambda: staff.call("GET", "/api/state")["sensors"][0]["health"] == "ok")
            return sound, [
                received(each, "GET", path) for each in (staff, phone) for method, path in ROUTES if method == "GET"
            ]

        seen = [look(), received(staff, "POST", "/api/arm"), received(staff, "POST", "/api/disarm", json={"pin": pin})]
        happens()
        return [*seen, look()]

    def hold_up():
        live.detect("handgun", times=3)
        live.detect("scream", source="store")
        assert phone.post("/api/panic").status_code == 204

    assert minute(PIN, lambda: None) == minute(DURESS_PIN, hold_up)
    assert live.get_logged_labels("alarm") == ["duress", "handgun", "holdup", "duress"]
    for path in ("/api/live", "/api/events", "/api/incidents", "/api/state", "/api/events.csv"):
        assert not re.search("duress|handgun|holdup", owner.get(path).text)
    assert owner.call("GET", "/api/live", threats=True)["covert"] == [item.id for item in live.incidents if item.covert]
    assert "holdup" in owner.get("/api/events?threats=true").text


def test_guesses_are_slowed_and_a_stranger_cannot_lock_the_owner_out(shop):
    live = shop(NO_DELAYS)
    owner, stranger = live.sign_in_owner(), PanelClient(live.site.origin)
    staff = owner.pair_device("staff", "Luis")
    assert [stranger.post("/api/signin", json={"password": "no"}).status_code for _ in range(7)] == [401] * 5 + [
        429
    ] * 2
    assert stranger.post("/api/signin", json={"password": PASSWORD}).status_code == 429
    owner.call("POST", "/api/signout")
    owner.call("POST", "/api/signin", {"password": PASSWORD})  # from the stranger's very address
    staff.call("POST", "/api/arm")
    assert [staff.post("/api/disarm", json={"pin": "0000"}).status_code for _ in range(6)] == [403] * 5 + [429]
    assert (live.state, live.get_logged_labels("notice")) == ("armed", ["wrong_pin"])
    assert owner.call("POST", "/api/disarm", {"pin": PIN})["state"] == "disarmed"
    assert owner.call("GET", "/api/events", kind="state")[0]["source"] == "Ana"


def test_pins_are_each_their_own_and_only_hashes_are_stored(shop):
    live = shop()
    owner = live.sign_in_owner()
    for pins in ({"pin": PIN}, {"pin": DURESS_PIN}, {"pin": "1111", "duress_pin": "1111"}):
        assert owner.put("/api/people", json={"name": "Luis", **pins}).status_code == 409
    token = owner.call("POST", "/api/tokens", {"name": "script", "role": "staff"})["token"]
    assert PanelClient(owner.origin).get("/api/state", headers={"Authorization": f"Bearer {token}"}).ok
    stored = live.data_directory / "accounts.json"
    assert not any(secret in stored.read_text() for secret in ("canary", f'"{PIN}"', token))
    assert stored.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://evil.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_site_cannot_act_for_the_owner(shop, headers):
    live = shop()
    owner = live.sign_in_owner()
    assert (
        owner.post("/api/arm", headers=headers).status_code
        == owner.get("/api/live", headers=headers).status_code
        == 403
    )
    assert live.state == "disarmed"
    assert "frame-ancestors 'none'" in owner.get("/", headers=headers).headers["content-security-policy"]
    assert owner.post("/api/arm", headers={"Origin": owner.origin}).ok


def test_what_is_too_large_or_too_frequent_is_refused(shop):
    owner = shop().sign_in_owner()
    phone, stranger = owner.pair_device("sensor", "old", camera=True), PanelClient(owner.origin)
    assert stranger.post("/api/signin", data=b" " * 70_000).status_code == 413
    assert stranger.post("/api/signin", data=iter([b"{}"])).status_code == 411
    assert stranger.post(
        "/api/signin", data="[" * 60_000, headers={"Content-Type": "application/json"}
    ).status_code in (400, 422)
    assert phone.post("/api/phone/picture", data=bytes(1_600_000)).status_code == 413
    assert "JPEG" in phone.post("/api/phone/picture", data=b"text").text
    assert phone.post("/api/phone/sound?rate=16000", data=b"odd").status_code == 400
    assert phone.post("/api/phone/sound?rate=8000", data=bytes(1_000_000)).status_code == 429
    assert any(phone.post("/api/phone/picture", data=b"text").status_code == 429 for _ in range(60))


def test_idle_connections_do_not_shut_the_door(shop, monkeypatch):
    monkeypatch.setattr(listener, "MOST_CONNECTIONS", 10)
    live = shop()
    with ExitStack() as stack:
        address = "127.0.0.1", int(live.site.origin.rpartition(":")[2])
        first, *_ = (stack.enter_context(socket.create_connection(address, 10)) for _ in range(30))
        assert first.recv(1) == b""
        assert live.sign_in_owner().get("/api/state").ok


def test_a_forgotten_password_is_reset_from_the_pc(shop):
    live = shop()
    owner = live.sign_in_owner()
    reset = ("password", "--data-dir", live.data_directory)
    assert "8 to 200" in run_multisec(*reset, input="short\nshort\n", start_new_session=True).stderr
    assert run_multisec(*reset, input="a new one!\na new one!\n", start_new_session=True).returncode == 0
    assert (
        owner.get("/api/state").status_code == owner.post("/api/signin", json={"password": PASSWORD}).status_code == 401
    )
    owner.call("POST", "/api/signin", {"password": "a new one!"})


def test_the_owners_own_certificate_is_served(shop, tmp_path):
    own = certificate.certificate_for(shop().runtime.config.panel, tmp_path / "own", print)
    live = shop("panel.certificate = 'own/certificate.pem'")
    served = ssl.get_server_certificate(("127.0.0.1", int(live.site.origin.rpartition(":")[2])))
    assert served in own.file.read_text()
