"""Options that several subcommands share."""

import argparse
import json
import tomllib
from typing import Any

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._game.rules import PRESETS, Rules


def add_rules(parser: argparse.ArgumentParser, settable: str = "a rule option") -> None:
    """`--rules`, `--players`, `--set` and `--seed`, which is `None` unless given."""
    parser.add_argument("--rules", metavar="PRESET", help=f"{', '.join(PRESETS)} (default getaway)")
    parser.add_argument("--players", type=int, metavar="N", help="2 to 12 (default 4)")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"change {settable}, as in take_hand=true; may be repeated",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="for the deals and all other chance")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, and no more")


def settings(args: argparse.Namespace) -> dict[str, Any]:
    """The values of `--set`, read as TOML where they are that and as text otherwise."""
    found: dict[str, Any] = {}
    for setting in args.set:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not key or not equals:
            raise BhabhiError(f"--set takes KEY=VALUE, as in take_hand=true, not {setting!r}")
        literal = text.lower() if text.lower() in ("true", "false") else text
        try:
            found[key] = tomllib.loads(f"value = {literal}")["value"]
        except tomllib.TOMLDecodeError:
            found[key] = text
    return found


def rules(args: argparse.Namespace) -> Rules:
    players = {} if args.players is None else {"players": args.players}
    preset = "getaway" if args.rules is None else args.rules
    return Rules.preset(preset, **(settings(args) | players))


def print_json(report: Any) -> None:
    print(json.dumps(report, allow_nan=False))
