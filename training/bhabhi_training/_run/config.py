"""Every setting of a run, with its default. docs/training.md explains them."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, Self

import pydantic
from pydantic import Field, PlainSerializer, PlainValidator

from bhabhi_env import BhabhiError, Rules
from bhabhi_env._base import migrations
from bhabhi_env._base.tables import flattened, nested, plain
from bhabhi_env._bots.scripted import SCRIPTS
from bhabhi_env._game.rules import as_rules
from bhabhi_env._networks import blueprint
from bhabhi_env._specs.pools import as_pool
from bhabhi_training._run import checks
from bhabhi_training._run.checks import (
    LISTED,
    Amount,
    Count,
    Options,
    Section,
    Share,
    Whole,
    one_of,
)
from bhabhi_training._run.trainers import TRAINERS, reads

_LEAST_HORIZON = 8

Code = Annotated[str, one_of([""], or_code=True)]  # `module:name`, or nothing
Names = Annotated[tuple[str, ...], LISTED]
Scripts = Annotated[tuple[Annotated[str, one_of(SCRIPTS)], ...], LISTED]
Table = Annotated[Rules, PlainValidator(lambda x: as_rules(x)), PlainSerializer(dataclasses.asdict)]


def _pool(value: Any) -> tuple[str, ...] | dict[str, float]:
    specs = value if isinstance(value, dict | list) else [value]
    if not all(isinstance(spec, str) for spec in specs):
        raise ValueError(f"must be a list of specs, or a table of specs and weights, not {value!r}")
    return dict(as_pool(value)) if value and isinstance(value, dict) else tuple(specs)


Pool = Annotated[tuple[str, ...] | dict[str, float], PlainValidator(_pool), PlainSerializer(plain)]


class NetworkConfig(Section):
    architecture: Annotated[str, one_of(blueprint.ARCHITECTURES)] = "streams"
    width: Whole = Field(default=64, ge=8, le=2048)
    blocks: Whole = Field(default=1, ge=0, le=32)
    factory: Code = ""  # makes a user's module, in place of the three above
    options: Options = Field(default_factory=dict)  # its arguments
    compile: bool = True  # whether the kernels run the network, where they can
    bfloat16: bool = True  # whether their matrix products may use it, where that is faster


class PPOConfig(Section):
    games: Whole = Field(default=512, ge=1, le=100_000)  # played at once, by each rank
    # The learner's moves in one update, for each of those games. 0 plays whole games.
    horizon: Whole = Field(default=48, ge=0, le=10_000)
    minibatch: Whole = Field(default=4096, ge=8)  # moves for each gradient step, by each rank
    epochs: Whole = Field(default=1, ge=1, le=100)
    optimiser: Annotated[str, one_of(["muon", "adam"])] = "muon"
    learning_rate: Amount = 1e-2  # falls in a straight line to zero
    clip: Amount = 0.2
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    entropy_start: Amount = 0.1
    entropy_end: Amount = 0.02
    skip_below: Share = 0.85  # the quantile of |advantage| under which moves are thinned
    keep_at_least: float = Field(default=0.2, ge=0.01, le=1)  # the chance that thinning keeps one
    value_weight: Amount = 4.0
    belief_weight: Amount = 0.3  # for predicting who holds each unseen card
    belief_every: Whole = Field(default=8, ge=1)  # gradient steps
    weight_decay: Amount = 0.2  # the share lost at each step, in learning rates
    max_grad_norm: Amount = 1.0


class DMCConfig(Section):
    games: Whole = Field(default=512, ge=1, le=100_000)  # whole games for each update, by each rank
    minibatch: Whole = Field(default=1024, ge=8)
    learning_rate: Amount = 2e-3  # falls in a straight line to zero
    gamma: Share = 1.0
    epsilon_start: Share = 0.2  # the share of moves made at random
    epsilon_end: Share = 0.05


class MMDConfig(Section):
    step_weight: Amount = 0.05  # of the KL divergence from the policy that played the rollout
    magnet_weight: Amount = 0.02  # of that from the magnet
    magnet_every: Whole = Field(default=10, ge=1)  # updates


class ExpertConfig(Section):
    share: Share = 0.05  # of the learner's moves, which are offered to the search
    most_unseen: Count = 12  # cards; an earlier position is not searched, unless it is a duel
    samples: Whole = Field(default=8, ge=1, le=10_000)  # deals for each move tried
    weight: Amount = 0.1  # of imitating the search, beside PPO's loss


class CloneConfig(Section):
    records: Names = ()  # files
    player: str = ""  # the name whose moves are learnt; by default, everyone's
    minibatch: Whole = Field(default=512, ge=8)  # moves for each gradient step, by each rank
    learning_rate: Amount = 1e-2  # falls in a straight line to zero
    weight_decay: Amount = 0.1
    value_weight: Amount = 1.0


class LeagueConfig(Section):
    """Shares of games with each kind of opponent. The rest are pure self-play."""

    scripts: Share = 0.4
    snapshots: Share = 0.0
    rivals: Share = 0.0
    script_names: Scripts = (*["counter"] * 5, "tips", "highest", "random")
    rival_bots: Pool = ()  # any specs, or `{spec: weight}`
    varied: Share = 0.0  # of scripts: given random weights and mistakes
    mixed: Share = 0.0  # of these games: each other seat is drawn on its own
    snapshot_every: Whole = Field(default=10, ge=1)  # updates
    pool: Whole = Field(default=8, ge=1, le=1000)  # snapshots kept


class VarietyConfig(Section):
    tables: Share = 0.0  # of games: random options and size, in place of `rules`
    partial_views: Share = 0.1  # of games: the learner sees only what a snapshot holds
    bare_views: Share = 0.1  # of games against others: it sees only the counts and the trick


class Config(Section):
    """A run's settings. Every value is checked when the config is made.

    The manual's page on training explains each. A section, such as `ppo`, may be given as a dict,
    and one of its settings by its full name, such as `ppo.clip`.
    `train` fits a few of the settings that were left out to the run's budget and its `init`.

    Examples:
        >>> Config(minutes=10, ppo={"clip": 0.1}).ppo.clip
        0.1
    """

    trainer: Annotated[str, one_of(TRAINERS, or_code=True)] = "ppo"
    seed: Count = 0
    minutes: Amount = 2.0
    steps: Count = 0  # the learner's moves; if set, `minutes` is ignored
    threads: Whole = Field(default=0, ge=0, le=256)  # processes for each rank; 0 is one a core
    device: str = "auto"
    init: str = ""  # a checkpoint to start from
    reward: Code = ""  # a function from an `Outcome` to a reward
    checkpoint_seconds: Amount = 20.0
    keep_steps: Count = 0
    eval_steps: Count = 0  # if set, `eval_seconds` is ignored
    eval_seconds: Amount = 15.0
    eval_games: Count = 1000
    eval_against: Names = ("champion-v0", "counter")
    rules: Table = Rules()
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    league: LeagueConfig = LeagueConfig()
    variety: VarietyConfig = VarietyConfig()
    dmc: DMCConfig = DMCConfig()
    mmd: MMDConfig = MMDConfig()
    expert: ExpertConfig = ExpertConfig()
    clone: CloneConfig = CloneConfig()
    options: Options = Field(default_factory=dict)  # for a user's own trainer

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**nested(settings))
        except pydantic.ValidationError as error:
            raise checks.explained(error, [*Config.model_fields, *defaults()]) from None

    @pydantic.model_validator(mode="after")
    def _check_together(self) -> Self:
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
        size = {key: getattr(network, key) for key in ("architecture", "width", "blocks")}
        for key in size if network.factory and size != migrations.UNCHOSEN_NETWORK else ():
            if size[key] != getattr(usual, key):
                raise BhabhiError(
                    f"network.{key} is for our own networks. To pass it to {network.factory}, "
                    f"set network.options.{key}"
                )
        return self

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Config":
        """A config from nested mappings, as in a TOML file.

        Args:
            data: The settings. Those left out have the defaults of its `format`, or the newest.
        """
        return cls(**migrations.config(data, reads))

    def to_dict(self) -> dict[str, Any]:
        """Every setting that its trainer reads, defaults included."""
        used = {key: value for key, value in values(self).items() if reads(self.trainer, key)}
        return {"format": migrations.CONFIG_FORMAT} | nested(used)


def values(config: Config) -> dict[str, Any]:
    """Every setting by its full name, as in `{"ppo.clip": 0.2, ...}`."""
    return flattened(plain(config.model_dump()))


def stated(config: Config) -> dict[str, Any]:
    """The settings that were given, as opposed to left at their defaults, by their full names."""
    return flattened(plain(config.model_dump(exclude_unset=True)))


def defaults() -> dict[str, Any]:
    return values(Config())
