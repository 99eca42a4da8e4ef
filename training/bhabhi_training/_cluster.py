"""The processes of a run: one, or those that `torchrun` started."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import distributed

from bhabhi_env._errors import BhabhiError
from bhabhi_env._kernels.bits import Array

MAX_AUTO_THREADS = 4  # Python's share of the work leaves little to gain from more
_PATIENCE = timedelta(minutes=10)

Parcel = tuple[dict[str, Array], dict[str, Any]]  # tensors, and notes that JSON can hold


class Cluster:
    """Rank 0 is the chief: it alone reads and writes the run's folder."""

    def __init__(self) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.size > 1 else 0
        self.is_chief = self.rank == 0
        self.device = torch.device("cpu")
        self.threads = 1
        self._gpu_group: Any = None
        self._owns_group = self.size > 1 and not distributed.is_initialized()
        if self._owns_group:
            with self._contact():
                store, rank, size = next(distributed.rendezvous("env://", timeout=_PATIENCE))
                # torchrun's store outlives a restart, and still holds the dead workers' addresses.
                attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
                distributed.init_process_group(
                    "gloo",
                    store=distributed.PrefixStore(f"attempt{attempt}", store),
                    rank=rank,
                    world_size=size,
                    timeout=_PATIENCE,
                )

    def use(self, device: str, threads: int) -> None:
        """Settle the config's `device` and `threads` for this process."""
        self.device = _device(device, int(os.environ.get("LOCAL_RANK", 0)))
        neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        self.threads = threads or max(1, min(_cores() // neighbours, MAX_AUTO_THREADS))
        if self.size > 1 and self.device.type == "cuda" and distributed.is_nccl_available():
            torch.cuda.set_device(self.device)
            self._gpu_group = distributed.new_group(backend="nccl")

    def average(self, tensor: torch.Tensor) -> None:
        """Replace `tensor` with its mean over the ranks."""
        if self.size > 1:
            with self._contact():
                distributed.all_reduce(tensor, group=self._gpu_group if tensor.is_cuda else None)
            tensor /= self.size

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
            distributed.broadcast(buffer, 0)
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
