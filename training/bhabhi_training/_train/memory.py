"""The memory that a run will need, and which setting to lower when there is too little."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from bhabhi_env import BhabhiError, observation
from bhabhi_env._base.errors import spelled
from bhabhi_env._base.machine import room
from bhabhi_env._networks import blueprint, inputs
from bhabhi_env._networks.interface import MOVES
from bhabhi_training._learn import experience
from bhabhi_training._run.config import Config, defaults, values
from bhabhi_training._run.trainers import section_of

Settings = Mapping[str, Any]  # a flattened config, whose `threads` is the number of processes

_GB = 1e9
_COMFORTABLE = 0.6  # the share of memory to aim at, since the estimate errs low
_STANDS_OUT = 0.1  # the share of the estimate that lowering a setting must save, for it to be named

# Bytes, and counts, that were measured. The tests hold the sum to what real runs take.
_PROCESS = 230e6  # Python, torch and the kernels
_COPIES_OF_WEIGHTS = 15  # with gradients, moments, the kernels' layouts and a checkpoint's buffers
_COPIES_IN_POOL = 3
_DECISIONS_A_DECK = 65  # by all seats of a game
_GROWING = 1.4  # a rollout of unknown length is copied as it grows
_KEPT = 0.36  # of a network's values, for its gradient
_THINNED = 0.5
_LINEUPS_A_DECISION = 0.1
_SB3_DECISIONS = 12  # in an update, for each of `ppo.games`
_SB3_PROCESS = 310e6  # with the libraries that it imports
_SB3_KEPT = 0.75  # it learns in torch, which keeps more than the kernels do

_SETTINGS = (  # that bear on memory
    *("ppo.games", "dmc.games", "ppo.horizon", "ppo.minibatch", "dmc.minibatch", "clone.minibatch"),
    *("network.width", "network.blocks", "league.pool", "threads", "rules.max_moves"),
)
_SIZE = ("network.width", "network.blocks")  # which trained weights fix
_USUAL = defaults() | {"threads": 1}
# torch has a class only for CUDA's.
_TORCH_SAYS = re.compile(r"DefaultCPUAllocator|(MPS backend|CUDA error:) out of memory|bad_alloc")


class OutOfMemory(BhabhiError, MemoryError):
    """A run needs more memory than there is. The message names the setting to lower."""


class MemoryEstimate:
    """What one rank's run asks of the memory that it shares with its `neighbours`."""

    def __init__(
        self, config: Config, device: torch.device, processes: int, neighbours: int = 1
    ) -> None:
        self._settings = values(config) | {"threads": processes}
        self._device, self._neighbours = device, neighbours
        self._room = room()

    @property
    def bytes(self) -> float:
        return self._needs(self._settings)

    @property
    def fits(self) -> bool:
        return self.bytes <= self._room

    @property
    def fits_well(self) -> bool:
        """Whether the further processes leave a margin in the memory that the first leaves."""
        alone = self._needs(self._settings | {"threads": 1})
        return self.bytes - alone <= _COMFORTABLE * (self._room - alone)

    def refusal(self, resumed: Path | None = None) -> str:
        """Why it does not fit. `resumed` is the folder of a run under way."""
        problem = (
            f"this run would need about {self.bytes / _GB:,.1f} GB of memory, and there is "
            f"{self._room / _GB:,.1f} GB: {self._advice(keep_size=bool(resumed))}"
        )
        if resumed:
            start = spelled(f"--init {resumed}", f"init={str(resumed)!r}")
            problem += f". A resume may change only threads; for the rest, begin anew with {start}"
        return problem

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns every way of running out of memory into `OutOfMemory`."""
        try:
            yield
        except Exception as error:
            if (cause := exhaustion(error)) is None:
                raise
            on_gpu = isinstance(cause, torch.OutOfMemoryError) or bool(
                re.search("MPS|CUDA", str(cause))
            )
            where = f"the memory of {self._device}" if on_gpu else "memory"
            raise OutOfMemory(
                f"training ran out of {where}: {self._advice(on_gpu)}. Any checkpoint is safe"
            ) from error

    def _advice(self, on_gpu: bool = False, keep_size: bool = False) -> str:
        """Names the costly settings that are above their defaults, or else the costliest one."""
        settings, most = self._settings, (1 - _STANDS_OUT) * self._needs(self._settings, on_gpu)
        fixed = _SIZE if keep_size or settings["init"] or settings["network.factory"] else ()
        lowered = {
            key: self._needs({**settings, key: min(-(-settings[key] // 2), _USUAL[key])}, on_gpu)
            for key in _SETTINGS
            if key not in fixed and settings[key] > 1
        }
        costly = [key for key in lowered if lowered[key] < most and settings[key] > _USUAL[key]]
        keys = costly or [min(lowered, key=lowered.__getitem__)]
        advice = [f"lower {key}, which is {settings[key]}" for key in keys]
        if settings["network.factory"]:
            advice.append(f"make {settings['network.factory']} smaller")
        if not costly:
            advice.append("close other programs")
        return ", or ".join(advice)

    def _needs(self, settings: Settings, on_gpu: bool = False) -> float:
        """The bytes of the machine's memory, or of the GPU's."""
        own = section_of(settings["trainer"])  # a user's trainer may read any
        playing, learning = max(
            (_estimate(settings, section) for section in ([own] if own else ["ppo", "dmc"])),
            key=sum,
        )
        if on_gpu:
            return learning
        return self._neighbours * (playing + learning * (self._device.type != "cuda"))


def exhaustion(error: BaseException | None) -> BaseException | None:
    """The error, among this one and its causes, that says that memory ran out."""
    while error is not None:
        if isinstance(error, MemoryError | torch.OutOfMemoryError):
            return error
        if isinstance(error, RuntimeError) and _TORCH_SAYS.search(str(error)):
            return error
        error = error.__cause__
    return None


def _estimate(settings: Settings, section: str) -> tuple[float, float]:
    """The bytes for play, and those for learning, which a GPU holds if there is one.

    A user's network is unknown until it is made, so it counts as one of the default size.
    """
    plan = blueprint.Blueprint(
        *(settings[f"network.{key}"] for key in ("architecture", "width", "blocks"))
    )
    weights = 4 * sum(map(math.prod, plan.shapes().values()))
    games, processes = settings.get(f"{section}.games", 16), settings["threads"]
    sb3 = settings["trainer"] == "sb3"
    horizon = _SB3_DECISIONS if sb3 else settings.get(f"{section}.horizon", 0)
    decisions = games * (horizon or _decisions_a_game(settings))

    a_decision = _LINEUPS_A_DECISION * experience.LINEUP.itemsize
    a_decision += observation.SIZE + MOVES + experience.DECISION.itemsize
    a_game = 2 * settings["rules.max_moves"] + 3 * experience.LINEUP.itemsize + 4 * inputs.SIZE
    rollout = games * a_game + decisions * a_decision * (1 if horizon else _GROWING)
    updates = settings["steps"] / decisions or math.inf
    pool = min(settings["league.pool"], updates / settings["league.snapshot_every"])
    pool *= _COPIES_IN_POOL * weights * (settings["league.snapshots"] > 0)

    rows = min(settings[f"{section}.minibatch"], decisions)
    rows *= _THINNED if settings.get(f"{section}.skip_below") and not sb3 else 1
    process, kept = (_SB3_PROCESS, _SB3_KEPT) if sb3 else (_PROCESS, _KEPT)
    a_row = 4 * inputs.SIZE + 4 * kept * plan.graph(beliefs=True).row
    learning = processes * _COPIES_OF_WEIGHTS * weights + rows * a_row
    return processes * (process + pool) + rollout, learning


def _decisions_a_game(settings: Settings) -> float:
    """Against the league the learner has one seat, and in self-play all."""
    league = sum(settings[f"league.{key}"] for key in ("scripts", "snapshots", "rivals"))
    by_all = min(_DECISIONS_A_DECK * settings["rules.decks"], settings["rules.max_moves"])
    return float(by_all * (1 - league + league / settings["rules.players"]))
