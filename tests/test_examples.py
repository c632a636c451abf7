"""The examples of docs/plugins.md, as they stand there."""

import re
import subprocess
import sys

import pytest
from helpers.system import HANDGUN, ROOT, cut_scene, wait_until


@pytest.fixture(autouse=True)
def _examples(tmp_path, monkeypatch):
    for name, text in re.findall(
        r"```\w+\n# ([\w.]+).*?\n(.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.S
    ):
        with (tmp_path / name).open("a") as file:
            file.write(text)
    monkeypatch.chdir(tmp_path)


def test_the_pipeline_in_a_program_of_ones_own(tmp_path):
    said = subprocess.check_output([sys.executable, "watch.py", cut_scene(HANDGUN, tmp_path / "a.mp4")], text=True)
    assert said == "handgun covert\n"


def test_a_package_adds_a_source_a_detector_and_an_output(run, tmp_path, monkeypatch):
    (package := tmp_path / "package").mkdir()
    for name in ("pyproject.toml", "shop_parts.py"):
        (tmp_path / name).rename(package / name)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", "site", package], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    run("speaker.enabled = false\n" + (tmp_path / "config.toml").read_text())
    wait_until(lambda: "beep freezer" in (tmp_path / "diary.txt").read_text())
