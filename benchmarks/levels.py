"""How strong each level is, and how often it blunders beside a bot that slips at random.

    python benchmarks/levels.py [BOT] [--games 10000] [--reviewed 300] [--levels easy medium hard]

Every game is against three `tips`. A level's peer is the same bot playing a random card on a share
of its moves, with the share fitted on other deals so that it loses as often. The review then values
every move at the bot's choices in `--reviewed` games. Each position counts with the chance that
the bot blunders in it, which gives a narrower interval than the one move that it made. Of the early
positions only a sample is reviewed, and each of those counts for more.
"""

import argparse
import timeit

import numpy as np
from report.rates import worded

from bhabhi_env import Batch, Bot, Game, Turns, cards, evaluate, load_bot
from bhabhi_env._bots.kinds import Traits
from bhabhi_env._bots.levels import LEVELS, at_level
from bhabhi_env._protocol.position import request_for
from bhabhi_env._search.deals import unseen_cards
from bhabhi_env._search.decision import USUAL_UNSEEN
from bhabhi_env._search.review import VERDICTS, Reviewer, judge_for

SEED, FITTING_SEED = 2412, 2413  # neither played a part in choosing the levels
FITTING_GAMES = 3000
REDRAWS = 200  # of the bot's move in one position
EARLY_SHARE = 0.1  # of the early positions are reviewed: they cost most, and seldom hold a blunder
RESAMPLES = 2000  # of the games, for an interval


class Slipping(Bot):
    """A bot that plays a random card on a share of its moves."""

    _traits = Traits(skips_forced=True)

    def __init__(self, bot, share):
        self.bot, self.share, self.rng = bot, share, np.random.default_rng(SEED)

    def choose_batch(self, batch):
        drawn = (self.rng.random((batch.size, cards.TAKE)) * batch.masks[:, : cards.TAKE]).argmax(1)
        slips = self.rng.random(batch.size) < self.share
        return np.where(slips, drawn, self.bot.choose_batch(batch))


def played(bot, games, seed=SEED):
    return evaluate(bot, "tips", games=games, seed=seed, progress=False)


def lost(bot, games):
    return worded(played(bot, games).to_dict())


def peer_of(weakened, bot):
    shares = np.linspace(0, 0.8, 9)
    rates = [
        played(Slipping(bot, share), FITTING_GAMES, FITTING_SEED).loss_rate for share in shares
    ]
    target = played(weakened, FITTING_GAMES, FITTING_SEED).loss_rate
    return Slipping(bot, np.interp(target, rates, shares))


def blunders(bot, reviewer, games):
    """For each game: the blunders to expect of `bot`, and its moves that were not forced."""
    found, rng = np.zeros((games, 2)), np.random.default_rng(SEED)
    for number in range(games):
        for view in choices(bot, number):
            found[number, 1] += 1
            share = EARLY_SHARE if unseen_cards(view) > USUAL_UNSEEN else 1
            if rng.random() < share:
                found[number, 0] += chance_of_blunder(bot, reviewer.values(view), view) / share
    return found


def choices(bot, number):
    """The views in which `bot` has a choice, in the game of this number."""
    tips, game, seat = load_bot("tips"), Game(seed=SEED * 10**6 + number), number % 4
    while not game.over:
        view = game.view(game.to_move)
        if view.seat == seat and len(view.legal_moves) > 1:
            yield view
        game.play((bot if view.seat == seat else tips).choose(view))


def chance_of_blunder(bot, values, view):
    moves = bot.choose_batch(Turns.from_views([view] * REDRAWS))
    costs = max(values.values()) - np.array([values[move] for move in moves])
    return np.mean(costs.round(3) >= VERDICTS["blunder"])


def compared(own, peers):
    """The two shares of moves, and their ratio with its 95% interval."""
    picks = np.random.default_rng(SEED).integers(len(own), size=(RESAMPLES, len(own)))
    shares = [np.divide(*counts.sum(axis=0)) for counts in (own, peers)]
    resampled = [np.divide(*counts[picks].sum(axis=1).T) for counts in (own, peers)]
    low, high = np.percentile(np.divide(*resampled), [2.5, 97.5])
    return f"{shares[0]:.2%} | {shares[1]:.2%} | {np.divide(*shares):.2f} ({low:.2f} to {high:.2f})"


def times(bot):
    """For each level, the least time of a reply and of a batch, as a share of `expert`'s."""
    batch = Batch(size=1024, seed=SEED)
    for _ in range(21):
        batch.step(bot.choose_batch(batch))
    requests = [request_for(batch.view(row)) for row in range(50)]

    def once(level):
        weakened, asked = at_level(bot, level), [one | {"level": level} for one in requests]
        jobs = (lambda: [*map(bot.answer, asked)], lambda: weakened.choose_batch(batch))
        return [timeit.timeit(job, number=1) for job in jobs]

    least = np.min([[*map(once, LEVELS)] for _ in range(15)], axis=0)
    return least / least[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bot", nargs="?", default="champion")
    parser.add_argument("--games", type=int, default=10_000, help="for a loss rate")
    parser.add_argument("--reviewed", type=int, default=300, help="games; 0 skips the blunders")
    parser.add_argument("--levels", nargs="+", choices=LEVELS[:-1], default=LEVELS[:-1])
    args = parser.parse_args()
    bot = load_bot(args.bot, SEED)
    print("| level | lost | time of a reply | time of a batch |\n|---|---|---|---|")
    for level, (reply, batch) in zip(LEVELS, times(bot), strict=True):
        rate = lost(at_level(bot, level, SEED), args.games)
        print(f"| `{level}` | {rate} | {reply:.2f} | {batch:.2f} |", flush=True)
    if not args.reviewed:
        return
    print("\n| level | its peer slips on | and loses | blunders | the peer's | ratio |")
    print("|---|---|---|---|---|---|")
    reviewer = Reviewer(judge_for(bot))
    for level in args.levels:
        weakened = at_level(bot, level, SEED)
        peer = peer_of(weakened, bot)
        counts = [blunders(player, reviewer, args.reviewed) for player in (weakened, peer)]
        rate = lost(peer, args.games)
        print(f"| `{level}` | {peer.share:.0%} | {rate} | {compared(*counts)} |", flush=True)


if __name__ == "__main__":
    main()
