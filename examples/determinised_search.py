"""A search in 40 lines: guess the hidden cards many times, and play each move out in each guess."""

import numpy as np

from bhabhi_env import Batch, evaluate, load_bot


class Search:
    def __init__(self, deals=32, rollouts="counter", seed=0):
        self.deals, self.player = deals, load_bot(rollouts, seed)
        self.rng = np.random.default_rng(seed)

    def choose(self, view):
        if len(view.legal_moves) == 1:
            return view.legal_moves[0]
        seed = self.rng.integers(2**32)  # one for all moves, so that they meet the same deals
        values = {move: self.value(view, move, seed) for move in view.legal_moves}
        values[self.player.choose(view)] += 0.02  # a tie goes to the rollouts' own move
        return max(values, key=values.get)

    def value(self, view, move, seed):
        """The mean reward after `move`, over some deals that fit the view."""
        batch = Batch.sample(view, self.deals, seed)
        total, playing = 0.0, np.ones(self.deals, bool)
        actions = np.full(self.deals, move)
        while playing.any():
            rewards, done = batch.step(actions)
            total += rewards[playing, view.seat].sum()
            playing &= ~done  # a finished game is dealt again, and no longer counts
            actions = self.player.choose_batch(batch)
        return total / self.deals


if __name__ == "__main__":
    print(evaluate(Search(), against="counter", games=400))
