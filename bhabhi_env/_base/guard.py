"""What keeps kernels safe from threads and from pickles. They check nothing themselves."""

import threading
from typing import Any

import numpy as np


class Guard(type(threading.RLock())):  # type: ignore[misc]
    """A lock to hold while kernels write to an object. A copy or a pickle gets a new one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Guard, ()


def own_arrays(values: dict[str, Any]) -> dict[str, Any]:
    """For `__setstate__`: unpickled arrays can be read-only, or share their original's memory."""
    return {
        name: np.array(value, order="C") if isinstance(value, np.ndarray) else value
        for name, value in values.items()
    }
