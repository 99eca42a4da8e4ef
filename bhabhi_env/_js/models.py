"""A bot's network as the data that src/network.js reads."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._bots.base import Bot

ACTIVATIONS = (
    *("Tanh", "ReLU", "ReLU6", "LeakyReLU", "ELU", "SELU", "CELU", "SiLU", "Mish", "Sigmoid"),
    *("Softplus", "Softsign", "Hardtanh", "Hardswish", "Identity"),
)


def describe(bot: Bot) -> dict[str, Any]:
    if bot._searches:
        raise BhabhiError(
            f"{bot.name} cannot be exported: search runs only in Python. Export "
            f"{bot._without_search().name}, or use `bhabhi serve`"
        )
    network = bot._own_network
    if network is not None and network.blueprint is not None:
        return {"network": _network(network.weights)}
    if network is not None and network.actor_critic is not None:
        return _actor_critic(network.actor_critic, bot.name)
    raise BhabhiError(
        f"{bot.name} cannot be exported to JavaScript: only a network can, from a checkpoint, a "
        "run's folder or a Stable-Baselines3 zip. `bhabhi serve` runs any bot"
    )


def _network(weights: Mapping[str, Any]) -> dict[str, Any]:
    names = {name.partition(".")[0] for name in weights} - {"belief"}
    return {n: _linear(weights[f"{n}.weight"], weights[f"{n}.bias"]) for n in sorted(names)}


def _linear(weight: Any, bias: Any) -> dict[str, Any]:
    """In float16 where that loses nothing, so that the module plays as Python does."""
    values = np.concatenate([np.asarray(weight, "<f4").ravel(), np.asarray(bias, "<f4")])
    with np.errstate(over="ignore"):
        halves = values.astype("<f2")
    kept = halves if (halves == values).all() else values
    data = base64.b64encode(kept.tobytes()).decode()
    return {"outputs": len(bias), "bits": 8 * kept.itemsize, "data": data}


def _actor_critic(parts: Any, name: str) -> dict[str, Any]:
    def extractor(module: Any) -> dict[str, Any] | None:
        return _network(module.layers.state_dict()) if hasattr(module, "layers") else None

    def steps(layers: Iterable[Any]) -> list[Any]:
        found = []
        for layer in layers:
            kind = type(layer).__name__
            if kind != "Linear" and kind not in ACTIVATIONS:
                raise BhabhiError(
                    f"{name} cannot be exported to JavaScript, which lacks its activation "
                    f"{kind}: use --format onnx, or `bhabhi serve`"
                )
            found.append(_linear(layer.weight, layer.bias) if kind == "Linear" else kind)
        return found

    actor, critic = parts["pi_features_extractor"], parts["vf_features_extractor"]
    hidden = parts["mlp_extractor"]
    return {
        "extractors": [extractor(part) for part in dict.fromkeys((actor, critic))],
        "policy": steps([*hidden.policy_net, parts["action_net"]]),
        "value": steps([*hidden.value_net, parts["value_net"]]),
    }
