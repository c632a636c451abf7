"""A whole site on a fake clock: its real files, its panel's API, and recipients and a station on loopback."""

import json
from contextlib import ExitStack, closing
from unittest.mock import patch

import numpy as np
import tomlkit
from anyio.from_thread import start_blocking_portal
from argon2 import PasswordHasher
from helpers.fake_time import FakeClock, ManualScheduler
from helpers.live_site import SiteDriver
from helpers.panel import DURESS_PIN, PASSWORD, PIN, ApiClientMixin
from starlette.testclient import TestClient

from multisec.events import SAMPLE_RATE, AudioChunk, Detection, Frame, Siren
from multisec.runtime.config_reloader import ConfigReloader
from multisec.runtime.config_store import ConfigStore
from multisec.runtime.data_directory import open_data_directory
from multisec.runtime.site import SiteRuntime
from multisec.web.app import make_app
from multisec.web.site import Site

ORIGIN = "https://shop.example"
FAST_HASHER = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (36, 64, 3), np.uint8)
NOISE = RANDOM.normal(0, 0.01, SAMPLE_RATE // 10).astype(np.float32)


def create_config(inbox, station=None, **changes):
    """A camera, two microphones, three contacts, a covert recipient `brother` and a recipient `owner` who is not."""
    config = {
        "language": "en",
        "speaker": {"enabled": False},
        "panel": {"address": ORIGIN},
        "timing": {"exit_delay_s": 0},
        "cameras": [{"name": "till", "device": "phone", "sound": False}],
        "microphones": [
            {"name": "counter", "device": "phone", "voice_control": True},
            {"name": "store", "device": "phone"},
        ],
        "contacts": [{"name": "door"}, {"name": "back"}, {"name": "button", "label": "duress"}],
        "recipients": [
            {"name": "brother", "url": f"{inbox.url}/brother", "covert": True},
            {"name": "owner", "url": f"{inbox.url}/owner"},
        ],
    }
    if station:
        config["station"] = {"host": "127.0.0.1", "port": station.port, "account": "A123", "heartbeat_s": 3600}
    return config | changes


class SiteProxy:
    """Lets all harnesses share one application, which is slow to build."""

    site = None

    def __getattr__(self, name):
        return getattr(self.site, name)


SITE_PROXY = SiteProxy()
APP = make_app(SITE_PROXY)


class ApiTestClient(ApiClientMixin, TestClient):
    def __init__(self, harness):
        super().__init__(APP, base_url=ORIGIN, follow_redirects=False)
        self._harness, self.portal = harness, harness.portal

    def request(self, *arguments, **options):
        SITE_PROXY.site = self._harness.site
        response = super().request(*arguments, **options)
        self._harness.run_workers()
        return response

    def create_client(self):
        return ApiTestClient(self._harness)


class SirenProbe:
    name, sees_covert, is_on, on_count = "probe", False, False, 0

    def handle(self, event):
        if isinstance(event, Siren):
            self.is_on = event.label == "on"
            self.on_count += self.is_on

    def close(self):
        self.is_on = False


class SiteHarness(SiteDriver):
    """Cameras and microphones deliver noise, unless their name is in `offline_names`. No model runs."""

    def __init__(self, directory, config):
        self.config_path, self.offline_names, self.siren = directory / "shop.toml", set(), SirenProbe()
        self._directory, self._stack, self.clock = directory, ExitStack(), FakeClock()
        self._portal_stack = ExitStack()
        self.portal = self._portal_stack.enter_context(start_blocking_portal())
        self.write_config(config)
        self.start()
        self.owner = ApiTestClient(self)
        self.owner.call("POST", "/api/setup", {"code": self.site.setup_token, "password": PASSWORD})
        self.owner.call("PUT", "/api/people", {"name": "Ana", "pin": PIN, "duress_pin": DURESS_PIN})

    @staticmethod
    def patch_slow_parts():
        stack = ExitStack()
        stack.enter_context(patch("multisec.runtime.factories.make_detectors", lambda *_, **__: []))
        stack.enter_context(patch("multisec.auth.accounts._HASHER", FAST_HASHER))
        return stack

    def start(self, downtime_s=0):
        self.clock = FakeClock(self.clock.wall_time + downtime_s)
        self.scheduler = ManualScheduler(self.clock)
        data = self._stack.enter_context(open_data_directory(self._directory / "data", self.clock))
        runtime = SiteRuntime(self.scheduler, [self.siren], data)
        reloader = ConfigReloader(runtime, ConfigStore(self.config_path, data.path))
        self.site = Site(runtime, reloader, ORIGIN)
        self._stack.enter_context(runtime.run())
        self._stack.enter_context(closing(reloader)).start()
        self._run_step()

    def stop(self):
        self._stack.close()

    def close(self):
        with self._portal_stack:
            self.stop()

    def kill(self):
        """Stop without another write, as a power cut does."""
        with patch.object(self.runtime.controller, "transaction", None), patch.object(self.site.reporting, "close"):
            self.scheduler.workers.clear()
            self.stop()

    def restart(self, downtime_s=0):
        self.stop()
        self.start(downtime_s)

    def write_config(self, config):
        """`config` is a mapping, or the text or bytes of a file."""
        if isinstance(config, dict):
            self.config, config = json.loads(json.dumps(config)), tomlkit.dumps(config)
        self.config_path.write_bytes(config.encode() if isinstance(config, str) else config)

    def edit_config_file(self, config):
        self.write_config(config)
        self.advance(2, step_s=0.5)

    def run_workers(self):
        self.scheduler.run_due_workers()

    def advance(self, duration_s, step_s=1):
        while duration_s > 1e-9:
            self.clock.advance(min(step_s, duration_s))
            duration_s -= step_s
            self._run_step()

    def feed_media(self, name, media):
        source = self.runtime.sources[name]
        source.process_media(media)
        if isinstance(media, Frame):
            source.buffer.add_detections(Frame(name, self.clock.now(), media.image), [])

    def submit(self, *events):
        self.runtime.submit(*events)
        self.run_workers()

    def detect(self, label, source="counter", times=1, score=0.9):
        for _ in range(times):
            self.clock.advance(0.01)
            self.submit(Detection(source=source, t=self.clock.now(), label=label, score=score))

    def say(self, *words, source="counter"):
        for word in words:
            self.advance(1)
            self.detect(word, source)
        self.advance(3)

    def arm(self):
        self.owner.call("POST", "/api/arm")

    def disarm(self, pin=PIN):
        reply = self.owner.call("POST", "/api/disarm", {"pin": pin})
        self.advance(1)
        return reply

    def trip(self, contact_name):
        self.owner.call("POST", "/api/contact", name=contact_name)

    def press_panic(self):
        self.owner.call("POST", "/api/panic")

    def _run_step(self):
        camera_names = [camera.name for camera in self.runtime.config.cameras]
        for name in set(self.runtime.sources) - self.offline_names:
            now = self.clock.now()
            self.feed_media(name, Frame(name, now, IMAGE) if name in camera_names else AudioChunk(name, now, NOISE))
        self.runtime.step()
        self.run_workers()
