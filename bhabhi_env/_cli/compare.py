"""`bhabhi compare`: whether one bot is really better than another."""

import argparse
import os

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._cli import measuring, options
from bhabhi_env._evaluation.compare import MEASURES, compare
from bhabhi_env._specs.imports import split_factory
from bhabhi_env._specs.loading import BotLike


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "first", metavar="FIRST", help=f"{measuring.BOT_HELP}; or several runs, with commas between"
    )
    parser.add_argument("second", metavar="SECOND", help="the bot or the runs to compare it with")
    measuring.add_against(parser)
    parser.add_argument(
        "--measure", default=MEASURES[0], help=f"{' or '.join(MEASURES)} (default {MEASURES[0]})"
    )
    measuring.add_games(parser, "games for each bot")


def run(args: argparse.Namespace) -> None:
    with measuring.bots_printing_to_stderr():
        result = compare(
            _side(args.first, args),
            _side(args.second, args),
            measuring.against(args),
            options.rules(args),
            args.games,
            args.seed,
            measure=args.measure,
            shuffle=args.shuffle,
        )
    measuring.report(result, args)


def _side(text: str, args: argparse.Namespace) -> list[BotLike]:
    """A comma parts runs, unless it belongs to a command, an address or a file's name."""
    path = os.path.expanduser(split_factory(text.partition("+search")[0])[1])
    whole = text.startswith(("cmd:", "http://", "https://")) or (
        "," in path and os.path.exists(path)
    )
    specs = [text] if whole else text.split(",")
    if len(set(specs)) < len(specs):
        raise BhabhiError(f"{text} lists some run twice")
    return [measuring.measured(spec, args) for spec in specs]
