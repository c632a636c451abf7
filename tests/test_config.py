import re

import pytest
from helpers.fake_time import ManualScheduler
from helpers.system import ROOT

from multisec.config import Config
from multisec.config_file import load_config
from multisec.errors import MultisecError
from multisec.runtime.config_reloader import ConfigReloader
from multisec.runtime.config_store import ConfigStore
from multisec.runtime.data_directory import open_data_directory
from multisec.runtime.site import SiteRuntime

CAMERA = '[[cameras]]\nname = "baño"\nurl = "rtsp://admin:canary@127.0.0.1/1"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "shop.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "shop.toml")

    return load


def build_site(directory):
    """Raise for a mistake in shop.toml that only building its components shows. Nothing is started."""
    scheduler = ManualScheduler()
    with open_data_directory(directory / "data", scheduler.clock) as data:
        ConfigReloader(SiteRuntime(scheduler, [], data), ConfigStore(directory / "shop.toml", data.path))


def test_the_example_loads_and_its_commented_settings_are_the_defaults(load, tmp_path):
    example = (ROOT / "config.example.toml").read_text("utf-8")
    assert [each.name for each in load(example).inputs] == ["caja", "mostrador"]
    everything = load(re.sub(r"^# (\[|\w+ = )", r"\1", example, flags=re.MULTILINE))
    assert (everything.timing, everything.speaker) == (Config().timing, Config().speaker)
    assert everything.rules["drone"] == Config().rules["drone"].model_copy(update={"open": ["log"]})
    assert len(everything.inputs) == 3
    build_site(tmp_path)


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), *(("\ufeff", e) for e in ("utf-8", "utf-16-le", "utf-16-be"))]
)
def test_a_config_saved_by_notepad(load, mark, encoding):
    assert load(mark + CAMERA.replace("\n", "\r\n"), encoding) == load(CAMERA)


def test_names_and_the_language_as_people_type_them(load):
    config = load('language = "ES"\n' + CAMERA.replace("baño", " caja 👩\u200d🍳 "))
    assert (config.language, config.cameras[0].name) == ("es", "caja 👩\u200d🍳")


def test_an_ansi_file_with_accents_says_how_to_save_it(load):
    with pytest.raises(MultisecError, match="Save As with the encoding UTF-8"):
        load(CAMERA, "cp1252")


def test_files_are_found_from_the_configs_folder(load, tmp_path):
    config = load("[[cameras]]\nname = 'a'\nurl = 'clip.mp4'\n[models]\nsounds = 'mine.onnx'")
    assert config.cameras[0].url.get_secret_value() == str(tmp_path / "clip.mp4")
    assert config.models.sounds == tmp_path / "mine.onnx"


@pytest.mark.parametrize(
    ("text", "place", "fix"),
    [
        ('langauge = "es"', "`langauge`", "Did you mean `language`?"),
        ('sensitivity = "max"', "`sensitivity`", "'low', 'normal' or 'high'"),
        (CAMERA + "masks = [[10, 10, 300, 200]]", "number 1, `masks`", "rather than in pixels"),
        (CAMERA + "zones = [0, 0, 1, 1]", "number 1, `zones`", "a list of shapes"),
        (CAMERA + "zones = [[0, 0.5, 1, 0.5]]", "number 1, `zones`", "width and height"),
        ('language = "fr"', "`language`", "'es' or 'en'"),
        (CAMERA + CAMERA.replace("url", "ulr"), "[[cameras]] number 2, `ulr`", "Did you mean `url`?"),
        (CAMERA + 'language = "en"', "[[cameras]] number 1, `language`", "above the first [section]"),
        (CAMERA + 'voice_control = "sí"', "[[cameras]] number 1, `voice_control`", "true or false"),
        (CAMERA + "device = 0", "[[cameras]] number 1", "only one of them"),
        (CAMERA.replace("[[cameras]]", "[cameras]"), "`cameras`", "double brackets"),
        (CAMERA.replace('name = "baño"', ""), "[[cameras]] number 1, `name`", "add it"),
        (CAMERA * 2, '"baño" is used twice', "give each its own"),
        (CAMERA.replace("rtsp", "rstp"), '`url` of "baño"', "rtsp://"),
        ("[[timing]]\nsiren_s = 5", "`timing`", "single brackets"),
        ("[timing]\nexit_delay_s = 900", "[timing], `exit_delay_s`", "less than or equal to 255"),
        ("[rules.handgun]\nopen = ['sirena']", "[rules.handgun], `open`", "'covert'"),
        ("[rules.handgun]\nsources = ['caja']", "[rules.handgun], `sources`", "no camera or microphone"),
        ("[rules.duress]\nclosed = ['intrusion']", "[rules.duress]", '["covert"]'),
        (CAMERA + "[rules.handgnu]\nthreshold = 0.7", "[rules.handgnu]", "Did you mean `handgun`?"),
        (CAMERA + "[models]\nhandgun = 'gone.onnx'", "The handgun model is missing", "[models]"),
        (CAMERA + "[models]\nsounds = 'shop.toml'", "The sounds model is damaged", "[models]"),
        ('\n[[cameras]]\nurl = "C:\\Users\\canary.mp4"', "line 3", "'single quotes'"),
        ("[hours]\nmon = '9am-9pm'", "[hours], `mon`", "09:00-21:00"),
        ("[station]\nhost = 'a'\nport = 1\naccount = 1234\nkey = 'canary'", "`station`", "hex digits"),
        ("[[relays]]\nname = 'a'\ntopic = 'a'", '"a" has a `topic`', "[mqtt]"),
        ("[alive]\nurl = 'canary'", "[alive], `url`", "http://"),
        ("[plugins.gone]", "[plugins.gone]", "is installed"),
        ("[[recipients]]\nname = 'a'\nurl = 'tgarm://canary'", 'recipient "a"', "no Apprise URL"),
        ("language = “es”", "line 1", "straight quotes"),
        pytest.param("a = " + "[" * 9000, "shop.toml", "too deeply", id="nested"),
        pytest.param("#" * 300_000, "shop.toml", "256 kB", id="large"),
    ],
)
def test_a_mistake_names_its_place_and_its_fix_in_one_line_without_the_password(load, tmp_path, text, place, fix):
    with pytest.raises(MultisecError) as caught:
        load(text)
        build_site(tmp_path)
    message = str(caught.value)
    assert place in message
    assert fix in message
    assert "\n" not in message
    assert "canary" not in message
