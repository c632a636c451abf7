"""Applies a site's config at the start, after an edit in the panel, and when its file changes."""

from collections.abc import Callable

from multisec.config import Config
from multisec.config_edit import Table
from multisec.errors import MultisecError, describe
from multisec.i18n.faults import Fault, FaultCode
from multisec.notifications.apprise_client import AppriseClient
from multisec.plugins import HealthReporter
from multisec.runtime.config_store import ConfigStore, ConfigVersion
from multisec.runtime.factories import remove_unusable_parts
from multisec.runtime.site import SiteRuntime
from multisec.wiring import make_detectors

POLL_INTERVAL_S = 0.4


class ConfigReloader:
    """The constructor configures `site`. It raises only if the file is unusable and there is no last good copy."""

    def __init__(self, site: SiteRuntime, store: ConfigStore) -> None:
        self.fault: Fault | str = ""
        self._site, self._store, self._health = site, store, HealthReporter("config", site.submit)
        self._worker = site.scheduler.create_worker("config", self._poll_file)
        self.start = self._worker.start
        try:
            self._load_file()
        except Exception as error:  # whatever the file causes, the shop stays guarded
            if not (last_good := store.get_last_good()):
                raise
            site.apply_config(remove_unusable_parts(last_good.config), skips_errors=True)
            self.fault = _create_fault(error)

    def edit(self, change: Callable[[Table], None]) -> None:
        """Change the settings in use and write them. On an error, neither they nor the file change."""
        with self._site.reload_lock:
            if self._store.has_unread_change():
                self._reload_file()
            version = self._store.prepare_edit(change)
            _check_new_recipients(version.config, self._site.config)
            self._apply_version(version, lambda: self._store.write(version))
            self.fault = ""
            self._health.set("")

    def close(self) -> None:
        self._health.close()
        self._worker.stop(10)

    def _poll_file(self) -> float:
        with self._site.reload_lock:
            if self._store.poll_change():
                self._reload_file()
            self._health.set(self.fault)
        return POLL_INTERVAL_S

    def _reload_file(self) -> None:
        try:
            self._load_file()
            self.fault = ""
        except Exception as error:
            self.fault = _create_fault(error)

    def _load_file(self) -> None:
        self._apply_version(self._store.read(self._site.controller.view.state.closed))

    def _apply_version(self, version: ConfigVersion, persist: Callable[[], object] = lambda: None) -> None:
        make_detectors(version.config)  # checks the models and the rules' labels, even with no source
        self._site.apply_config(version.config, persist)
        self._store.accept(version)


def _check_new_recipients(config: Config, previous: Config) -> None:
    """A file may still hold such a recipient, who is then reported as trouble."""
    known_urls = [recipient.url for recipient in previous.recipients]
    for recipient in (recipient for recipient in config.recipients if recipient.url not in known_urls):
        if fault := AppriseClient(recipient).standing_fault:
            raise MultisecError(fault)


def _create_fault(error: Exception) -> Fault:
    return Fault(FaultCode.CONFIG_REJECTED, {"reason": describe(error)})
