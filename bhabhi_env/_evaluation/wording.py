"""The phrases that reports share."""

import json
from collections.abc import Sequence

from bhabhi_env._evaluation.statistics import Interval
from bhabhi_env._game.rules import Rules


def describe_rules(rules: Rules) -> str:
    """`thulla, 5 players, take_hand=true`."""
    options = rules.to_dict()
    head = [options.pop("preset"), f"{options.pop('players')} players"]
    changes = [f"{key}={json.dumps(value)}".replace('"', "") for key, value in options.items()]
    return ", ".join(head + changes)


def describe_opponents(names: Sequence[str]) -> str:
    alike = len(names) > 1 and len(set(names)) == 1
    return f"{len(names)} x {names[0]}" if alike else ", ".join(names)


def with_interval(value: float, interval: Interval, form: str) -> str:
    return f"{value:{form}} (95% interval {interval[0]:{form}} to {interval[1]:{form}})"
