"""A covert alarm changes nothing that can be seen without "Show threats"."""

import pytest
from helpers.browser import chromium, press, sign_in
from helpers.harness import SiteHarness, create_config
from helpers.panel import DURESS_PIN, PIN
from helpers.visible_replies import collect_visible_replies, list_get_paths
from playwright.sync_api import expect

from multisec.auth.keypad import REPLY_TIME_S


@pytest.mark.parametrize("entry_s", [5, 40])
def test_c1_duress_pin_leaves_what_a_normal_pin_leaves(tmp_path, inbox, entry_s):
    replies = []
    for pin in (PIN, DURESS_PIN):
        (directory := tmp_path / pin).mkdir()
        with SiteHarness.patch_slow_parts() as stack:
            stack.callback((site := SiteHarness(directory, create_config(inbox))).close)
            site.arm()
            site.detect("person", "till", times=3)
            site.advance(entry_s)
            site.disarm(pin)
            site.detect("scream")
            site.arm()
            site.trip("door")
            site.advance(60)
            replies.append(collect_visible_replies(site, list_get_paths(site.owner)))
    assert replies[0] == replies[1]
    assert "person" in replies[1]["/api/incidents"][1]
    assert inbox.get_titles("brother").count("Covert alarm") == 1


def test_c2_duress_pin_does_no_slow_work_until_after_its_reply(start_site, inbox):
    """benchmarks/duress_timing.py measures the reply times themselves."""
    site = start_site()
    durations_s = []
    for pin in (PIN, DURESS_PIN, "0000"):
        start_time = site.clock.now()
        site.owner.post("/api/disarm", json={"pin": pin})
        durations_s.append(site.clock.now() - start_time)
        if pin == DURESS_PIN:
            assert (inbox.attempts, site.incidents[0].items) == ([], [])
    assert durations_s == pytest.approx([REPLY_TIME_S] * 3, abs=1e-5)
    site.advance(0.1)
    assert inbox.messages["brother"][0]["attachments"]


def test_c3_test_mode_survives_a_change_of_tab(shop):
    live = shop()
    live.sign_in_owner()
    with chromium() as open_page:
        page = sign_in(open_page(live.site.origin))
        page.get_by_role("link", name="Test").click()
        press(page, "Start the test")
        expect(page.get_by_text("Nobody is alerted")).to_be_visible()
        page.get_by_role("link", name="Log").click()
        expect(page.get_by_role("link", name="Incidents")).to_be_visible()
        page.wait_for_load_state("networkidle")
    live.detect("handgun", times=3)
    assert (live.get_status()["testing_s"] > 0, live.get_logged_labels("alarm")) == (True, [])


def test_handgun_in_a_closed_shop_is_an_anonymous_intrusion(start_site, inbox):
    site = start_site()
    site.arm()
    site.detect("handgun", "till", times=3)
    site.advance(40)
    assert site.state == "triggered"
    replies = collect_visible_replies(site, list_get_paths(site.owner))
    del replies["/api/training.zip"]  # its list of classes is constant
    assert "andgun" not in str(replies) + str(inbox.messages["owner"])
