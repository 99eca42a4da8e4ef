"""Every setting of a run, with its default. docs/training.md explains them."""

import dataclasses
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bhabhi_env import Rules
from bhabhi_env._base.errors import BhabhiError, unknown, whole_number
from bhabhi_env._bots.scripted import SCRIPTS
from bhabhi_env._game.rules import as_rules

FORMAT = 1


def _number(default: float, low: float, high: float | None = None) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def _share(default: float) -> Any:
    return _number(default, 0, 1)


@dataclass(frozen=True)
class NetworkConfig:
    width: int = _number(64, 8, 2048)
    blocks: int = _number(2, 0, 32)


@dataclass(frozen=True)
class PPOConfig:
    games: int = _number(768, 1, 100_000)  # whole games for each update, in each process
    minibatch: int = _number(2048, 8)  # moves for each gradient step, in each process
    epochs: int = _number(1, 1, 100)
    optimiser: str = field(default="muon", metadata={"choices": ("muon", "adam")})
    learning_rate: float = _number(4e-3, 0)  # falls in a straight line to zero
    clip: float = _number(0.2, 0)
    gae_lambda: float = _share(0.7)
    entropy_start: float = _number(0.05, 0)
    entropy_end: float = _number(0.01, 0)
    skip_below: float = _share(0.85)  # the quantile of |advantage| under which moves are thinned
    value_weight: float = _number(2.0, 0)
    belief_weight: float = _number(0.3, 0)  # for predicting who holds each unseen card
    max_grad_norm: float = _number(1.0, 0)


@dataclass(frozen=True)
class LeagueConfig:
    """Shares of games with each kind of opponent. The rest are pure self-play."""

    scripts: float = _share(0.4)
    snapshots: float = _share(0.05)
    rivals: float = _share(0.0)
    script_names: tuple[str, ...] = field(
        default=("counter", "counter", "tips", "highest", "random"), metadata={"choices": SCRIPTS}
    )
    rival_bots: tuple[str, ...] = ()  # any specs
    varied: float = _share(0.0)  # of scripts: given random weights and mistakes
    mixed: float = _share(0.0)  # of these games: each other seat is drawn on its own
    snapshot_every: int = _number(10, 1)  # updates
    pool: int = _number(8, 1, 1000)  # snapshots kept


@dataclass(frozen=True)
class VarietyConfig:
    tables: float = _share(0.0)  # of games: random options and size, in place of `rules`
    partial_views: float = _share(0.0)  # of games: the learner sees only what a snapshot holds


@dataclass(frozen=True)
class Config:
    """A run's settings. Every value is checked when the config is made."""

    trainer: str = field(default="ppo", metadata={"choices": ("ppo", "sb3")})
    seed: int = _number(0, 0, 2**63 - 1)
    minutes: float = _number(2.0, 0)
    steps: int = _number(0, 0, 2**63 - 1)  # the learner's moves; if set, `minutes` is ignored
    threads: int = _number(0, 0, 256)  # 0 is one for each core, up to 4
    device: str = "auto"
    init: str = ""  # a checkpoint to start from
    checkpoint_seconds: float = _number(20.0, 0)
    eval_seconds: float = _number(15.0, 0)
    eval_games: int = _number(1000, 0)
    eval_against: tuple[str, ...] = ("counter", "random")
    rules: Rules = field(default_factory=Rules)
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    league: LeagueConfig = LeagueConfig()
    variety: VarietyConfig = VarietyConfig()

    def __post_init__(self) -> None:
        vars(self).update(_checked_values(Config, vars(self), ""))
        league = self.league
        if league.scripts + league.snapshots + league.rivals > 1 + 1e-9:
            raise BhabhiError("league.scripts, .snapshots and .rivals add up to more than 1")
        for share, names in (("scripts", "script_names"), ("rivals", "rival_bots")):
            if getattr(league, share) and not getattr(league, names):
                raise BhabhiError(f"league.{share} is above 0, but league.{names} is empty")
        if not self.steps and not self.minutes:
            raise BhabhiError("minutes must be above 0, unless steps is set")

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Config":
        """A config from nested tables, as in a TOML file."""
        values = dict(data)
        number = whole_number("format", values.pop("format", FORMAT), 1)
        if number > FORMAT:
            raise BhabhiError(
                f"this config has format {number}, and this release reads up to {FORMAT}: "
                "upgrade the package"
            )
        return cls(**_checked_values(cls, values, ""))

    def to_dict(self) -> dict[str, Any]:
        """Every value, defaults included."""
        return {"format": FORMAT} | dataclasses.asdict(self)


def flattened(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as `{"ppo.clip": 0.2, ...}`."""
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            flat[key] = value
    return flat


def _checked_values(kind: Any, values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    fields = {entry.name: entry for entry in dataclasses.fields(kind)}
    for key in values:
        if key not in fields:
            homes = [name for name in flattened(Config().to_dict()) if name.endswith(f".{key}")]
            if homes:
                raise BhabhiError(f"unknown config key '{prefix}{key}': did you mean '{homes[0]}'?")
            raise BhabhiError(unknown("config key", f"{prefix}{key}", [prefix + f for f in fields]))
    return {key: _checked(prefix + key, fields[key], value) for key, value in values.items()}


def _checked(key: str, entry: "dataclasses.Field[Any]", value: Any) -> Any:
    kind: Any = entry.type
    if kind is Rules:
        return as_rules(value)
    if kind in (int, float):
        return _checked_number(key, kind, value, *entry.metadata["range"])
    if dataclasses.is_dataclass(kind):
        section: Any = kind
        if not isinstance(value, Mapping | section):
            raise BhabhiError(f"{key} must be a table of settings, not {value!r}")
        table = value if isinstance(value, Mapping) else vars(value)
        return section(**_checked_values(section, table, f"{key}."))
    items = value if kind is not str and isinstance(value, list | tuple) else [value]
    texts = tuple(os.fspath(item) if isinstance(item, os.PathLike) else item for item in items)
    for text in texts:
        if not isinstance(text, str):
            wanted = "text" if kind is str else "a list of names"
            raise BhabhiError(f"{key} must be {wanted}, not {value!r}")
        if text not in entry.metadata.get("choices", [text]):
            raise BhabhiError(unknown(f"{key} value", text, entry.metadata["choices"]))
    return texts[0] if kind is str else texts


def _checked_number(key: str, kind: type, value: Any, low: int, high: int | None) -> float:
    if kind is int:
        exact = isinstance(value, float) and value.is_integer()  # as in steps = 1e6
        return whole_number(key, int(value) if exact else value, low, high)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= (high or math.inf)):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise BhabhiError(f"{key} must be a number {span}, not {value!r}")
    return float(value)
