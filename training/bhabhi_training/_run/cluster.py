"""All the processes of a run: each `torchrun` rank, or the one process, with its workers."""

import json
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from bhabhi_env import BhabhiError
from bhabhi_env._base.arrays import Array
from bhabhi_training._run.ranks import Ranks
from bhabhi_training._run.team import Team

TensorsAndNotes = tuple[dict[str, Array], dict[str, Any]]  # tensors, and notes that JSON can hold
_LENGTH = struct.Struct("<q")


class Cluster:
    """The processes of a run. A `Learner` has it as `self.cluster`.

    Every process must make the same calls to `total`, `average` and `average_gradients`, in the
    same order: each waits for all the others.

    Attributes:
        size: The number of processes, on all machines.
        rank: This one's number, from 0.
        is_chief: Whether this is the one that writes the run's folder.
        device: The `torch.device` that it learns on.
    """

    def __init__(self, ranks: Ranks, team: Team, device: torch.device) -> None:
        self._ranks, self._team, self.device = ranks, team, device
        self.is_chief = not team.member and ranks.rank == ranks.chief
        everyone = self._exchange(struct.pack("<?", not team.member))
        self.size = len(everyone)
        hubs = [index for index, is_hub in enumerate(everyone) if is_hub[0]]
        self._hubs = len(hubs)
        self._teams_alike = (
            hubs == list(range(0, self.size, team.size)) and not self.size % team.size
        )
        places = team.meet(b"", lambda _: struct.pack("<qq", hubs[ranks.rank], hubs[ranks.chief]))
        first, self._chief = struct.unpack("<qq", places)
        self.rank: int = first + team.member

    def share(self, amount: int) -> int:
        """This process's share of some work, rounded up.

        Args:
            amount: The work for one `torchrun` rank, or without `torchrun` for the whole run. An
                example is the number of games to play at once.
        """
        return -(-amount // self._team.size)

    def steps(self, moves: float, minibatch: int) -> int:
        """The number of gradient steps in a pass over a rollout: at least 1.

        Args:
            moves: The moves of all processes, from `total`.
            minibatch: The moves in each step, for each `torchrun` rank.
        """
        return max(round(moves / self._hubs / minibatch), 1)

    def total(self, *values: float) -> list[float]:
        """Each value's sum over the processes.

        Args:
            *values: This process's numbers.
        """
        sums = np.array(values, np.float64)
        self._add_up(sums)
        return list(sums.tolist())

    def average(self, tensor: torch.Tensor) -> None:
        """Replace a tensor with its mean over the processes.

        Args:
            tensor: Floats, on any device.
        """
        if self.size == 1:
            return
        tensor = tensor.detach()
        if self._hubs == self.size:
            sums = tensor.contiguous()
            self._ranks.add_up(sums)
        else:
            sums = tensor.cpu().contiguous()
            self._add_up(sums.numpy())
        tensor.copy_(sums.div_(self.size))

    def average_gradients(self, parameters: Iterable[torch.Tensor]) -> None:
        """Average the gradients, in one exchange. Call it between `backward` and `step`.

        Args:
            parameters: A module's parameters. If one requires a gradient and has none, its gradient
                counts as zeros.
        """
        learning = [parameter for parameter in parameters if parameter.requires_grad]
        flat = take_gradient(learning)
        self.average(flat)
        for parameter, part in zip(
            learning, flat.split([p.numel() for p in learning]), strict=True
        ):
            parameter.grad = part.view_as(parameter)

    def _agree_on(self, buffers: Sequence[torch.Tensor]) -> None:
        """Make buffers equal: running statistics by their mean, and counts by the chief's."""
        buffers = [torch.view_as_real(b) if b.is_complex() else b for b in buffers]
        if self.size == 1 or not buffers:
            return
        flat = torch.cat([buffer.detach().cpu().double().reshape(-1) for buffer in buffers])
        shares = [1 / self.size if b.is_floating_point() else float(self.is_chief) for b in buffers]
        sizes = [buffer.numel() for buffer in buffers]
        flat *= torch.tensor(shares, dtype=torch.float64).repeat_interleave(torch.tensor(sizes))
        self._add_up(flat.numpy())
        for buffer, part in zip(buffers, flat.split(sizes), strict=True):
            buffer.copy_(part.view(buffer.shape))

    def _add_up(self, array: Array) -> None:
        self._team.add_up(array, lambda sums: self._ranks.add_up(torch.from_numpy(sums)))

    def _exchange(self, data: bytes) -> list[bytes]:
        """What each process gave, by rank."""
        framed = _LENGTH.pack(len(data)) + data
        everything = self._team.meet(
            framed, lambda team: b"".join(self._ranks.exchange(b"".join(team)))
        )
        parts, at = [], 0
        while at < len(everything):
            start = at + _LENGTH.size
            at = start + _LENGTH.unpack_from(everything, at)[0]
            parts.append(everything[start:at])
        return parts

    def _on_chief(self, action: Callable[[], object]) -> None:
        """Run `action` on the chief. If it fails, every process raises its error."""
        failure: Exception | None = None
        if self.is_chief:
            try:
                action()
            except (BhabhiError, OSError) as error:
                failure = error
        message = self._exchange(str(failure or "").encode(errors="replace"))[self._chief]
        if failure or message:
            raise failure or BhabhiError(message.decode())


def from_chief(ranks: Ranks, make: Callable[[], TensorsAndNotes]) -> TensorsAndNotes:
    """Call `make` on the chief rank. Every rank gets its result, or raises its error."""
    if ranks.size == 1:
        return make()
    tensors: dict[str, Array] = {}
    outcome: dict[str, Any] = {}
    if ranks.rank == ranks.chief:
        try:
            tensors, outcome["notes"] = make()
        except (BhabhiError, OSError) as error:
            outcome["error"] = str(error)
    outcome = json.loads(ranks.exchange(json.dumps(outcome).encode())[ranks.chief])
    if "error" in outcome:
        raise BhabhiError(outcome["error"])
    data = ranks.exchange(safetensors.numpy.save(tensors))[ranks.chief]
    return safetensors.numpy.load(data), outcome["notes"]


def take_gradient(parameters: Sequence[torch.Tensor]) -> torch.Tensor:
    """The gradients as one vector, with zeros where there is none. They are cleared."""
    parts = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    for parameter in parameters:
        parameter.grad = None
    return torch.cat([part.reshape(-1) for part in parts])
