"""Runs multisec from a checkout, installing it into .venv first: python scripts/start.py demo"""

import os
import subprocess
import sys

from environment import prepare

if __name__ == "__main__":
    command = [str(prepare(".venv", ".") / "multisec"), *sys.argv[1:]]
    if os.name == "nt":  # there, exec would give the prompt back while multisec runs
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
