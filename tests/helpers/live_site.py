"""A site on real threads and a real port in the test's own process, so that a test can also inject detections."""

import time
from contextlib import closing, contextmanager
from threading import Event, Thread

from helpers.panel import sign_in_owner

from multisec.events import Detection
from multisec.i18n.faults import Fault
from multisec.runtime.config_reloader import ConfigReloader
from multisec.runtime.config_store import ConfigStore
from multisec.runtime.data_directory import open_data_directory
from multisec.runtime.scheduler import Scheduler
from multisec.runtime.site import TICK_INTERVAL_S, SiteRuntime
from multisec.runtime.status import get_status
from multisec.storage.event_log import LogQuery, search_log
from multisec.web.certificate import certificate_for
from multisec.web.listener import listen, origin_of
from multisec.web.server import serve
from multisec.web.site import Site

NO_DELAYS = "timing = {exit_delay_s = 0, entry_delay_s = 0}\n"


def get_fault_text(code, language="en"):
    return Fault(code).render(language)


class SiteDriver:
    """What the tests do to a running site, on either clock."""

    site: Site

    @property
    def runtime(self):
        return self.site.runtime

    @property
    def data_directory(self):
        return self.site.data.path

    @property
    def state(self):
        return self.get_status()["state"]

    @property
    def incidents(self):
        return list(self.site.incidents.repository.iterate())

    def get_status(self):
        return get_status(self.runtime)

    def get_logged_labels(self, kind):
        return [entry.label for entry in search_log(self.data_directory, LogQuery(allowed_values={"kind": [kind]}))]

    def get_waiting_messages(self):
        return self.runtime.controller.call(lambda: list(self.site.reporting.outbox))


class LiveSite(SiteDriver):
    def __init__(self, site, config_path):
        self.site, self.config_path = site, config_path

    def sign_in_owner(self):
        return sign_in_owner(self.site.link)

    def detect(self, label, source="till", times=1):
        for _ in range(times):
            time.sleep(0.001)
            self.runtime.submit(Detection(source=source, t=self.runtime.clock.now(), label=label, score=0.9))

    def send_command(self, label):
        self.runtime.submit_command(label, "command line")


@contextmanager
def run_live_site(directory, config_text):
    config_path, scheduler, stop_event = directory / "shop.toml", Scheduler(), Event()
    config_path.write_text("speaker.enabled = false\n" + config_text, "utf-8")

    def run_steps():
        while not stop_event.wait(TICK_INTERVAL_S):
            runtime.step()

    with open_data_directory(directory / "data", scheduler.clock) as data, listen("127.0.0.1", 0) as listener:
        runtime = SiteRuntime(scheduler, [], data)
        reloader = ConfigReloader(runtime, ConfigStore(config_path, data.path))
        site = Site(runtime, reloader, origin_of(listener))
        with runtime.run(), closing(reloader):
            reloader.start()
            (thread := Thread(target=run_steps)).start()
            try:
                with serve(site, listener, certificate_for(runtime.config.panel, data.path, print), print):
                    yield LiveSite(site, config_path)
            finally:
                stop_event.set()
                thread.join()
