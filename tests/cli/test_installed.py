"""The package, installed away from the checkout and without torch."""

import shutil
import subprocess
import sys

import pytest
from helpers.system import DURESS, ROOT, SCENE, cut_scene, find_program, get_labels, parse_json_lines, run_multisec


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The working tree, as a repository of its own."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".venv*", ".git", "runs", "build"))
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm test"):
        subprocess.run([find_program("git"), *command.split()], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin"


def offline(programs):
    """In a network namespace of its own where the system allows one."""
    isolated = (
        shutil.which("unshare") and subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode == 0
    )
    return [*(["unshare", "-rn"] if isolated else []), programs / "multisec"]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_demo_and_scan_work_offline(project, programs, tmp_path, origin):
    def pip(*arguments):
        return subprocess.run([programs / "pip", *arguments], check=True, capture_output=True, text=True).stdout

    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, project], check=True, capture_output=True)
    pip("uninstall", "--yes", "multisec")
    pip("install", next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{project.as_uri()}")
    assert "torch" not in pip("list")

    demo = run_multisec("demo", "--mute", command=offline(programs), cwd=tmp_path)
    shown = iter(" ".join(line.split()[1:3]) for line in demo.stdout.splitlines())
    story = ("state armed", "alarm glass_break", "state pending", "state disarmed", "alarm handgun", "alarm duress")
    assert all(step in shown for step in story), demo.stdout
    scan = run_multisec("scan", "--json", SCENE, command=offline(programs), cwd=tmp_path)
    assert get_labels(parse_json_lines(scan), "command") == ["arm", "disarm", "duress"]
    assert (
        "pip install" in run_multisec("train", "sounds", "--data", ".", command=offline(programs), cwd=tmp_path).stderr
    )


def test_demo_takes_a_users_own_file(tmp_path):
    done = run_multisec("demo", "--mute", cut_scene(DURESS, tmp_path / "mine.opus", "-vn"))
    assert "duress" in done.stdout
    assert "handgun" not in done.stdout
    assert run_multisec("demo", "--mute", "gone.mp4").stderr == "Error: gone.mp4: there is no such file.\n"
