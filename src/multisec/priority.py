"""Lets sound and alarms come first when the PC is overloaded."""

import os
import sys
from contextlib import suppress


def yield_to_others(niceness: int) -> None:
    """Lower the calling thread's priority. Only Linux has one for each thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(niceness)
