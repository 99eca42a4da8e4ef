"""The processes of a run: one, or those that `torchrun` started."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import distributed

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError

MAX_AUTO_THREADS = 4  # Python's share of the work leaves little to gain from more
_PATIENCE = timedelta(minutes=10)

Parcel = tuple[dict[str, Array], dict[str, Any]]  # tensors, and notes that JSON can hold


class Cluster:
    """One rank is the chief: it alone reads and writes the run's folder."""

    def __init__(self) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.size > 1 else 0
        self._chief = 0
        self.device = torch.device("cpu")
        self.threads = 1
        self._gpu_group: Any = None
        self._owns_group = self.size > 1 and not distributed.is_initialized()
        if self._owns_group:
            with self._contact():
                store, rank, size = next(distributed.rendezvous("env://", timeout=_PATIENCE))
                distributed.init_process_group(
                    "gloo",
                    store=fresh_store(store, rank, size),
                    rank=rank,
                    world_size=size,
                    timeout=_PATIENCE,
                )

    @property
    def is_chief(self) -> bool:
        return self.rank == self._chief

    def elect(self, holds_the_run: bool) -> None:
        """The chief is the first rank that can see the run, or rank 0 if there is no run yet.

        An elastic rendezvous may number the nodes differently at each launch.
        """
        holders = self.total(*(holds_the_run and rank == self.rank for rank in range(self.size)))
        self._chief = int(np.argmax(holders))

    def use(self, device: str, threads: int) -> None:
        """Settle the config's `device` and `threads` for this process."""
        self.device = _device(device, int(os.environ.get("LOCAL_RANK", 0)))
        neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        self.threads = threads or max(1, min(_cores() // neighbours, MAX_AUTO_THREADS))
        # NCCL needs a GPU for each rank, and all ranks must agree on whether to use it.
        own_gpu = device in ("auto", "cuda") and neighbours <= torch.cuda.device_count()
        own_gpu |= self.device.type == "cuda" and neighbours == 1
        if self.size > 1 and self.total(own_gpu and distributed.is_nccl_available()) == [self.size]:
            torch.cuda.set_device(self.device)
            self._gpu_group = distributed.new_group(backend="nccl")

    def average(self, tensor: torch.Tensor) -> None:
        """Replace `tensor` with its mean over the ranks."""
        if self.size > 1:
            sums = tensor.cpu() if self._gpu_group is None else tensor
            with self._contact():
                distributed.all_reduce(sums, group=self._gpu_group)
            tensor.copy_(sums / self.size)

    def total(self, *values: float) -> list[float]:
        """Each value's sum over the ranks."""
        sums = torch.tensor(values, dtype=torch.float64)
        if self.size > 1:
            with self._contact():
                distributed.all_reduce(sums)
        return sums.tolist()

    def from_chief(self, make: Callable[[], Parcel]) -> Parcel:
        """Call `make` on the chief. Every rank gets its result, or raises its error."""
        if self.size == 1:
            return make()
        tensors: dict[str, Array] = {}
        outcome: dict[str, Any] = {}
        if self.is_chief:
            try:
                tensors, outcome["notes"] = make()
            except (BhabhiError, OSError) as error:
                outcome["error"] = str(error)
        outcome = json.loads(self._broadcast(json.dumps(outcome).encode()))
        if "error" in outcome:
            raise BhabhiError(outcome["error"])
        data = self._broadcast(safetensors.numpy.save(tensors))
        return safetensors.numpy.load(data), outcome["notes"]

    def close(self) -> None:
        if self._owns_group:
            distributed.destroy_process_group()

    def _broadcast(self, data: bytes) -> bytes:
        length = int(self.total(len(data) * self.is_chief)[0])
        buffer = torch.from_numpy(np.frombuffer(data.ljust(length)[:length], np.uint8).copy())
        with self._contact():
            distributed.broadcast(buffer, self._chief)
        return buffer.numpy().tobytes()

    @contextlib.contextmanager
    def _contact(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise BhabhiError(
                f"rank {self.rank} lost contact with the others. The last checkpoint is safe: "
                f"launch again with --resume. ({str(error).splitlines()[0]})"
            ) from error


def fresh_store(shared: distributed.Store, rank: int, size: int) -> distributed.Store:
    """A part of `shared` that no earlier launch has written to, the same for every rank.

    torchrun's store outlives its workers and keeps their addresses, and its count of restarts
    differs between nodes. So each rank draws a new ticket, which rank 0 answers with a new number.
    """
    store = distributed.PrefixStore("bhabhi", shared)
    if rank:
        launch = int(store.get(f"answer{store.add('tickets', 1)}"))
        store.add(f"joined{launch}", 1)
    else:
        launch, answered = store.add("launches", 1), 0
        deadline = time.monotonic() + _PATIENCE.total_seconds()
        while (joined := 1 + store.add(f"joined{launch}", 0)) < size:
            if time.monotonic() > deadline:
                raise RuntimeError(f"only {joined} of {size} ranks have started")
            while answered < store.add("tickets", 0):
                answered += 1
                store.set(f"answer{answered}", str(launch))
            time.sleep(0.02)
    return distributed.PrefixStore(f"launch{launch}", store)


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _device(name: str, local_rank: int) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and torch.cuda.is_available():
        name = f"cuda:{local_rank % torch.cuda.device_count()}"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0][:120]
        raise BhabhiError(
            f"cannot use the device {name!r}: {reason}. Choose from auto, cpu, cuda, cuda:N, mps"
        ) from None
    return torch.device(name)
