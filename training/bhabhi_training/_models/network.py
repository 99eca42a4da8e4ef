"""The project's own network as a torch module, which a subclass can change."""

import contextlib
import inspect
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from bhabhi_env import BhabhiError
from bhabhi_env._networks import blueprint
from bhabhi_env._networks.inputs import Features
from bhabhi_env._networks.interface import ILLEGAL, Outputs
from bhabhi_training._models import tensor_features
from bhabhi_training._models.weights import Weights, made


class _Wanted(threading.local):
    beliefs = True


_wanted = _Wanted()


@contextlib.contextmanager
def wanting_beliefs(wanted: bool) -> Iterator[None]:
    """Tell every `Network` in this thread. In torch the beliefs are a quarter of its work."""
    before, _wanted.beliefs = _wanted.beliefs, wanted
    try:
        yield
    finally:
        _wanted.beliefs = before


class Network(nn.Module):
    """The network of the champions and of `bhabhi train`, in three stages.

    `extract` turns observations into features, `body` turns those into a vector for each suit and
    one for the table, and `heads` turns these into the outputs. To change it, write a subclass
    whose `forward` calls the three, with layers of your own among them.

    Calling it with observations `(n, 1273)` and masks `(n, 53)` gives logits `(n, 53)`, values
    `(n,)` and beliefs `(n, 52, 12)`. Illegal moves get very low logits, in a subclass too.

    Args:
        architecture: `streams`, as in the champion, or the simpler `suits`.
        width: The length of each suit's vector, and of the table's.
        blocks: How many times the body refines them.

    Examples:
        >>> net, batch = Network.load("champion"), Batch(size=2, seed=0)
        >>> logits, values, beliefs = net(batch.observations, batch.masks)
        >>> logits.argmax(1).tolist()  # the ace of spades opens
        [12, 12]
    """

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *given: Any, **named: Any) -> Self:
        network = super().__new__(cls)
        vars(network)["_arguments"] = given, named  # so that a saved subclass can be made again
        return network

    def __init__(self, architecture: str = "streams", width: int = 64, blocks: int = 1):
        super().__init__()
        self._blueprint = blueprint.checked(architecture, width, blocks)
        self.architecture, self.width, self.blocks = architecture, width, blocks
        rng = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
        weights = self._blueprint.fresh_weights(rng)
        for name, layer in self._blueprint.graph(beliefs=True).layers.items():
            linear = nn.Linear(layer.inputs, layer.outputs, device="meta")
            linear.weight = nn.Parameter(torch.from_numpy(weights[f"{name}.weight"]))
            linear.bias = nn.Parameter(torch.from_numpy(weights[f"{name}.bias"]))
            self.add_module(name, linear)

    @classmethod
    def load(cls, source: str | os.PathLike[str], **options: Any) -> Self:
        """A network with stored weights, and of their size.

        A subclass takes the weights of the layers that it shares, and its other layers start fresh.

        Args:
            source: `champion`, a checkpoint, a run's folder, or a file that holds a `state_dict`.
            **options: Further arguments of a subclass.
        """
        weights = Weights.read(source)
        network = made(cls, weights.options_for(cls) | options, cls.__name__)
        assert isinstance(network, cls)
        weights.load_into(network, cls.__name__, partly=True)
        return network

    def extract(self, observations: Tensor) -> Features:
        """The features that the body reads, as a named tuple of float tensors.

        `suits` is `(n, 4, 144)`: what the seat knows of each suit. `cards` is `(n, 4, 8, 13)`:
        facts about each card in hand. `groups` is `(n, 4, 21)`: the next, the second and the last
        opponent, and the rest. `table` is `(n, 36)`. The heads use its other fields as indices.

        Args:
            observations: `(n, 1273)`, as the environments give them, in any type of number.
        """
        if isinstance(observations, Extracted):
            return self._blueprint.inputs.unpacked(observations.packed)
        return extracted(self._blueprint, observations, like=next(self.parameters()))

    def body(self, features: Features) -> tuple[Tensor, Tensor]:
        """A vector for each suit, `(n, 4, width)`, and one for the table, `(n, width)`.

        Args:
            features: What `extract` gave.
        """
        return self._blueprint.body(TorchOps(self), features)

    def heads(self, features: Features, suits: Tensor, table: Tensor) -> Outputs:
        """The logits, before the mask, the values and the beliefs.

        The beliefs are `None` in an export. To save time they are also `None` in most passes of a
        training run, unless a subclass turns out to need them.

        Args:
            features: What `extract` gave.
            suits: `(n, 4, width)`, from which the cards' logits and the beliefs come.
            table: `(n, width)`, from which the value and the logit of a take come.
        """
        beliefs = features.seat_groups is not None and _wanted.beliefs
        return Outputs(*self._blueprint.heads(TorchOps(self), features, suits, table, beliefs))

    def forward(self, observations: Tensor, masks: Tensor) -> Outputs:
        features = self.extract(observations)
        return self.heads(features, *self.body(features))

    def __call__(self, *given: Any, **named: Any) -> Any:
        found = super().__call__(*given, **named)
        masks = named.get("masks", given[1] if len(given) > 1 else None)
        if masks is None or not isinstance(found, tuple):
            return found
        legal = torch.as_tensor(masks, device=found[0].device) > 0
        lowest = max(ILLEGAL, torch.finfo(found[0].dtype).min)
        parts = (torch.where(legal, found[0], lowest), *found[1:])
        return Outputs(*parts) if isinstance(found, Outputs) else parts


class Extracted(NamedTuple):
    """Stands for observations whose features are known already, while a pass is recorded."""

    packed: Any


class TorchOps:
    """The operations of an architecture, with a linear layer under each name."""

    def __init__(self, layers: nn.Module) -> None:
        self._layers = layers

    def linear(self, x: Tensor, name: str, outputs: int) -> Any:
        return getattr(self._layers, name)(x)

    def relu(self, x: Tensor) -> Tensor:
        return torch.relu(x)

    def join(self, parts: Sequence[Tensor], axis: int = 1) -> Tensor:
        return torch.cat(list(parts), axis)

    def gather(self, x: Tensor, index: Tensor) -> Tensor:
        spread = index.long()[(slice(None), slice(None), *[None] * (x.ndim - 2))]
        return torch.gather(x, 1, spread.expand(-1, -1, *x.shape[2:]))


def extracted(plan: blueprint.Blueprint, observations: Any, like: Tensor) -> Features:
    """The features, on the device and in the type of `like`. A kernel works them out."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return tensor_features.VERSIONS[plan.architecture.input_version](observations)
    observations = torch.as_tensor(observations)
    if observations.requires_grad and torch.is_grad_enabled():
        raise BhabhiError(
            "the features are counted from the observation, so no gradient reaches it. Take one to "
            "the features: features = net.extract(observations.detach()); "
            "features.suits.requires_grad_(); net.heads(features, *net.body(features))"
        )
    seen = observations.detach().to("cpu", torch.float32).numpy()
    with np.errstate(invalid="ignore"):  # NaNs
        whole = seen.astype(np.int8)
    if not np.array_equal(whole, seen):  # torch takes three times as long to compare them
        raise BhabhiError(
            "this network reads the observation as the environment gives it, and this one is "
            "scaled: leave out any wrapper that scales it, or give VecNormalize norm_obs=False"
        )
    packed = torch.from_numpy(plan.inputs.features(whole))
    return plan.inputs.unpacked(packed.to(like.device, like.dtype))


def unchanged(module: nn.Module) -> blueprint.Blueprint | None:
    """The blueprint of a `Network` in which only the weights have changed; otherwise `None`."""
    if type(module) is not Network or vars(module).keys() & {"forward", "extract", "body", "heads"}:
        return None
    plain = all(type(layer) is nn.Linear for layer in module.children())
    hooked = any(part._forward_hooks or part._forward_pre_hooks for part in module.modules())
    shapes = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    return (
        module._blueprint if plain and not hooked and shapes == module._blueprint.shapes() else None
    )


def options_of(network: Network) -> dict[str, Any]:
    """The arguments that it was made with, by name."""
    given, named = network._arguments
    names = list(inspect.signature(type(network).__init__).parameters)[1:]
    return dict(zip(names, given, strict=False)) | named
