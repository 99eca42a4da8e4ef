"""Whether a bot throws away won duels of up to 24 cards, under `last_card=escapes`.

python benchmarks/duels.py --duels 400

A duel is thrown away by any move after which the solver, with no limit, finds no win, whether or
not the defender would have noticed. The defender plays the network's move or a random one.
"""

import argparse
import itertools
import os
import random
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from bhabhi_env import Game, Rules, load_bot
from bhabhi_env._kernels.duel import NO_MOVE
from bhabhi_env._search.budget import Budget, Clock
from bhabhi_env._search.solver import Solver

RULES = Rules(last_card="escapes")
MOST_CARDS = 24


def wins(game, moves):
    """Whether the seat to move wins by force with one of `moves`."""
    with Solver.borrowed(Clock(Budget(samples=10**9))) as solver:
        return solver.winning_move(game._state, moves) != NO_MOVE


def from_play(network, rng):
    """Duels as they come up when the network holds every seat."""
    while True:
        game = Game(RULES, rng.getrandbits(32))
        while not game.over:
            view = game.view(game.to_move)
            if len(game.places) == 2 and not view.trick and sum(view.counts) <= MOST_CARDS:
                yield game
                break
            game.play(network.choose(view) if len(view.legal_moves) > 1 else view.legal_moves[0])


def close(network, rng):
    """Random duels of the largest size, which the leader wins, though most of its leads lose."""
    while True:
        cards, split = rng.sample(range(52), MOST_CARDS), rng.randint(10, 14)
        game = Game(RULES, 0, [cards[:split], cards[split:], [], []], leader=0)
        leads = game.legal_moves()
        if wins(game, leads) and 2 * sum(wins(game, [lead]) for lead in leads) < len(leads):
            yield game


def throws_away(bot, network, game, rng, seconds):
    """Give `bot` the winning side."""
    other = next(seat for seat in range(4) if game.hand(seat) and seat != game.to_move)
    seat = game.to_move if wins(game, game.legal_moves()) else other
    while not game.over:
        view = game.view(game.to_move)
        if view.seat != seat:
            game.play(network.choose(view) if rng.random() < 0.7 else rng.choice(view.legal_moves))
            continue
        start = time.perf_counter()
        move = bot.choose(view)
        seconds.append(time.perf_counter() - start)
        if not wins(game, [move]):
            return True
        game.play(move)
    return game.places[-1] == seat


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bot", nargs="?", default="champion+search")
    parser.add_argument("--duels", type=int, default=400, help="of each kind")
    parser.add_argument("--seed", type=int, default=2024)
    args = parser.parse_args()

    bot, rng = load_bot(args.bot, args.seed), random.Random(args.seed)
    for kind, source in (
        ("from play", from_play),
        (f"that are close, of {MOST_CARDS} cards", close),
    ):
        duels = list(itertools.islice(source(bot.base, rng), args.duels))
        for player in (bot, bot.base):
            seconds = []
            lost = sum(throws_away(player, bot.base, game.copy(), rng, seconds) for game in duels)
            print(
                f"{player.name} threw away {lost:,} of {len(duels):,} won duels {kind}; "
                f"its slowest move took {1000 * max(seconds):.1f} ms"
            )


if __name__ == "__main__":
    main()
