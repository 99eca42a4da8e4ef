"""Defaults that depend on the run: on its trainer, on the network it starts from, on its budget.

A setting that the user gives is never changed.
"""

import math
from collections.abc import Mapping
from typing import Any

from bhabhi_env import Bot, Rules, evaluate
from bhabhi_env._base.machine import cores
from bhabhi_env._specs.paths import pinned
from bhabhi_training._run import config_files
from bhabhi_training._run.config import Config, defaults, stated
from bhabhi_training._run.trainers import reads

# Stable-Baselines3 learns with Adam, from short rollouts.
_FOR_SB3 = {
    "ppo.games": 1536,
    "ppo.minibatch": 512,
    "ppo.learning_rate": 2e-3,
    "ppo.entropy_start": 0.05,
    "ppo.entropy_end": 0.01,
    "ppo.value_weight": 2.0,
}

# Steps that suit random weights wreck a strong network. For the champion, each default is
# multiplied by this.
_GENTLE = {
    "ppo.learning_rate": 0.03,
    "ppo.entropy_start": 0.1,
    "ppo.entropy_end": 0.25,
    "ppo.weight_decay": 0.2,
    "dmc.learning_rate": 0.03,
    "clone.learning_rate": 0.03,
}
_WEAK, _STRONG = 0.5, 0.95  # shares of the champion's lead over `counter`
_GAMES, _SEED = 2000, 2**42  # the deals are apart from those of the curves and of any evaluation

# The default update suits a budget of this many moves. Each setting has its least value here.
_USUAL_BUDGET = 4e6
_LEAST_SIZES = {"ppo.games": 16, "ppo.minibatch": 128, "dmc.games": 16, "dmc.minibatch": 128}
_SLOWER = {"sb3": 16, "expert": 11}  # times as long as PPO takes for a move


def with_defaults(config: Config, fitted: Mapping[str, Any]) -> Config:
    """`config` with each `fitted` setting that its trainer reads and that it does not state."""
    given = stated(config)
    new = {k: x for k, x in fitted.items() if k not in given and reads(config.trainer, k)}
    return config_files.overridden(config, new)


def for_trainer(trainer: str) -> dict[str, Any]:
    usual = {key: x for key, x in defaults().items() if key.startswith(("ppo.", "dmc.", "clone."))}
    return usual | (_FOR_SB3 if trainer == "sb3" else {})


def strength(start: Bot, rules: Rules) -> float:
    """From 0, for a network with much to learn, to 1, for one about as good as the champion.

    Both play the same deals against `counter`, so the answer never varies.
    """
    lead, champions = _lead(start, rules), _lead(pinned("champion-v1"), rules)
    if lead >= champions:
        return 1.0
    return min(max((lead / max(champions, 1e-9) - _WEAK) / (_STRONG - _WEAK), 0.0), 1.0)


def _lead(bot: Bot | str, rules: Rules) -> float:
    result = evaluate(bot, pinned("counter"), rules, _GAMES, _SEED, progress=False)
    return result.chance - result.loss_rate


def step_sizes(trainer: str, start_strength: float) -> dict[str, float]:
    """The stronger the start, the smaller the learning rate, the entropy bonus and the decay."""
    usual = for_trainer(trainer)
    return {key: float(f"{usual[key] * x**start_strength:.2g}") for key, x in _GENTLE.items()}


def update_sizes(trainer: str, moves: float) -> dict[str, int]:
    """A small budget of `moves` needs small updates, or it ends after too few gradient steps.

    The size is halved each time that the budget falls to about a third. A large budget learns as
    much from half as many gradient steps, each of which has a fixed cost in every process.
    """
    halvings = round(0.6 * math.log2(max(_USUAL_BUDGET / moves, 1)))
    usual = for_trainer(trainer)
    sizes = {key: max(usual[key] >> halvings, least) for key, least in _LEAST_SIZES.items()}
    if moves >= 2 * _USUAL_BUDGET:
        sizes["ppo.minibatch"] *= 2
    return sizes


def likely_moves(config: Config, weights: int) -> float:
    """The moves that `minutes` allow on a processor, for a network with so many weights.

    It is a rough guess and not a timing, so that equal configs make equal runs.
    """
    slowdown = _SLOWER.get(config.trainer, 3 if config.network.factory else 1)
    microseconds = (11 + weights / 20_000) * slowdown
    return 60e6 * config.minutes * (config.threads or cores()) / microseconds
