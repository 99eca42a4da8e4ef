"""One search: from a view to a move, or to the value of every move."""

import zlib

import numpy as np

from bhabhi_env import cards
from bhabhi_env._bots.policy import NetworkBot, softmax
from bhabhi_env._kernels.bits import Array
from bhabhi_env._kernels.duel import NO_MOVE
from bhabhi_env._network import features
from bhabhi_env._search.advisor import Advisor
from bhabhi_env._search.budget import Clock
from bhabhi_env._search.deals import Dealer
from bhabhi_env._search.lookahead import LookAhead
from bhabhi_env._search.solver import Solver
from bhabhi_env._search.traps import find_trap
from bhabhi_env._turns import Turns
from bhabhi_env._view import View

MOST_CANDIDATES = 5
LEAST_ODDS = 0.002  # of a candidate, against the network's favourite
AS_GOOD = 0.02  # in a duel, chances this close to the best count as equal


class Decision:
    """Its dice follow from `seed` and the view, so neither order nor threads change a choice."""

    def __init__(
        self, bot: NetworkBot, view: View, seed: int, clock: Clock, solver: Solver
    ) -> None:
        turn, network = Turns._of([view]), bot.network
        inputs = features(turn.observations)
        suits = network.trunk(inputs)
        logits, values = network.heads(suits, inputs, turn.masks.astype(np.float32))
        self._view, self._solver = view, solver
        self._logits: Array = logits[0]
        self._value = float(values[0])
        self._slots: Array = inputs.slots[0]
        entropy = [seed, zlib.crc32(turn.observations.tobytes()), int(turn.lengths[0])]
        dice = int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])
        self._dealer = Dealer(view, dice, softmax(network.beliefs(suits)[0, self._slots]))
        self._advisor = Advisor(bot, clock)
        self._look_ahead = LookAhead(view.seat, self._dealer, self._advisor, solver)

    def move(self) -> int:
        moves = sorted(self._view.legal_moves, key=lambda move: -self._logits[move])
        if not self._dealer.fits:
            return moves[0]
        duel = self._dealer.duel()
        move = None if duel is None else self._duel_move(duel, moves)
        return self._look_ahead.best(*self._candidates(moves)) if move is None else move

    def values(self) -> dict[int, float]:
        """The expected reward after each legal move."""
        moves = self._view.legal_moves
        if not self._dealer.fits:
            return dict.fromkeys(moves, self._value)
        found: dict[int, float] = {}
        if (duel := self._dealer.duel()) is not None:
            others = self._view.rules.players - 1
            gain = 2 / others if self._view.rules.objective == "rank" else 1 + 1 / others
            chances = self._solver.chances(duel, moves)
            found = {move: chance * gain - 1 for move, chance in chances.items()}
        if rest := [move for move in moves if move not in found]:
            found |= zip(rest, self._look_ahead.values(rest).clip(-1, 1).tolist(), strict=True)
        return {move: found[move] for move in moves}

    def _duel_move(self, duel: Array, moves: list[int]) -> int | None:
        """`None` if the duel is too large to solve."""
        winner = self._solver.winning_move(duel, moves)
        if winner != NO_MOVE:
            return winner
        chances = self._solver.chances(duel, moves)
        if len(chances) < len(moves):
            return None
        best = max(moves, key=chances.__getitem__)
        equals = [move for move in moves if chances[move] >= chances[best] * (1 - AS_GOOD)]
        if len(equals) == 1:
            return best
        trap = find_trap(duel, equals, chances[best] == 0, self._advisor, self._solver)
        return best if trap is None else trap

    def _candidates(self, moves: list[int]) -> tuple[list[int], Array]:
        """The likely ones of `moves`, and their logits. Cards that touch count as one move."""
        runs: dict[int, int] = {}  # from a move to the lowest of its run
        for lower, move in zip([None, *sorted(moves)], sorted(moves), strict=False):
            runs[move] = runs[lower] if lower is not None and self._touch(lower, move) else move
        odds: dict[int, float] = {}
        favourites: dict[int, int] = {}
        for move in moves:
            favourite = favourites.setdefault(runs[move], move)
            share = float(np.exp(self._logits[move] - self._logits[moves[0]]))
            odds[favourite] = odds.get(favourite, 0.0) + share
        likely = [move for move in odds if odds[move] >= LEAST_ODDS][:MOST_CANDIDATES]
        return likely, np.log([odds[move] for move in likely])

    def _touch(self, lower: int, higher: int) -> bool:
        """Whether no card in play lies between two of ours, and others know both or neither."""
        view = self._view
        if higher == cards.TAKE or lower // 13 != higher // 13 or view.rules.decks == 2:
            return False
        shown = view.known[view.seat] if view.known else ()
        next_slot = self._slots[higher] == self._slots[lower] + 1
        return bool(next_slot and (lower in shown) == (higher in shown))
