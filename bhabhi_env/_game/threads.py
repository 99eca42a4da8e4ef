"""Sharing the rows of a kernel's arrays among threads."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import whole_number
from bhabhi_env._base.machine import cores

FEWEST_ROWS = 1024  # for a thread, since waking it takes about as long as stepping so many games


class Threads:
    """Runs a kernel whose rows do not depend on each other, so their sharing changes no result.

    `wanted` counts the caller's thread, and 0 is one for each core. The others start when they are
    first needed, and end with this object.
    """

    def __init__(self, wanted: int) -> None:
        self._wanted = whole_number("threads", wanted, 0)
        self.count = self._wanted or cores()
        # One pool for each process, since a forked child has none of its parent's threads.
        workers = self.count - 1
        self._pool = functools.cache(lambda _pid: ThreadPoolExecutor(workers, "bhabhi"))

    def run(
        self, kernel: Callable[..., None], *arrays: Array, shared: tuple[Any, ...] = ()
    ) -> None:
        """`kernel(*arrays, *shared)`, with each thread given some rows of all `arrays`."""
        rows = len(arrays[0])
        if (count := min(self.count, rows // FEWEST_ROWS)) < 2:
            return kernel(*(arrays + shared))
        ends = [rows * part // count for part in range(count + 1)]
        parts = iter([[each[a:b] for each in arrays] for a, b in itertools.pairwise(ends)])

        def work() -> None:
            for part in parts:  # whoever is free takes the next, so none waits for a late starter
                kernel(*part, *shared)

        pool, others = self._pool(os.getpid()), []
        try:
            for _ in range(count - 1):
                others.append(pool.submit(work))
            work()
        finally:  # after Ctrl-C too: nothing may write to the arrays once this has returned
            work()
            for other in others:
                if not other.cancel():
                    other.result()

    def __reduce__(self) -> tuple[Any, ...]:
        return Threads, (self._wanted,)
