"""One search: from a view to a move, or to the value of every move."""

import itertools
import zlib
from collections.abc import Sequence

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.arrays import Array
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View
from bhabhi_env._kernels.duel import NO_MOVE
from bhabhi_env._networks import inputs
from bhabhi_env._networks.interface import Network, softmax
from bhabhi_env._search.advisor import Advisor
from bhabhi_env._search.budget import Clock
from bhabhi_env._search.deals import Dealer
from bhabhi_env._search.lookahead import LookAhead
from bhabhi_env._search.solver import Solver
from bhabhi_env._search.traps import find_trap

MOST_CANDIDATES = 5
# A candidate trails the network's favourite by at most this many logits, divided by the number of
# unseen cards: early on the network knows best, and late in the game tactics decide.
REACH = 110
AS_GOOD = 0.02  # in a duel, chances this close to the best count as equal


class Decision:
    """Its dice follow from `seed` and the view, so neither order nor threads change a choice."""

    def __init__(
        self, network: Network, view: View, seed: int, clock: Clock, solver: Solver
    ) -> None:
        turn = Turns._of([view])
        logits, values, beliefs = network(turn, beliefs=True)
        self._view, self._solver = view, solver
        self._logits: Array = logits[0]
        self._by_prior = sorted(view.legal_moves, key=lambda move: -self._logits[move])
        self._value = float(values[0])
        self._slots: Array = inputs.unpacked(inputs.features(turn.observations)).slots[0]
        entropy = [seed, zlib.crc32(turn.observations.tobytes()), int(turn.lengths[0])]
        dice = int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])
        self._dealer = Dealer(view, dice, None if beliefs is None else softmax(beliefs[0]))
        self._advisor = Advisor(network, view, clock)
        self._look_ahead = LookAhead(view.seat, self._dealer, self._advisor, solver)

    def move(self) -> int:
        moves = self._by_prior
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
        if stand_ins := self._stand_ins([move for move in self._by_prior if move not in found]):
            tried = sorted(set(stand_ins.values()))
            values = self._look_ahead.values(tried).clip(-1, 1).tolist()
            found |= {move: values[tried.index(other)] for move, other in stand_ins.items()}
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
        runs: dict[int, float] = {}  # the logit of each run, under its likeliest card
        for move, stand_in in self._stand_ins(moves).items():
            runs[stand_in] = np.logaddexp(runs.get(stand_in, -np.inf), self._logits[move])
        least = self._logits[moves[0]] - REACH / max(self._dealer.unseen, 1)
        likely = [move for move in runs if runs[move] >= least][:MOST_CANDIDATES]
        return likely, np.array([runs[move] for move in likely], np.float64)

    def _stand_ins(self, moves: Sequence[int]) -> dict[int, int]:
        """For each of `moves`, the first of them that is in the same run of touching cards."""
        lowest = {move: move for move in moves}
        for lower, higher in itertools.pairwise(sorted(moves)):
            if self._touch(lower, higher):
                lowest[higher] = lowest[lower]
        first: dict[int, int] = {}
        return {move: first.setdefault(lowest[move], move) for move in moves}

    def _touch(self, lower: int, higher: int) -> bool:
        """Whether no card in play lies between two of ours, and others know both or neither."""
        view = self._view
        if higher == cards.TAKE or lower // 13 != higher // 13 or view.rules.decks == 2:
            return False
        shown = view.known[view.seat] if view.known else ()
        next_slot = self._slots[higher] == self._slots[lower] + 1
        return bool(next_slot and (lower in shown) == (higher in shown))
