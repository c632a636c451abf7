import email
import email.policy
import random
import re
import time
from threading import Event
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from helpers.live_site import NO_DELAYS
from helpers.panel import PIN, PanelClient, sign_in_owner
from helpers.system import HANDGUN, cut_scene, find_free_port, run_multisec, wait_until

from multisec.config import DEFAULT_RULES
from multisec.i18n.catalog import load_catalog
from multisec.i18n.faults import FaultCode


def recipients(inbox, **covert):
    rows = (
        f'{{name = "{name}", url = "{inbox.url}/{name}", covert = {str(is_so).lower()}}}'
        for name, is_so in covert.items()
    )
    return f"recipients = [{', '.join(rows)}]\n"


def titles(inbox, name):
    return [each["title"] for each in inbox.messages.get(name, [])]


def ref(message):
    return re.search(r"Ref\. (\w+)", message["message"])[1]


@pytest.fixture
def mailbox():
    box = SimpleNamespace(port=find_free_port(), mails=[])

    async def handle(server, session, envelope):
        box.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    controller = Controller(SimpleNamespace(handle_DATA=handle), "127.0.0.1", box.port)
    controller.start()
    yield box
    controller.stop()


def test_both_catalogs_cover_every_default_rule_and_fault_code_with_compatible_parameters():
    english, spanish = load_catalog("en"), load_catalog("es")
    assert set(DEFAULT_RULES) <= set(english["terms"]) == set(spanish["terms"])
    assert set(FaultCode) == set(english["faults"]) == set(spanish["faults"])
    for code in FaultCode:
        assert set(re.findall(r"{\w+}", spanish["faults"][code])) <= set(re.findall(r"{\w+}", english["faults"][code]))


@pytest.mark.parametrize(
    ("language", "title", "warning"),
    [("es", "Alarma silenciosa", "No llame a la tienda."), ("en", "Covert alarm", "Do not phone the shop.")],
)
def test_a_covert_alarm_says_what_where_and_when_to_covert_recipients_alone(shop, inbox, language, title, warning):
    live = shop(
        f'name = "La Ñ <b>"\nlanguage = "{language}"\ncontacts = [{{name = "till", area = "front"}}]\n'
        + recipients(inbox, brother=True, clerk=False)
    )
    live.detect("handgun", times=30)
    live.detect("glass_break")
    first, second = wait_until(lambda: len(titles(inbox, "brother")) == 2 and inbox.messages["brother"])
    assert first["title"] == title
    for part in (warning, "La Ñ <b> · front · till", time.strftime("%Y-%m-%d")):
        assert part in first["message"]
    assert warning in second["message"]
    assert titles(inbox, "clerk") == []


def test_an_email_carries_the_picture_and_a_second_the_clip(shop, mailbox, tmp_path):
    address = f"mailto://127.0.0.1:{mailbox.port}?from=shop@example.org&to=owner@example.org"
    cut_scene(HANDGUN, tmp_path / "till.mp4", "-an")
    shop(
        'cameras = [{name = "till", url = "till.mp4"}]\n'
        f'recipients = [{{name = "a", url = "{address}", covert = true}}]'
    )
    wait_until(lambda: any(each["Subject"] == "Grabación" for each in mailbox.mails))
    kinds = {each["Subject"]: [part.get_content_type() for part in each.iter_attachments()] for each in mailbox.mails}
    assert mailbox.mails[0]["Subject"] == "Alarma silenciosa"
    assert (kinds["Alarma silenciosa"], kinds["Grabación"]) == (["image/jpeg"], ["video/mp4"])


def test_a_burglar_is_one_incident_and_only_an_escalation_is_sent_again(shop, inbox):
    live = shop('language = "en"\ntiming.exit_delay_s = 0\n' + recipients(inbox, owner=True))
    live.send_command("arm")
    for source in ("door", "till", "store"):
        live.detect("person", source, times=20)
        live.detect("glass_break", source)
    live.detect("handgun", times=20)
    wait_until(
        lambda: (
            "Covert alarm" in titles(inbox, "owner")
            and all(message.delivered_count for message in live.get_waiting_messages())
        )
    )
    assert sorted(titles(inbox, "owner")) == ["Covert alarm", "Intrusion"]
    assert sorted(incident.labels for incident in live.incidents) == [["handgun"], ["person", "glass_break"]]


def test_a_recipient_that_hangs_delays_no_other(shop, inbox):
    released = Event()
    inbox.accepts = lambda path: "slow" not in path or released.wait(30)
    live = shop(recipients(inbox, slow=True, quick=True))
    for _ in range(3):
        live.send_command("duress")
    wait_until(lambda: len(titles(inbox, "quick")) == 3)
    assert titles(inbox, "slow") == []
    released.set()
    wait_until(lambda: len({ref(each) for each in inbox.messages.get("slow", [])}) == 3)


def test_a_message_waits_out_a_network_cut_and_a_restart(shop, inbox):
    inbox.accepts, config = lambda path: False, recipients(inbox, brother=True)
    (live := shop(config)).send_command("duress")
    wait_until(lambda: live.get_status()["troubles"] or len(inbox.attempts) > 2)
    live = shop(config)
    inbox.accepts = lambda path: True
    (message,) = wait_until(lambda: inbox.messages.get("brother"))
    assert {ref(each) for each in inbox.attempts} == {ref(message)}


def test_an_alarm_is_repeated_until_its_link_acknowledges_it(shop, inbox, monkeypatch):
    monkeypatch.setattr("multisec.notifications.delivery.REPEAT_DELAYS_S", (0.2,) * 200)
    live = shop('panel.address = "https://shop.example"\n' + recipients(inbox, brother=True))
    live.send_command("duress")
    first, again, *_ = wait_until(lambda: len(titles(inbox, "brother")) > 1 and inbox.messages["brother"])
    assert ref(first) == ref(again) and "Nadie ha respondido" in again["message"]
    code, stranger = re.search(r"https://shop.example/reply#(\S+)", first["message"])[1], PanelClient(live.site.origin)
    assert stranger.post("/api/reply", json={"code": code + "0", "action": "acknowledge"}).status_code == 401
    assert stranger.call("POST", "/api/reply", {"code": code, "action": "acknowledge"})["acknowledged"]
    wait_until(lambda: not live.get_waiting_messages())
    assert live.incidents[0].acknowledged_by == "brother"


def test_a_disarm_ends_the_repeats_of_a_burglary(shop, inbox):
    live = shop(NO_DELAYS + recipients(inbox, owner=False))
    owner = live.sign_in_owner()
    live.send_command("arm")
    live.detect("glass_break")
    wait_until(lambda: any(message.delivered_count for message in live.get_waiting_messages()))
    owner.call("POST", "/api/disarm", {"pin": PIN})
    wait_until(lambda: not live.get_waiting_messages())
    assert titles(inbox, "owner") == ["Intrusión", "Alarma disparada", "Alarma desactivada"]


def test_after_a_power_cut_it_says_how_long_the_shop_was_unguarded(start_site, inbox):
    site = start_site()
    site.restart(downtime_s=30)
    assert titles(inbox, "owner") == []
    site.kill()
    site.start(downtime_s=2 * 3600 + 300)
    assert "The shop was unguarded: 2 h 5 min" in inbox.messages["owner"][0]["message"]


def test_doctor_sends_each_recipient_a_test(inbox, tmp_path):
    inbox.accepts = lambda path: "broken" not in path
    (tmp_path / "shop.toml").write_text(recipients(inbox, good=True, broken=False))
    lines = run_multisec("doctor", "--config", tmp_path / "shop.toml", "--send-test").stdout
    assert re.search(r"ok +good", lines) and re.search(r"failed +broken", lines)
    assert titles(inbox, "good") == ["Mensaje de prueba"]


def test_of_200_alarms_none_is_lost_while_the_receiver_fails_and_the_process_is_killed(run, inbox):
    """Each alarm comes from a phone of another name, so a message shows which alarm it is."""
    chance, names = random.Random(7), [f"alarm-{number}" for number in range(200)]
    inbox.accepts, config = lambda path: chance.random() < 0.8, "speaker.enabled = false\n" + recipients(inbox, a=True)
    service, raised = run(config), 0
    owner = sign_in_owner(service.get_status()["panel"])
    for kill_after in [*sorted(chance.sample(range(1, 200), 7)), 200]:
        owner.origin = service.get_status()["panel"]
        for name in names[raised:kill_after]:
            token = owner.call("POST", "/api/tokens", {"name": name, "role": "staff"})["token"]
            button = PanelClient(owner.origin)
            button.headers["Authorization"] = f"Bearer {token}"
            button.call("POST", "/api/panic")
            button.call("POST", "/api/signout")
        raised = kill_after
        time.sleep(chance.choice([0, chance.random() / 20, chance.random()]))
        service.process.kill()
        service.process.wait()
        service = run(config)

    def alarm_of(message):
        return re.search(r"alarm-\d+", message["message"])[0]

    def alarms(messages):
        return [each for each in messages if each["title"] == "Alarma silenciosa"]

    wait_until(lambda: {alarm_of(each) for each in alarms(inbox.messages.get("a", []))} == set(names), 120)
    assert len(alarms(inbox.attempts)) > 220
    assert len({(alarm_of(each), ref(each)) for each in alarms(inbox.attempts)}) == 200
