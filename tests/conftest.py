import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers.harness import SiteHarness, create_config
from helpers.live_site import run_live_site
from helpers.process import start_service
from helpers.servers import MqttBroker, serve_http, serve_inbox, serve_scripted_station
from helpers.system import ROOT, RtspServer, find_program, run_in_background, wait_until
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("COLUMNS", "200")


@pytest.fixture
def shared_data():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the data sets are not beside the checkout, in ../shared/data")
    return folder


@pytest.fixture
def run(tmp_path):
    with ExitStack() as stack:

        def start(config, *options):
            if config is not None:
                (tmp_path / "shop.toml").write_text(config, "utf-8")
                options = ("--config", tmp_path / "shop.toml", *options)
            return stack.enter_context(start_service(tmp_path / "data", *options))

        yield start


@pytest.fixture
def shop(tmp_path):
    """Starts a service in this process. Starting another stops the one before."""
    with ExitStack() as stack:

        def start(config=""):
            stack.close()
            return stack.enter_context(run_live_site(tmp_path, config))

        start.stop = stack.close
        yield start


@pytest.fixture
def station():
    with serve_scripted_station() as server:
        yield server


@pytest.fixture
def start_site(tmp_path, inbox):
    """Start a site on a fake clock, with changes to the config of `create_config`."""
    with SiteHarness.patch_slow_parts() as stack:

        def start(**changes):
            harness = SiteHarness(tmp_path, create_config(inbox, **changes))
            stack.callback(harness.close)
            return harness

        yield start


@pytest.fixture
def rtsp(tmp_path):
    return RtspServer(tmp_path)


@pytest.fixture
def sound_card(monkeypatch):
    """A PulseAudio null sink, `shop`, as the default speaker and microphone: the microphone hears the speaker."""
    folder = Path(tempfile.mkdtemp())  # short enough for a socket's path
    (folder / ".asoundrc").write_text("pcm.!default { type pulse }\nctl.!default { type pulse }\n")
    for name, value in (("HOME", folder), ("XDG_RUNTIME_DIR", folder), ("PULSE_SERVER", f"unix:{folder}/socket")):
        monkeypatch.setenv(name, str(value))
    modules = (
        "module-null-sink sink_name=shop rate=48000 norewinds=1",
        f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
    )
    options = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", *(f"--load={module}" for module in modules)]
    with ExitStack() as stack:

        def plug_in():
            (folder / "socket").unlink(missing_ok=True)
            stack.enter_context(run_in_background(find_program("pulseaudio"), *options, stderr=subprocess.DEVNULL))
            wait_until((folder / "socket").exists)

        plug_in()
        yield SimpleNamespace(unplug=stack.close, plug_in=plug_in)
    shutil.rmtree(folder)


@pytest.fixture
def http_server():
    with ExitStack() as stack:
        yield lambda handler: stack.enter_context(serve_http(handler))


@pytest.fixture
def inbox():
    with serve_inbox() as server:
        yield server


@pytest.fixture
def broker(tmp_path):
    (broker := MqttBroker(tmp_path)).start()
    yield broker
    broker.stop()
