"""Choosing a device, and sharing it among threads."""

import contextlib
import os
import threading
from typing import Any

import torch

from bhabhi_env import BhabhiError

# torch aborts or hangs when two threads use an Apple GPU at once, even for different modules.
_LOCKS = {"mps": threading.RLock()}


def taking_turns(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """Hold this around all work on a device."""
    return _LOCKS.get(device.type) or contextlib.nullcontext()


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and torch.cuda.is_available():
        name = f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % torch.cuda.device_count()}"
    try:
        with taking_turns(torch.device(name)):
            torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0][:120]
        raise BhabhiError(
            f"cannot use the device {name!r}: {reason}. Choose from auto, cpu, cuda, cuda:N, mps"
        ) from None
    return torch.device(name)
