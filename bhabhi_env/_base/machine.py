"""What this process has to work with."""

import contextlib
import math
import os
from pathlib import Path

import psutil

_LIMIT = Path("/sys/fs/cgroup/memory.max")  # a container's
_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # its processor time, and the period that this is of


def room() -> int:
    """The bytes of this machine, or of the container."""
    total: int = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # there is no such file, or it says "max"
        return min(total, int(_LIMIT.read_text("ascii")))
    return total


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    found = len(affinity(0)) if affinity else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # there is no such file, or it says "max"
        quota, period = map(int, _QUOTA.read_text("ascii").split())
        return min(found, math.ceil(quota / period))
    return found
