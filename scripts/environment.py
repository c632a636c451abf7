"""Keeps a virtual environment in step with pyproject.toml. It runs on any Python 3, and finds the one it needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = (ROOT / ".python-version").read_text("utf-8").strip()


def prepare(name: str, requirement: str) -> Path:
    """The folder of programs of an environment in which the checkout is installed."""
    folder = ROOT / name
    programs, stamp = folder / ("Scripts" if os.name == "nt" else "bin"), folder / "installed-from"
    wanted = os.fsencode(f"{ROOT} {VERSION}") + (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        create = [*interpreter(), "-m", "venv", "--clear", folder]
        print(f"Installing into {folder}. This happens once, and takes a while.", file=sys.stderr)
        install = [programs / "python", "-m", "pip", "install", "--quiet", "--editable", requirement]
        for command in (create, install):
            if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
                sys.exit("The installation failed. The lines above say why.")
        stamp.write_bytes(wanted)
    return programs


def interpreter() -> list[str]:
    if sys.version.startswith(f"{VERSION}."):
        return [sys.executable]
    command = ["py", f"-{VERSION}"] if os.name == "nt" else [f"python{VERSION}"]
    if not shutil.which(command[0]):
        sys.exit(f"multisec needs Python {VERSION}. Install it beside the one that you have, and run this again.")
    return command
