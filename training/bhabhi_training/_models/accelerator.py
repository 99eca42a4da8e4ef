"""Running a module on the compiled kernels, for as long as they give what torch would."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from bhabhi_env._base.arrays import Array
from bhabhi_env._networks import compiled
from bhabhi_env._specs.imports import users_frames
from bhabhi_training._models.calling import MASKS, ModuleCaller, to_device
from bhabhi_training._models.network import unchanged
from bhabhi_training._models.recording import Recorded

_TORCHS_OWN = ("_parameters", "_modules", "training")  # attributes of every module


class Accelerator:
    """A recording freezes the Python side of `forward`, so it is dropped when that may change.

    Attributes:
        recorded: The module's pass as kernels, or `None` if it runs in torch.
        obstacle: Why it runs in torch.
    """

    def __init__(self, caller: ModuleCaller, sample: Mapping[str, Array], obstacle: str) -> None:
        self._caller, self._sample = caller, sample
        self.recorded: Recorded | None = None
        self.obstacle = obstacle
        self._is_ours = unchanged(caller.module) is not None  # the tests hold those to torch
        self._state = _python_side(caller.module)

    def start(self, twin: nn.Module, bfloat16: bool) -> None:
        """Record `twin`, a copy that nobody uses, since recording runs the user's code."""
        before = _python_side(twin.train())
        try:
            if any(part._forward_hooks or part._forward_pre_hooks for part in twin.modules()):
                raise NotImplementedError("hooks")
            self.recorded = Recorded(self._caller, twin, self._sample)
            if _python_side(twin) != before:
                raise NotImplementedError("a forward pass that changes the module")
            self._compare(training=True)
            self._compare(training=False)
        except MemoryError:
            raise
        except Exception as error:
            self.recorded, self.obstacle = None, _worded(error)
        if self.recorded:
            self.recorded.rounded = bfloat16 and compiled.ROUNDING_PAYS

    def for_learning(self) -> Recorded | None:
        if self.recorded and _python_side(self._caller.module) != self._state:
            self.recorded, self.obstacle = None, "an attribute or a hook of the module has changed"
        return self.recorded

    def for_play(self) -> Callable[[Mapping[str, Array]], list[Array]] | None:
        """Each rollout begins with a comparison, which also notices a changed global variable."""
        if self.for_learning():
            self._compare(training=False)
        return None if self.recorded is None else self.recorded.frozen()

    def _compare(self, training: bool) -> None:
        if self.recorded is None or self._is_ours:
            return
        module, legal = self._caller.module, torch.tensor(self._sample[MASKS]) > 0
        learning = [parameter for parameter in module.parameters() if parameter.requires_grad]

        def results(outputs: Sequence[Any]) -> list[Tensor]:
            """The outputs and, in training, the gradient of their sum."""
            parts = [outputs[0][legal], *(part for part in outputs[1:] if part is not None)]
            if not training:
                return parts
            total = torch.stack([part.sum() for part in parts]).sum()
            return [*parts, *torch.autograd.grad(total, learning, materialize_grads=True)]

        module.train(training)
        with torch.set_grad_enabled(training):
            expected = results(self._caller(to_device(self._sample, torch.device("cpu"))))
            found = results(self.recorded(self._sample, beliefs=True, exactly=True))
        for ours, torchs in zip(found, expected, strict=True):
            scale = max(torchs.abs().max().item(), 0.1)
            if not torch.allclose(ours, torchs, rtol=1e-3, atol=1e-3 * scale):
                self.recorded, self.obstacle = None, "the kernels give other results than torch"


def _python_side(module: nn.Module) -> list[Any]:
    """All that a module holds but the values of its weights: attributes, hooks and buffers."""
    return [
        (
            type(part),
            *map(id, part._parameters.values()),
            repr([item for item in vars(part).items() if _counts(*item)]),
        )
        for part in module.modules()
    ]


def _counts(name: str, value: Any) -> bool:
    """Most of a module's attributes are empty tables of hooks, which are slow to spell out."""
    return name not in _TORCHS_OWN and not (isinstance(value, dict) and not value)


def _worded(error: Exception) -> str:
    what = str(error) if isinstance(error, NotImplementedError) else "one of its operations"
    frames: traceback.StackSummary = users_frames(error)
    own = [frame for frame in frames if "torch" not in Path(frame.filename).parts]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"the kernels cannot run {what}{where}"
