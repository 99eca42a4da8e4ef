"""`bhabhi ladder`: everyone against everyone."""

import argparse
import sys

from bhabhi_env._base.plots import checked_plot
from bhabhi_env._cli import measuring, options
from bhabhi_env._evaluation.ladder import ladder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bots", nargs="+", metavar="BOT", help=f"each {measuring.BOT_HELP}")
    measuring.add_games(parser, "games for each entry of the table")
    parser.add_argument("--plot", metavar="FILE", help="draw the result: a .png, .svg or .pdf")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(args: argparse.Namespace) -> None:
    if args.plot is not None:
        checked_plot(args.plot, args.overwrite)
    with measuring.bots_printing_to_stderr():
        result = ladder(args.bots, options.rules(args), args.games, args.seed)
    measuring.report(result, args)  # first, so that a full disk does not cost the result
    if args.plot is not None:
        result.plot(args.plot, overwrite=args.overwrite)
        print(f"Wrote {args.plot}", file=sys.stderr if args.json else sys.stdout)
