"""Reading a config, overriding its values, and reconciling it with a run that is resumed."""

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bhabhi_env import BhabhiError, Rules
from bhabhi_env._for_training import NOT_TEXT, OPTIONS, PRESETS, decoded, shipped, unknown
from bhabhi_training._run.config import FORMAT_1_DEFAULTS, Config, flattened

ConfigLike = Config | Mapping[str, Any] | str | os.PathLike[str]

# Settings that say only when and how a run is saved and measured.
LOGGING = (
    "checkpoint_seconds",
    "keep_steps",
    "eval_steps",
    "eval_seconds",
    "eval_games",
    "eval_against",
)
# What a resumed run may change. Nothing else could change without making it another run.
CHANGEABLE = ("minutes", "steps", "threads", "device", *LOGGING)


class Given(NamedTuple):
    config: Config
    stated: Collection[str]  # the settings that were spelled out; a `Config` does not say which


def load(source: ConfigLike) -> Config:
    return read(source).config


def read(source: ConfigLike) -> Given:
    """A config from a TOML file, a name in configs/, or nested tables."""
    if isinstance(source, Config):
        return Given(source, ())
    if isinstance(source, Mapping):
        return Given(Config.from_dict(source), flattened(source))
    path = _find(source)
    try:
        return read(tomllib.loads(decoded(path.read_bytes())))
    except UnicodeDecodeError as error:
        raise BhabhiError(f"{path} {NOT_TEXT} (byte {error.start})") from None
    except (OSError, tomllib.TOMLDecodeError, BhabhiError) as error:
        raise BhabhiError(f"{path}: {error}") from None


def overridden(config: Config, overrides: Mapping[str, Any]) -> Config:
    """`config` with values such as `{"ppo.clip": 0.1}` changed. Rule options need no prefix."""
    tables = config.to_dict()
    rules, options = config.rules, {}
    if "minutes" in overrides:
        tables["steps"] = 0
    for key, value in flattened(overrides).items():
        section, dot, name = key.partition(".")
        if key in ("rules", "preset", "rules.preset"):
            rules = value if isinstance(value, Rules) else _with_preset(config.rules, value)
        elif key in OPTIONS or section == "rules":
            options[name or key] = value
        elif key.startswith(("options.", "network.options.")):
            *path, last = key.split(".")
            _table_at(tables, path, key)[last] = value
        elif dot and isinstance(tables.get(section), dict):
            tables[section][name] = value
        elif key not in tables and difflib.get_close_matches(key, OPTIONS, cutoff=0.8):
            options[key] = value  # so that the error suggests the rule option
        else:
            tables[key] = value
    return Config.from_dict(tables | {"rules": rules.replace(**options)})


def _table_at(tables: dict[str, Any], path: list[str], key: str) -> dict[str, Any]:
    for name in path:
        tables = tables.setdefault(name, {})
        if not isinstance(tables, dict):
            raise BhabhiError(f"cannot set {key}: {name} is {tables!r}, and not a table")
    return tables


def differences(old: Config, new: Config) -> dict[str, Any]:
    before = flattened(old.to_dict())
    return {key: value for key, value in flattened(new.to_dict()).items() if value != before[key]}


def resumed(
    used: Config,
    first_given: Config,
    given: Given | None,
    overrides: Mapping[str, Any],
    older: bool = False,
) -> Config:
    """The config with which a run goes on, or an error that names a contradiction.

    The run's own overrides need not be repeated: of `given`, only what differs from the config
    that the run was first given counts. An `older` run began under format 1's defaults.
    """
    now, stated = given or (first_given, ())
    edits = differences(first_given, now)
    usual, first = flattened(Config().to_dict()), flattened(first_given.to_dict())
    for key, earlier in FORMAT_1_DEFAULTS.items() if older else ():
        if first[key] == earlier and edits.get(key) == usual[key] and key not in stated:
            del edits[key]  # the default has changed since, and not the config
    if now.steps:
        edits.setdefault("steps", used.steps)  # in a file, unlike a flag, `minutes` leaves it be
    config = overridden(overridden(used, edits), overrides)
    before = flattened(used.to_dict())
    for key, value in differences(used, config).items():
        if key not in CHANGEABLE:
            raise BhabhiError(
                f"cannot resume with {key} = {value!r}: the run has {before[key]!r}. To change "
                "it, start a new run from this one with --init"
            )
    return config


def _with_preset(rules: Rules, name: Any) -> Rules:
    """The preset's own options, at the same table."""
    preset = Rules.preset(name)
    return rules.replace(**{key: getattr(preset, key) for own in PRESETS.values() for key in own})


def _find(source: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(source))
    named = {file.stem: file for file in sorted(shipped("configs").glob("*.toml"))}
    if path.is_file():
        return path
    if source in named:
        return named[str(source)]
    if path.suffix or len(path.parts) > 1:
        raise BhabhiError(f"there is no config file {path}")
    raise BhabhiError(f"{unknown('config', str(source), named)}, or give a TOML file")
