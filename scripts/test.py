"""Runs every check, installing what they need into .venv-test first. Arguments go to pytest."""

import subprocess
import sys

from environment import ROOT, prepare

if __name__ == "__main__":
    programs = prepare(".venv-test", ".[train,dev]")
    checks = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"], ["pytest", *sys.argv[1:]])
    for name, *arguments in checks:
        if status := subprocess.call([programs / name, *arguments], cwd=ROOT):
            sys.exit(status)
