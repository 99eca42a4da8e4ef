"""The network that a run trains, ours or a user's, behind one door."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bhabhi_env import Batch, BhabhiError, BotError, Turns, load_bot
from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._networks import blueprint, interface
from bhabhi_env._networks.builtin import BuiltinNetwork
from bhabhi_env._specs import imports
from bhabhi_env._specs.paths import pinned
from bhabhi_training._models.accelerator import Accelerator
from bhabhi_training._models.calling import (
    MASKS,
    ModuleCaller,
    Outputs,
    to_device,
    to_numpy,
)
from bhabhi_training._models.inference import ModuleNetwork
from bhabhi_training._models.network import Network, unchanged, wanting_beliefs
from bhabhi_training._models.saving import described
from bhabhi_training._models.weights import Weights, made, weights_of
from bhabhi_training._run.config import Config
from bhabhi_training._run.seeding import torch_seeded


class Model:
    """The network under training. A `Learner` has it as `self.model`.

    Attributes:
        module: The torch module, on the run's device. Give its parameters to an optimiser.
        has_beliefs: Whether it gives a third output.
        has_critic: Whether it has a `critic(observations, hands)`.
    """

    def __init__(self, config: Config, factory: Any, device: torch.device) -> None:
        settings, self._device, self._seed = config.network, device, config.seed
        self._name = settings.factory or settings.architecture
        self._factory, self._options = _maker(config, factory)
        self.module, twin = self._fresh().to(device), self._fresh()
        if _memory(self.module) & _memory(twin):
            raise BhabhiError(
                f"{self._name} must make a new module at each call, since the league plays copies. "
                "To start from one that you have, return copy.deepcopy of it"
            )
        if factory is None and (plan := unchanged(self.module)):
            self.load(plan.fresh_weights(np.random.default_rng(config.seed)))  # whatever the torch
        self._description = described(self.module, settings.factory, self._options)
        self._blueprint = unchanged(self.module)
        self._caller = ModuleCaller(self.module.eval(), self._name, strict=True)
        self.has_critic = callable(getattr(self.module, "critic", None)) and _takes_hands(
            self.module
        )

        sample = self.encode(_positions())
        self._caller.notice_probabilities(sample)
        first = self._in_torch(sample, beliefs=True)
        self._reads_history = interface.HISTORY in self._caller.history
        self.has_beliefs = first.beliefs is not None
        self._check(first)
        self._needs_beliefs = not self._same_without_beliefs(sample, first)
        obstacle = f"it is on {device}" if settings.compile else "network.compile is false"
        self._accelerator = Accelerator(self._caller, sample, obstacle)
        if settings.compile and device.type == "cpu":
            self._accelerator.start(twin, settings.bfloat16)

    @property
    def runs_in(self) -> str:
        """Where the module runs: in the compiled kernels, or in torch and why."""
        accelerator = self._accelerator
        return "the compiled kernels" if accelerator.recorded else f"torch: {accelerator.obstacle}"

    def encode(self, turns: Turns) -> dict[str, Array]:
        """The module's inputs by name, `masks` among them.

        Args:
            turns: Positions, such as a `Batch`. A `Rollout` has its own encoded already.
        """
        return self._caller.encode(turns)

    def __call__(
        self, inputs: Mapping[str, Array], beliefs: bool = False, **more: Array
    ) -> tuple[Outputs, dict[str, Tensor]]:
        """Run the module in training mode, with gradients, and apply the mask to its logits.

        Args:
            inputs: What `encode` or `Rollout.inputs` gave.
            beliefs: Whether to give the beliefs too, if the module has them.
            **more: Other arrays that the loss needs. On a GPU they travel with the inputs.

        Returns:
            The `Outputs` as tensors, and `more` as tensors on the same device.
        """
        beliefs &= self.has_beliefs
        if not self.module.training:
            self.module.train()
        if recorded := self._accelerator.for_learning():
            outputs = Outputs(*recorded(inputs, beliefs))
            masks = torch.from_numpy(inputs[MASKS])
            others = {key: torch.from_numpy(np.array(array)) for key, array in more.items()}
        else:
            moved = to_device({**inputs, **{f"+{key}": x for key, x in more.items()}}, self._device)
            others = {key: moved.pop(f"+{key}") for key in more}
            with wanting_beliefs(beliefs or self._needs_beliefs):
                masks, outputs = moved[MASKS].clone(), self._caller(moved)
        logits = torch.where(masks > 0, outputs.logits, interface.ILLEGAL)
        return Outputs(logits, outputs.values, outputs.beliefs if beliefs else None), others

    def critic(self, observations: Tensor, hands: Tensor) -> Tensor:
        """The values of the module's own `critic`, in whichever mode the module is.

        Args:
            observations: `(n, 1273)`.
            hands: `(n, 12, 52)`, as `Rollout.hands` gives them.
        """
        with imports.users_code(f"{self._name}.critic failed"):
            values = self.module.critic(observations.float(), hands.float())  # type: ignore[operator]
        if not isinstance(values, Tensor) or values.shape != (len(hands),):
            given = tuple(values.shape) if isinstance(values, Tensor) else type(values).__name__
            raise BhabhiError(
                f"{self._name}.critic must return values of shape (batch,), not {given}"
            )
        return values.float()

    def player(self) -> Callable[[Mapping[str, Array]], Outputs]:
        """A function from inputs to logits and values, as numpy arrays, for playing.

        It runs the module in evaluation mode, and does not apply the mask. Ask for a new one after
        the weights have changed.
        """
        self.module.eval()
        if frozen := self._accelerator.for_play():
            return lambda inputs: Outputs(*frozen(inputs))
        return lambda inputs: to_numpy(
            self._in_torch(inputs, self._needs_beliefs)._replace(beliefs=None)
        )

    def weights(self) -> dict[str, Array]:
        """A copy of every parameter and buffer, by name."""
        return weights_of(self.module)

    def load(self, weights: Mapping[str, Array], source: str = "the run") -> None:
        """Copy weights into the module.

        Args:
            weights: Arrays by name, as the method `weights` returns them.
            source: Where they come from, for the message if they do not fit.
        """
        Weights(source, dict(weights), {}).load_into(self.module, self._name)

    def bot(self, weights: Mapping[str, Array] | None = None) -> NetworkBot:
        """A frozen copy of the network, which plays its likeliest move as a checkpoint does.

        Args:
            weights: What `weights` gave earlier. The default is the weights as they are now.
        """
        weights = self.weights() if weights is None else weights
        if self._blueprint is not None:
            return NetworkBot(BuiltinNetwork(self._blueprint, weights), "learner")
        twin = self._fresh()
        Weights("the learner", dict(weights), {}).load_into(twin, f"a second {self._name}")
        return NetworkBot(ModuleNetwork(twin.to(self._device), self._name, strict=True), "learner")

    def _fresh(self) -> torch.nn.Module:
        with torch_seeded(self._seed):
            return made(self._factory, self._options, self._name)

    def _in_torch(self, inputs: Mapping[str, Array], beliefs: bool) -> Outputs:
        if self.module.training:
            self.module.eval()
        with torch.no_grad(), wanting_beliefs(beliefs):
            return self._caller(to_device(inputs, self._device))

    def _same_without_beliefs(self, sample: Mapping[str, Array], first: Outputs) -> bool:
        """A subclass of `Network` may compute with the beliefs that its heads give."""
        try:
            without = self._in_torch(sample, beliefs=False)
        except BotError:
            return False
        return all(map(torch.equal, without[:2], first[:2]))

    def _check(self, first: Outputs) -> None:
        kinds = {p.dtype for p in self.module.parameters() if p.requires_grad}
        if kinds != {torch.float32}:
            has = " and ".join(sorted(map(str, kinds))) or "none"
            raise BhabhiError(f"{self._name} needs float32 parameters to learn, and it has {has}")
        if first.logits.isnan().any() or not first.values.isfinite().all():
            raise BhabhiError(f"{self._name} gives outputs that are not finite before any training")
        if self.has_critic:
            seen, hands = (
                torch.zeros(2, *size, device=self._device) for size in ([1273], [12, 52])
            )
            with torch.no_grad():
                self.critic(seen, hands)


def _maker(config: Config, factory: Any) -> tuple[Any, dict[str, Any]]:
    """The class or function that makes the run's module, and its arguments."""
    settings = config.network
    if factory is not None:
        return factory, settings.options
    return Network, blueprint.Blueprint(
        settings.architecture, settings.width, settings.blocks
    ).options


def count_weights(config: Config, factory: Any) -> int:
    """Our own network is not made for this, since one that is too large has yet to be refused."""
    factory, options = _maker(config, factory)
    if not config.network.factory:
        return sum(map(math.prod, blueprint.checked(**options).shapes().values()))
    with torch_seeded(config.seed):
        return sum(
            weight.numel() for weight in made(factory, options, config.network.factory).parameters()
        )


def _memory(module: torch.nn.Module) -> set[int]:
    """The identities of the parameters that learn."""
    return {id(parameter) for parameter in module.parameters() if parameter.requires_grad}


def _positions() -> Batch:
    """A few positions from the middle of a game, to try a module on."""
    batch, bot = Batch(size=3, seed=0), load_bot(pinned("highest"))
    for _ in range(14):
        batch.step(bot.choose_batch(batch))
    return batch


def _takes_hands(module: Any) -> bool:
    """A value head that happens to be called `critic` takes one argument, and is no critic."""
    critic = module.critic
    function = critic.forward if isinstance(critic, torch.nn.Module) else critic
    return inspect.isroutine(critic) or len(inspect.signature(function).parameters) == 2
