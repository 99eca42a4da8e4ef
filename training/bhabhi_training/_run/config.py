"""Every setting of a run, with its default. docs/training.md explains them."""

import dataclasses
import math
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bhabhi_env import BhabhiError, Rules
from bhabhi_env._for_training import SCRIPTS, as_rules, blueprint, imports, unknown, whole_number

FORMAT = 2
# Where format 1 had another default, or no such setting. A config of that format keeps these.
FORMAT_1_DEFAULTS = {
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
    "league.script_names": ("counter", "counter", "tips", "highest", "random"),
    "variety.house_rules": False,
}
_LEAST_HORIZON = 8


def _number(default: float, low: float, high: float | None = None) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def _code(default: str, *known: str) -> Any:
    """A setting that may be `module:name`."""
    return field(default=default, metadata={"choices": (default, *known), "imports": True})


def _share(default: float) -> Any:
    return _number(default, 0, 1)


@dataclass(frozen=True)
class NetworkConfig:
    architecture: str = field(default="suits", metadata={"choices": blueprint.ARCHITECTURES})
    width: int = _number(64, 8, 2048)
    blocks: int = _number(2, 0, 32)
    factory: str = _code("")  # makes a user's own module, in place of the three above
    options: dict[str, Any] = field(default_factory=dict, hash=False)  # its arguments
    compile: bool = False  # whether the kernels run that module
    bfloat16: bool = True  # whether they may round factors to it, where that is faster


@dataclass(frozen=True)
class PPOConfig:
    games: int = _number(512, 1, 100_000)  # played at once, by each rank
    horizon: int = _number(48, 0, 10_000)  # decisions in each for an update; 0 is whole games
    minibatch: int = _number(4096, 8)  # moves for each gradient step, by each rank
    epochs: int = _number(1, 1, 100)
    optimiser: str = field(default="muon", metadata={"choices": ("muon", "adam")})
    learning_rate: float = _number(1e-2, 0)  # falls in a straight line to zero
    clip: float = _number(0.2, 0)
    gamma: float = _share(1.0)
    gae_lambda: float = _share(0.7)
    entropy_start: float = _number(0.1, 0)
    entropy_end: float = _number(0.02, 0)
    skip_below: float = _share(0.85)  # the quantile of |advantage| under which moves are thinned
    keep_at_least: float = _number(0.2, 0.01, 1)  # the chance that thinning keeps a move
    value_weight: float = _number(4.0, 0)
    belief_weight: float = _number(0.3, 0)  # for predicting who holds each unseen card
    belief_every: int = _number(4, 1)  # gradient steps
    weight_decay: float = _number(0.2, 0)  # the share lost at each step, in learning rates
    max_grad_norm: float = _number(1.0, 0)


@dataclass(frozen=True)
class DMCConfig:
    games: int = _number(512, 1, 100_000)  # whole games for each update, by each rank
    minibatch: int = _number(1024, 8)
    learning_rate: float = _number(2e-3, 0)  # falls in a straight line to zero
    gamma: float = _share(1.0)
    epsilon_start: float = _share(0.2)  # the share of moves made at random
    epsilon_end: float = _share(0.05)


@dataclass(frozen=True)
class LeagueConfig:
    """Shares of games with each kind of opponent. The rest are pure self-play."""

    scripts: float = _share(0.4)
    snapshots: float = _share(0.05)
    rivals: float = _share(0.0)
    script_names: tuple[str, ...] = field(
        default=(*["counter"] * 5, "tips", "highest", "random"),
        metadata={"choices": SCRIPTS},
    )
    rival_bots: tuple[str, ...] = ()  # any specs
    varied: float = _share(0.0)  # of scripts: given random weights and mistakes
    mixed: float = _share(0.0)  # of these games: each other seat is drawn on its own
    snapshot_every: int = _number(10, 1)  # updates
    pool: int = _number(8, 1, 1000)  # snapshots kept


@dataclass(frozen=True)
class VarietyConfig:
    tables: float = _share(0.0)  # of games: random options and size, in place of `rules`
    house_rules: bool = True  # whether those may have options newer than the first release
    partial_views: float = _share(0.0)  # of games: the learner sees only what a snapshot holds
    bare_views: float = _share(0.0)  # of games against others: it sees only the counts and trick


@dataclass(frozen=True)
class Config:
    """A run's settings. Every value is checked when the config is made.

    The manual's page on training explains each. A section, such as `ppo`, may be given as a dict.

    Example:
        >>> Config(minutes=10, ppo={"clip": 0.1}).ppo.clip
        0.1
    """

    trainer: str = _code("ppo", "dmc", "sb3")
    seed: int = _number(0, 0, 2**63 - 1)
    minutes: float = _number(2.0, 0)
    steps: int = _number(0, 0, 2**63 - 1)  # the learner's moves; if set, `minutes` is ignored
    threads: int = _number(0, 0, 256)  # processes for each rank; 0 is one for each core
    device: str = "auto"
    init: str = ""  # a checkpoint to start from
    reward: str = _code("")  # a function from an `Outcome` to a reward
    checkpoint_seconds: float = _number(20.0, 0)
    keep_steps: int = _number(0, 0, 2**63 - 1)
    eval_steps: int = _number(0, 0, 2**63 - 1)  # if set, `eval_seconds` is ignored
    eval_seconds: float = _number(15.0, 0)
    eval_games: int = _number(1000, 0)
    eval_against: tuple[str, ...] = ("counter", "random")
    rules: Rules = field(default_factory=Rules)
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    league: LeagueConfig = LeagueConfig()
    variety: VarietyConfig = VarietyConfig()
    dmc: DMCConfig = DMCConfig()
    options: dict[str, Any] = field(default_factory=dict, hash=False)  # for a user's own trainer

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
        if 0 < self.ppo.horizon < _LEAST_HORIZON:
            raise BhabhiError(
                f"ppo.horizon must be 0 or at least {_LEAST_HORIZON}, not {self.ppo.horizon}: a "
                "move teaches nothing until its seat has moved again"
            )
        network, usual = self.network, NetworkConfig()
        for key in ("architecture", "width", "blocks"):
            if network.factory and getattr(network, key) != getattr(usual, key):
                raise BhabhiError(
                    f"network.{key} is for our own networks. To pass it to {network.factory}, "
                    f"set network.options.{key}"
                )
        if self.options and ":" not in self.trainer:
            raise BhabhiError(f"options is for your own trainer, and trainer is {self.trainer!r}")

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Config":
        """A config from nested dicts, as in a TOML file.

        Args:
            data: The settings. Those left out have the defaults of its `format`, or the newest.
        """
        values = dict(data)
        number = whole_number("format", values.pop("format", FORMAT), 1)
        if number > FORMAT:
            raise BhabhiError(
                f"this config has format {number}, and this release reads up to {FORMAT}: "
                "upgrade the package"
            )
        for key, default in FORMAT_1_DEFAULTS.items() if number == 1 else ():
            section, name = key.split(".")
            if isinstance(values.setdefault(section, {}), Mapping):
                values[section] = {name: default, **values[section]}
        return cls(**_checked_values(cls, values, ""))

    @classmethod
    def _stored(cls, data: Mapping[str, Any]) -> "Config":
        """From what `to_dict` gave. A setting that it lacks did not exist yet, so it is off."""
        return cls.from_dict({**data, "format": 1})

    def to_dict(self) -> dict[str, Any]:
        """Every value, defaults included."""
        return {"format": FORMAT} | dataclasses.asdict(self)


def flattened(tables: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as `{"ppo.clip": 0.2, ...}`."""
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        if isinstance(value, Mapping) and not key.endswith("options"):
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
    if kind is bool:
        if not isinstance(value, bool):
            raise BhabhiError(f"{key} must be true or false, not {value!r}")
        return value
    if entry.name == "options":
        if not isinstance(value, Mapping):
            raise BhabhiError(f"{key} must be a table of settings, not {value!r}")
        return _plain(key, value)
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
        names_code = entry.metadata.get("imports", False)
        choices = entry.metadata.get("choices", [text])
        if text not in choices and not (names_code and imports.NAME.fullmatch(text)):
            if not any(choices):
                raise BhabhiError(f"{key} must be module:name, as in mine:Thing, not {text!r}")
            raise BhabhiError(
                unknown(f"{key} value", text, choices) + ", or module:name" * names_code
            )
    return texts[0] if kind is str else texts


def _plain(key: str, value: Any) -> Any:
    """`value` as a TOML file would give it back."""
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {name: _plain(f"{key}.{name}", item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    kinds: dict[Any, Any] = {bool: bool, str: str, numbers.Integral: int, numbers.Real: float}
    for kind, stored in kinds.items():
        if isinstance(value, kind):
            return stored(value)
    raise BhabhiError(
        f"{key} must be a number, text, true or false, or a list or table of those, so that it "
        f"can be saved: not {value!r}"
    )


def _checked_number(key: str, kind: type, value: Any, low: int, high: int | None) -> float:
    if kind is int:
        exact = isinstance(value, float) and value.is_integer()  # as in steps = 1e6
        return whole_number(key, int(value) if exact else value, low, high)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= (high or math.inf)):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise BhabhiError(f"{key} must be a number {span}, not {value!r}")
    return float(value)
