"""Two whole sites get the same random inputs, except that only one gets duress."""

import re
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from helpers.harness import SiteHarness, create_config
from helpers.panel import DURESS_PIN, PIN
from helpers.servers import serve_inbox
from helpers.visible_replies import collect_visible_replies, list_get_paths
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from multisec.storage.last_good import LastGoodCopy
from multisec.storage.site_store import SiteStore

COVERT_PATHS, ALL_PATHS = ("brother", "sister"), ("brother", "sister", "owner")
CONTACT_INDEXES = st.sampled_from([0, 1])  # the third contact is the duress button
WRITES = {"database": (SiteStore, "_write"), "last good copy": (LastGoodCopy, "write")}


class PowerCut(BaseException):
    pass


@contextmanager
def cut_power(write_name, is_after, write_index):
    """Raise `PowerCut` before or after one write, and at every write from then on."""
    cls, method_name = WRITES[write_name]
    original, call_count = getattr(cls, method_name), 0

    def write(*arguments):
        nonlocal call_count
        call_count += 1
        if call_count <= write_index + is_after:
            original(*arguments)
        if call_count > write_index:
            raise PowerCut

    with patch.object(cls, method_name, write):
        yield


class TwoSites(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = SiteHarness.patch_slow_parts()
        self.inbox, self.calm_inbox = (self.stack.enter_context(serve_inbox()) for _ in range(2))
        self.site, self.calm_site = self.sites = [self._start_site(inbox) for inbox in (self.inbox, self.calm_inbox)]
        self.paths = list_get_paths(self.site.owner)
        self.duress_count = self.rename_count = self.trigger_count = self.hold_end_time = 0
        self.trip_counts = {}

    def _start_site(self, inbox):
        config = create_config(inbox, timing={"exit_delay_s": 0, "siren_s": 20}, cameras=[])
        config["recipients"].append({"name": "sister", "url": f"{inbox.url}/sister", "covert": True})
        site = SiteHarness(Path(self.stack.enter_context(tempfile.TemporaryDirectory())), config)
        self.stack.callback(site.close)
        return site

    def get_name(self, section, index):
        return getattr(self.site.runtime.config, section)[index].name

    def call_both(self, method, path, body=None, **params):
        replies = [site.owner.request(method, path, json=body, params=params) for site in self.sites]
        assert (replies[0].status_code, replies[0].text) == (replies[1].status_code, replies[1].text)
        return replies[0]

    def count_messages(self, path, title):
        messages = (message for message in self.inbox.messages.get(path, []) if message["title"] == title)
        return len({re.search(r"Ref\. (\w+)", message["message"])[1] for message in messages})

    def count_authenticated_duress(self, has_occurred):
        if has_occurred:
            self.duress_count += 1
            self.hold_end_time = self.site.clock.now() + 600

    def advance(self, duration_s):
        for site in self.sites:
            site.advance(duration_s, step_s=9)

    @rule(duration_s=st.sampled_from([1, 12, 31, 70, 610]))
    def wait(self, duration_s):
        self.advance(duration_s)

    @rule()
    def arm(self):
        self.call_both("POST", "/api/arm")

    @rule(is_on=st.booleans())
    def switch_test_mode(self, is_on):
        self.call_both("POST", "/api/test", {"on": is_on})

    @rule(index=st.integers(0, 2), is_on=st.booleans())
    def bypass_contact(self, index, is_on):
        self.call_both("POST", "/api/bypass", {"name": self.get_name("contacts", index), "on": is_on})

    @rule(pin=st.sampled_from([PIN, DURESS_PIN]), wrong_count=st.sampled_from([0, 0, 1, 5]))
    def enter_pin(self, pin, wrong_count):
        for _ in range(wrong_count):
            self.call_both("POST", "/api/disarm", {"pin": "0000"})
        replies = [
            site.owner.post("/api/disarm", json={"pin": own}) for site, own in zip(self.sites, (pin, PIN), strict=True)
        ]
        assert (replies[0].status_code, replies[0].text) == (replies[1].status_code, replies[1].text)
        self.count_authenticated_duress(pin == DURESS_PIN)
        if replies[0].is_success:
            self.trip_counts = {}

    @rule(is_wired=st.booleans())
    def press_button(self, is_wired):
        self.site.trip(self.get_name("contacts", 2)) if is_wired else self.site.press_panic()
        self.count_authenticated_duress(True)

    @rule(index=st.integers(0, 1))
    def say_duress_phrase(self, index):
        self.advance(3)
        for site, word in zip(self.sites, ("duress_word", ""), strict=True):
            site.detect(word, self.get_name("microphones", index), times=2, score=0.9 * bool(word))
        self.duress_count += not self.site.get_status()["testing_s"]

    @rule(label=st.sampled_from(["smoke_alarm", "loud_noise", "dog_bark", "wake_word", "disarm_word"]))
    def hear_sound(self, label):
        for site in self.sites:
            site.detect(label, self.get_name("microphones", 0))

    @rule(index=CONTACT_INDEXES, says_phrase=st.booleans())
    def break_in(self, index, says_phrase):
        """A stranger tries the public phrases, and nobody with authority intervenes."""
        self.arm()
        self.advance(60)  # an earlier alarm ends
        name = self.get_name("contacts", index)
        if says_phrase:
            self.say_duress_phrase(0)
        is_guarded = name not in self.site.get_status()["bypassed"] and self.trip_counts.get(index, 0) < 2
        siren_count, was_held = self.site.siren.on_count, self.site.clock.now() < self.hold_end_time
        self.call_both("POST", "/api/contact", name=name)
        for word in ("wake_word", "disarm_word"):
            self.hear_sound(word)
        self.advance(31)
        if is_guarded:
            self.trip_counts[index] = self.trip_counts.get(index, 0) + 1
            self.trigger_count += 1
            assert self.site.state == "triggered"
            assert was_held or self.site.siren.on_count > siren_count

    @rule(is_covert=st.booleans(), verdict=st.sampled_from([None, "false"]))
    def acknowledge_newest_incident(self, is_covert, verdict):
        for site in [self.site] if is_covert else self.sites:
            incidents = (incident for incident in site.incidents if incident.covert == is_covert)
            if incident := max(incidents, key=lambda incident: incident.site_time, default=None):
                path = f"/api/incidents/{incident.id}"
                site.owner.call("PATCH", path, {"verdict": verdict}) if verdict else site.owner.call(
                    "POST", f"{path}/acknowledge"
                )

    @rule(
        section=st.sampled_from(["recipients", "contacts", "microphones"]),
        index=st.integers(0, 2),
        is_by_hand=st.booleans(),
    )
    def rename(self, section, index, is_by_hand):
        self.rename_count += 1
        old_name, new_name = self.get_name(section, index - 1), f"renamed {self.rename_count}"
        if is_by_hand:
            for site in self.sites:
                site.edit_config_file(site.config_path.read_text().replace(f'"{old_name}"', f'"{new_name}"'))
        else:
            self.call_both("PATCH", f"/api/settings/{section}", {"name": new_name}, name=old_name)
        assert self.get_name(section, index - 1) == new_name

    @rule(rule_settings=st.sampled_from([{"hits": 3}, {"threshold": 1}, None]))
    def reload_duress_rule(self, rule_settings):
        assert self.call_both("PATCH", "/api/settings", {"rules": {"duress": rule_settings}}).is_success

    @rule(is_up=st.booleans())
    def switch_covert_recipients_network(self, is_up):
        """Visible messages get through, as a failure of theirs is rightly visible trouble."""
        self.inbox.accepts = lambda path: is_up or self.inbox.attempts[-1]["title"] != "Covert alarm"

    @rule(jump_s=st.sampled_from([-3600, 3600, 90 * 86400]))
    def jump_wall_clock(self, jump_s):
        for site in self.sites:
            site.clock.wall_time += jump_s

    @rule(downtime_s=st.sampled_from([0, 100]))
    def kill_and_restart(self, downtime_s):
        for site in self.sites:
            if site.get_status()["remaining_s"]:  # a delay resumes from the last commit, whatever caused that
                site.runtime.controller.call(lambda: None, has_state_changed=True)
            site.kill()
            site.start(downtime_s)

    @rule(write_name=st.sampled_from(list(WRITES)), is_after=st.booleans(), write_index=st.integers(0, 2))
    def lose_power_during_duress(self, write_name, is_after, write_index):
        """The alarm's own commit comes first, and then one for each delivery. It is logged only with its messages."""
        for site in self.sites:
            site.runtime.controller.call(lambda: None, has_state_changed=True)
        logged_count = len(self.site.get_logged_labels("alarm"))
        with cut_power(write_name, is_after, write_index), suppress(PowerCut):
            self.site.runtime.submit_command("duress", "Ana")
            self.site.run_workers()
        for site in self.sites:
            site.kill()
            site.start()
        is_committed = (write_name, is_after, write_index) != ("database", False, 0)
        assert len(self.site.get_logged_labels("alarm")) == logged_count + is_committed
        self.count_authenticated_duress(is_committed)

    @invariant()
    def live_replies_are_the_same(self):
        for path in ("/api/state", "/api/live"):
            self.call_both("GET", path)

    @rule()
    def compare_all_visible_replies(self):
        """The log and the incidents accumulate, so an earlier difference still shows."""
        assert collect_visible_replies(self.site, self.paths) == collect_visible_replies(self.calm_site, self.paths)

    @invariant()
    def recipient_in_the_shop_gets_no_covert_alarm(self):
        assert self.count_messages("owner", "Covert alarm") == 0

    def teardown(self):
        with self.stack:
            self.compare_all_visible_replies()
            self.inbox.accepts = lambda path: True
            self.site.advance(660, step_s=9)
            assert [self.count_messages(path, "Covert alarm") for path in COVERT_PATHS] == [self.duress_count] * 2
            assert [self.count_messages(path, "Alarm triggered") for path in ALL_PATHS] == [self.trigger_count] * 3


TestTwoSites = TwoSites.TestCase
TestTwoSites.settings = settings(
    max_examples=25, stateful_step_count=30, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
)
