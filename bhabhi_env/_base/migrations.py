"""Turns what an earlier release stored into today's form, as it is read.

No other part of the project knows about earlier formats.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, whole_number
from bhabhi_env._base.tables import flattened, nested

CONFIG_FORMAT = 3
Reads = Callable[[str, str], bool]  # whether the trainer of this name reads this setting

# The network of a config in an earlier format that chose none. It may stand beside a user's module.
UNCHOSEN_NETWORK = {"architecture": "suits", "width": 64, "blocks": 2}

# What a config of each earlier format meant by leaving a setting out, where that has changed.
_FORMAT_2 = {
    "eval_against": ["counter", "random"],
    **flattened({"network": UNCHOSEN_NETWORK}),
    "ppo.belief_every": 4,
    "league.snapshots": 0.05,
    "variety.partial_views": 0.0,
    "variety.bare_views": 0.0,
}
_FORMAT_1 = _FORMAT_2 | {
    "trainer": "ppo",
    "network.bfloat16": False,
    "ppo.games": 768,
    "ppo.horizon": 0,
    "ppo.minibatch": 2048,
    "ppo.learning_rate": 4e-3,
    "ppo.weight_decay": 0.0,
    "ppo.entropy_start": 0.05,
    "ppo.entropy_end": 0.01,
    "ppo.value_weight": 2.0,
    "ppo.belief_every": 1,
    "league.script_names": ["counter", "counter", "tips", "highest", "random"],
}
# A config that has all of these was written by a run, which listed unread settings too.
_WRITTEN_BY_A_RUN = {"device", "init", "eval_against", "ppo.max_grad_norm", "league.mixed"}


def config(tables: Mapping[str, Any], reads: Reads) -> dict[str, Any]:
    """A config of any format as the settings that mean the same today, without `format`."""
    settings = dict(tables)
    number = whole_number("format", settings.pop("format", CONFIG_FORMAT), 1)
    if number > CONFIG_FORMAT:
        raise BhabhiError(
            f"this config has format {number}, and this release reads up to {CONFIG_FORMAT}: "
            "upgrade the package"
        )
    if number == CONFIG_FORMAT:
        return settings
    given = flattened(settings)
    given.pop("variety.house_rules", None)  # random tables now always draw from every option
    if not given.get("network.factory"):  # `compile` was only for a user's module
        given.pop("network.compile", None)
    trainer = str(given.get("trainer", "ppo"))
    if given.keys() >= _WRITTEN_BY_A_RUN:
        given = {key: value for key, value in given.items() if reads(trainer, key)}
    for key, value in (_FORMAT_1 if number == 1 else _FORMAT_2).items():
        if reads(trainer, key):
            given.setdefault(key, value)
    return nested(given)


def run_notes(notes: Mapping[str, Any], reads: Reads) -> dict[str, Any]:
    """The metadata of a run's state.safetensors."""
    if notes["config"].get("format") == CONFIG_FORMAT:
        return dict(notes)
    # A setting that a run did not store did not exist yet, and so was off, as in format 1.
    configs = {key: config(notes[key] | {"format": 1}, reads) for key in ("config", "first_given")}
    progress = {
        k: value for k, value in notes["run"].items() if k not in ("events", "first_format")
    }
    return {**notes, **configs, "run": progress, "fitted": []}


def run_state(tree: dict[str, Any], trainer: str, weights: Mapping[str, Array]) -> dict[str, Any]:
    """The nested state of a run. `weights` are those of a like network, in their module's order.

    The Stable-Baselines3 trainer had a pool of its own, with each network as one vector.
    """
    learner = tree["learner"]
    if trainer != "sb3" or not (old := sorted(key for key in learner if key.startswith("pool."))):
        return tree
    shapes = {name: x.shape for name, x in weights.items() if f"network.layers.{name}" in learner}
    pool = [{**weights, **_named(learner[key], shapes)} for key in old]
    rest = {key: value for key, value in learner.items() if key not in old}
    return tree | {"league": {"pool": pool, "games": {}}, "learner": rest}


def _named(flat: Array, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Array]:
    ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
    parts = zip(shapes.items(), np.split(flat, ends[:-1]), strict=True)
    return {name: part.reshape(shape) for (name, shape), part in parts}


def state_of_format_1(
    tensors: Mapping[str, Array], trainer: str, weights: Mapping[str, Array]
) -> dict[str, Any]:
    """What `run_state` takes, from format 1's tensors.

    PPO then kept each network as one vector, in the order of its tensors' names.
    """
    if trainer != "ppo":
        return {"model": weights, "league": {"pool": [], "games": {}}, "learner": tensors}
    shapes = {name: tensor.shape for name, tensor in sorted(weights.items())}
    pool = [_named(tensors[name], shapes) for name in sorted(tensors) if name.startswith("pool.")]
    moments = {name: tensors[f"adam.{name}"] for name in ("mean", "square")}
    return {
        "model": _named(tensors["weights"], shapes),
        "league": {"pool": pool, "games": {}},
        "learner": {"optimiser": moments | {"steps": int(tensors["adam.steps"][0])}},
    }


def checkpoint_notes(tensors: Mapping[str, Array], notes: Mapping[str, Any]) -> dict[str, Any]:
    """A network's metadata. Format 1 had one architecture, and left its size to the tensors."""
    if "architecture" in notes or "suit.bias" not in tensors:
        return dict(notes)
    blocks = sum(name.startswith("up") and name.endswith(".bias") for name in tensors)
    architecture = {"name": "suits", "width": tensors["suit.bias"].size, "blocks": blocks}
    return {**notes, "architecture": architecture, "input_version": 0}


def metrics(rows: list[dict[str, float]], notes: Mapping[str, Any]) -> list[dict[str, float]]:
    """A run's rows of metrics.csv. Format 1 had no such file, and kept loss rates in its state."""
    start = rows[0]["moves"] if rows else float("inf")
    earlier = [
        {key: point[key] for key in ("moves", "seconds")}
        | {f"loss_rate/{opponent}": rate for opponent, rate in point["loss_rates"].items()}
        for point in notes["run"]["curve"]
        if point["moves"] < start
    ]
    return earlier + rows
