"""`bhabhi train`."""

import argparse
from typing import Any

from bhabhi_env import evaluate, score
from bhabhi_env._base.errors import needing, whole_number
from bhabhi_env._bots.scripted import YARDSTICKS
from bhabhi_env._cli import measuring, options
from bhabhi_env._evaluation.benchmark.text import verdict
from bhabhi_env._evaluation.wording import describe_rules
from bhabhi_env._specs.paths import pinned

_FLAGS = ("rules", "players", "seed", "minutes", "steps", "threads", "device", "init")
_GAMES_A_QUICK_DEAL = 40  # so the default of 4,000 games buys 100 deals of each scenario


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config", nargs="?", metavar="CONFIG", help="a TOML file, or a name from configs/"
    )
    add_run_options(parser, minutes="2, or as the config says", games=4000)
    parser.add_argument(
        "--init", metavar="BOT", help="start from this network's weights, and by default its rules"
    )


def add_run_options(parser: argparse.ArgumentParser, minutes: str, games: int) -> None:
    parser.add_argument(
        "--out", metavar="DIR", help="the run's folder (default: a new one in runs)"
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, metavar="M", help=f"default {minutes}")
    budget.add_argument(
        "--steps",
        type=int,
        metavar="N",
        help="stop with the update that reaches N moves, so within one update of N; "
        "such a run repeats exactly",
    )
    parser.add_argument("--resume", action="store_true", help="go on with the run in --out")
    parser.add_argument("--device", help="auto (default), cpu, cuda, cuda:N or mps")
    parser.add_argument(
        "--threads",
        type=int,
        metavar="N",
        help="the processes that play and learn (default: one a core)",
    )
    parser.add_argument(
        "--games",
        type=int,
        default=games,
        metavar="N",
        help=f"games for each closing measurement (default {games})",
    )
    options.add_rules(parser, "a config value (ppo.clip=0.1) or a rule option")
    options.add_json(parser)


def overrides(args: argparse.Namespace) -> dict[str, Any]:
    if args.steps is not None:
        whole_number("--steps", args.steps, 1)
    given = {flag: getattr(args, flag, None) for flag in _FLAGS}
    return options.settings(args) | {key: v for key, v in given.items() if v is not None}


def run(args: argparse.Namespace) -> None:
    games = whole_number("--games", args.games, 0)
    with needing("train"):
        from bhabhi_training._train.launch import run_training
    with measuring.bots_printing_to_stderr():
        done = run_training(args.config, args.out, args.resume, overrides(args))
    if not done.is_chief:
        return
    folder, counters, rules = done.path, done.counters, done.config.rules
    results = {
        name: evaluate(done.spec, pinned(name), rules, games) for name in YARDSTICKS if games
    }
    deals = games // _GAMES_A_QUICK_DEAL
    with measuring.bots_printing_to_stderr():
        quick = score(done.spec, deals) if deals else None
    if args.json:
        against = {name: result.to_dict() for name, result in results.items()}
        summary = {"out": str(folder), "moves": counters.moves, "seconds": counters.seconds}
        measured = {"against": against, "score": quick and quick.to_dict()}
        options.print_json(summary | {"rules": rules.to_dict()} | measured)
        return
    print(f"Saved {folder} after {counters.moves:,} moves in {counters.seconds:.0f} s.")
    print(f"Rules: {describe_rules(rules)}.")
    if results:
        print(f"Games lost by one seat of {rules.players} (chance is {1 / rules.players:.1%}):")
    for name, result in results.items():
        low, high = result.interval
        print(
            f"  against {name:8} {result.loss_rate:6.1%}   "
            f"(95% interval {low:.1%} to {high:.1%}, {result.games:,} games)"
        )
    if quick:
        print("\n".join(verdict(quick, f"Quick score on suite {quick.suite}")))
        spec = f'"{done.spec}"' if " " in str(done.spec) else done.spec
        print(f"For the full score: bhabhi score {spec}")
