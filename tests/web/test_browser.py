from helpers.browser import chromium, fill, press, sign_in
from helpers.live_site import NO_DELAYS, get_fault_text
from helpers.panel import DURESS_PIN, PASSWORD, PIN
from helpers.system import ARM, DISARM, DURESS, GLASS, HANDGUN, SCENE, cut_scene, run_ffmpeg, wait_until
from playwright.sync_api import expect

from multisec.config_file import load_config
from multisec.i18n.faults import FaultCode

NAME = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def commands(path, lead_in_s):
    """The scene's three commands, over a faint hiss."""
    parts = "+".join(f"between(t,{start},{start + length})" for start, length in (ARM, DISARM, DURESS))
    sound = f"[0:a]aselect='{parts}',asetpts=N/SR/TB,adelay={lead_in_s}s:all=1,apad=pad_dur=60[a]"
    sound += ";[a][1]amix=duration=first:normalize=0"
    run_ffmpeg(
        "-i",
        SCENE,
        "-f",
        "lavfi",
        "-i",
        "anoisesrc=a=0.001",
        "-vn",
        "-filter_complex",
        sound,
        "-ar",
        48000,
        "-ac",
        1,
        path,
    )
    return path


def join(open_page, link):
    page = open_page(link)
    with page.expect_navigation():
        press(page, "Pair")
    return page


def start(page):
    press(page, "Start")
    expect(page.get_by_role("status")).to_have_text("Connected")


def test_the_first_run_guide(run, rtsp, inbox, tmp_path):
    service, empty_shop = (
        run("# my shop\n[speaker]\nenabled = false\n"),
        cut_scene((0, 4), tmp_path / "a.mov", "-an", "-g", 12),
    )
    with rtsp.publishing(empty_shop, "stream1"), chromium(commands(tmp_path / "said.wav", 2)) as open_page:
        page = open_page(service.get_status()["panel"])
        fill(page, password=PASSWORD, again=PASSWORD)
        press(page, "Begin")
        fill(page, name="La Esquina", pin=PIN, duress_pin=DURESS_PIN)
        press(page, "Continue")

        press(page, "Camera")
        page.locator("[name=brand]").select_option("tapo")
        fill(page, address=f"127.0.0.1:{rtsp.port}", password="wrong")
        press(page, "Try it")
        expect(page.get_by_role("alert")).to_contain_text("password")
        fill(page, password=rtsp.PASSWORD)
        press(page, "Try it")
        expect(page.get_by_alt_text("Preview")).to_be_visible()
        fill(page, name="till")
        press(page, "Add")
        expect(page.get_by_role("button", name="till")).to_be_visible()
        press(page, "Phone")
        fill(page, name="counter")
        page.get_by_label("Use its camera").uncheck()
        press(page, "Show the code")
        phone = join(open_page, page.locator("code").inner_text())
        expect(page.get_by_role("button", name="counter")).to_be_visible()
        press(page, "Continue")

        page.get_by_label("counter").check()
        press(page, "Continue")
        page.locator("[name=service]").select_option("other")
        fill(page, name="brother", url=f"{inbox.url}/brother")
        press(page, "Add")
        expect(page.get_by_text("Nobody is alerted")).to_be_visible()
        start(phone)
        expect(page.get_by_text("Heard by counter")).to_have_count(3)
        press(page, "End the test")
        press(page, "Send a test alert")
        expect(page.get_by_text("Sent.")).to_be_visible()
        fill(page, url=f"{inbox.url.replace('json', 'http')}/alive")
        press(page, "Finish")
        expect(page.locator(".state")).to_contain_text("Disarmed")
        expect(page.locator(".chip.good")).to_have_count(2)
        assert service.get_status()["testing_s"] == 0
    config = load_config(tmp_path / "shop.toml")
    assert (config.name, config.language, config.covert_reaches_someone, bool(config.alive)) == (
        "La Esquina",
        "en",
        True,
        True,
    )
    assert [(each.name, each.voice_control) for each in config.inputs] == [("till", False), ("counter", True)]
    assert inbox.messages["brother"][0]["title"] == "Test message"
    assert service.get_logged_labels("alarm") == []


def test_a_paired_phones_microphone_arms_and_raises_duress(shop, tmp_path, monkeypatch):
    live = shop(NO_DELAYS)
    link = live.sign_in_owner().call(
        "POST", "/api/invitations", {"role": "sensor", "name": "counter", "voice_control": True}
    )["link"]
    with chromium(commands(tmp_path / "said.wav", 3)) as open_page:
        start(phone := join(open_page, link))
        wait_until(lambda: live.get_logged_labels("alarm") == ["duress"])
        assert live.get_logged_labels("state") == ["disarmed", "armed"]
        assert live.get_logged_labels("notice") == ["refused"]
        live.send_command("disarm")

        phone.context.set_offline(True)
        expect(phone.get_by_role("status")).to_have_text("Reconnecting…")
        monkeypatch.setattr("multisec.runtime.source_worker.DATA_TIMEOUT_S", 2)
        wait_until(
            lambda: (
                live.get_status()["sensors"][0]["detail"]
                in (get_fault_text(FaultCode.NO_DATA), get_fault_text(FaultCode.PHONE_TIMEOUT))
            )
        )
        phone.context.set_offline(False)
        wait_until(lambda: live.get_status()["sensors"][0]["health"] == "ok")

        phone.locator(".clock").click()
        before = phone.locator(".sensor-page .stack").inner_html()
        phone.locator(".clock").click(delay=2000)
        wait_until(lambda: live.get_logged_labels("alarm") == ["duress", "duress"])
        assert phone.locator(".sensor-page .stack").inner_html() == before


def test_the_home_page_shows_what_a_microphone_hears_and_how_loud(shop, tmp_path):
    run_ffmpeg("-stream_loop", 40, "-i", cut_scene(GLASS, tmp_path / "once.wav"), tmp_path / "glass.wav")
    live = shop("microphones = [{name = 'door', url = 'glass.wav'}]")
    live.sign_in_owner()
    with chromium() as open_page:
        page = sign_in(open_page(live.site.origin))
        wait_until(lambda: "Breaking glass" in page.locator(".sensors").inner_text())
        wait_until(lambda: page.locator(".meter i").bounding_box()["width"] > 50)


def test_a_paired_phones_camera_raises_a_handgun_alarm_that_the_owner_must_tap_to_see(shop, tmp_path):
    live = shop()
    invitation = {"role": "sensor", "name": NAME, "camera": True, "microphone": False}
    link = live.sign_in_owner().call("POST", "/api/invitations", invitation)["link"]
    with chromium(video=cut_scene(HANDGUN, tmp_path / "camera.mjpeg", "-an", "-q:v", 3, "-r", 30)) as open_page:
        phone = join(open_page, link)
        phone.evaluate("() => { navigator.wakeLock.request = async (kind) => (window.lock = { kind }); }")
        start(phone)
        assert phone.evaluate("() => window.lock.kind") == "screen"
        wait_until(lambda: "handgun" in live.get_logged_labels("alarm"))
        page = sign_in(open_page(live.site.origin))
        expect(page.locator(".box").first).to_contain_text("Person")
        expect(page.locator(".row b")).to_have_text(NAME)
        assert "Handgun" not in page.content() and "unanswered" not in page.content()
        press(page, "Show threats")
        wait_until(lambda: "Handgun" in page.content())

        wait_until(lambda: any(each.kind == "clip" for each in live.incidents[0].items))
        page.get_by_text("unanswered").click()
        assert (
            wait_until(
                lambda: page.locator("video").first.evaluate("(video) => video.readyState > 0 && video.duration")
            )
            > 8
        )
        press(page, "False alarm")
        wait_until(lambda: live.incidents[0].verdict == "false")

        page.goto(f"{live.site.origin}/#settings/devices")
        page.get_by_role("button", name=NAME).click()
        press(page, "Draw zones and masks")
        expect(page.locator(".drawing img")).to_have_js_property("naturalWidth", 1280)
        for x, y in ((2, 2), (175, 100)):
            page.locator(".drawing svg").click(position={"x": x, "y": y})
        press(page, "It is a mask")
        press(page, "Save")
        ((first, _, opposite, _),) = wait_until(lambda: load_config(live.config_path).cameras[0].masks)
        assert (first, round(opposite[0], 1), round(opposite[1], 1)) == ((0, 0), 0.5, 0.5)


def test_an_employee_arms_and_disarms_and_every_page_opens_in_spanish(shop):
    live = shop(f"microphones = [{{name = '{NAME}', device = 'phone'}}]")
    link = live.sign_in_owner().call("POST", "/api/invitations", {"role": "staff", "name": "Luis"})["link"]
    live.detect("glass_break", NAME)
    with chromium() as open_page:
        press(page := join(open_page, link), "Arm")
        expect(page.locator(".state")).to_contain_text("Arming")
        press(page, "Disarm")
        for key in (*DURESS_PIN, "Disarm"):
            press(page, key)
        expect(page.locator(".state")).to_contain_text("Disarmed")
        assert (live.get_logged_labels("alarm"), page.locator("nav").count()) == (["duress"], 0)

        page = sign_in(open_page(live.site.origin, locale="es-MX"))
        for path, text in (
            ("#log/events", NAME),
            ("#test", "Empezar la prueba"),
            ("#settings", "Horario"),
            ("#settings/devices", NAME),
            ("#settings/recipients", "Agregar un contacto"),
            ("#settings/people", "Luis"),
            ("#settings/general", "Segundos de sirena"),
            ("#settings/links", "Central de monitoreo"),
            ("docs", "/api/disarm"),
            ("#settings/sounds", "Ladrido"),
        ):
            page.goto(f"{live.site.origin}/{path}")
            expect(page.locator("main")).to_contain_text(text)
        page.get_by_label("Música").check()
        press(page, "Guardar")
        wait_until(lambda: "music" in live.runtime.config.rules)
        page.goto(f"{live.site.origin}/#settings/hours")
        fill(page, mon="9:00-21:00")
        press(page, "Guardar")
        wait_until(lambda: live.runtime.config.hours.mon == "9:00-21:00")
        page.goto(f"{live.site.origin}/#settings/links")
        press(page, "Sensor de puerta")
        fill(page, name="puerta")
        press(page, "Agregar")
        wait_until(lambda: live.runtime.config.contacts)
