"""`bhabhi compare`: whether one bot is really better than another."""

import argparse

from bhabhi_env._cli import measuring, options
from bhabhi_env._evaluation.compare import MEASURES, compare


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="FIRST", help=measuring.BOT_HELP)
    parser.add_argument("second", metavar="SECOND", help="the bot to compare it with")
    measuring.add_against(parser)
    parser.add_argument(
        "--measure", default=MEASURES[0], help=f"{' or '.join(MEASURES)} (default {MEASURES[0]})"
    )
    measuring.add_games(parser, "games for each bot")


def run(args: argparse.Namespace) -> None:
    with measuring.bots_printing_to_stderr():
        result = compare(
            args.first,
            args.second,
            measuring.against(args),
            options.rules(args),
            args.games,
            args.seed,
            measure=args.measure,
        )
    measuring.report(result, args)
