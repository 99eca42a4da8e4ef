"""One position of a search: which moves to try, and whether to solve them or to look ahead."""

import zlib

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._game.view import View
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._kernels.duel import NO_MOVE
from bhabhi_env._kernels.rollouts import HOPE
from bhabhi_env._networks.interface import Outputs, softmax
from bhabhi_env._search import lookahead
from bhabhi_env._search.advisor import Advisor
from bhabhi_env._search.deals import Dealer, opponents_of, unseen_cards
from bhabhi_env._search.lookahead import LookAhead, Tally
from bhabhi_env._search.opponents import Opponents
from bhabhi_env._search.posterior import Posterior
from bhabhi_env._search.solver import Solver
from bhabhi_env._search.traps import find_trap

USUAL_UNSEEN = 18  # with more unseen cards it is early in a game, and search gains little
MOST_CANDIDATES = 6
# A candidate trails the network's favourite by at most this many logits, divided by the number of
# unseen cards: early on the network knows best, and late in the game tactics decide.
REACH = 110
AS_GOOD = 0.02  # in a duel, chances this close to the best count as equal


class Decision:
    """Its chance follows from the seed and the view, so no order, thread or batch changes it."""

    def __init__(self, view: View, position: int, outputs: Outputs, advisor: Advisor) -> None:
        """`view` is row `position` of the network's `outputs`, and of the advisor's views."""
        self.view, self._position, self._advisor = view, position, advisor
        self._logits: Array = outputs.logits[position].astype(np.float64)
        others, ranked = view.rules.players - 1, view.rules.objective == "rank"
        placed = int(view._public["placed"])
        self._best_reward = 1 - 2 * placed / others if ranked else 1 / others
        self._value = min(max(float(outputs.values[position]), HOPE - 1), self._best_reward - HOPE)
        self._beliefs = None if outputs.beliefs is None else outputs.beliefs[position]
        self.by_prior = sorted(view.legal_moves, key=lambda move: -self._logits[move])
        self.look_ahead: LookAhead | None = None
        self._duel: Array | None = None
        self._chances: dict[int, float] = {}  # to win the duel, after each move that was solved

    def plan(self, seed: int, observation: Array, every_move: bool, most_unseen: int) -> None:
        """Solve what can be solved, and set `look_ahead` for the moves that need rollouts."""
        view, unseen = self.view, unseen_cards(self.view)
        moves = self.by_prior if every_move else self._candidates(unseen)
        worth_rollouts = (every_move or len(moves) > 1) and unseen <= most_unseen
        if len(opponents_of(view)) > 1 and not worth_rollouts:
            return
        if len(self.by_prior) == 1 and not every_move:
            return
        entropy = [seed, zlib.crc32(observation.tobytes()), int(view._public["moves"])]
        seed = int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])
        dealer = Dealer(view, seed, None if self._beliefs is None else softmax(self._beliefs))
        if dealer.example is None:
            return
        self._duel = dealer.duel()
        if self._duel is not None:
            self._chances = self._solved(self._duel, every_move)
            moves = [move for move in moves if move not in self._chances]
            worth_rollouts = bool(moves) if every_move else len(moves) > 1 and not self._chances
        if worth_rollouts:
            opponents = Opponents(view, dealer.example, self._advisor, self._position)
            posterior = Posterior(
                dealer, opponents, view.rules.players, seed, unseen > USUAL_UNSEEN
            )
            tally = Tally(self._logits[moves], lookahead.doubt(unseen), self._best_reward)
            margin = lookahead.WORTH_FINDING / self._advisor.clock.effort
            self.look_ahead = LookAhead(
                self._position, posterior, moves, tally, None if every_move else margin
            )

    def values(self) -> dict[int, float]:
        """The reward to expect after each move that was tried, in the network's order.

        Where none was, the network's favourite has the network's value.
        """
        found = self._found() or {self.by_prior[0]: self._value}
        return {move: found[move] for move in self.by_prior if move in found}

    def all_values(self) -> dict[int, float]:
        """The same for every legal move. The network's logits say what an untried one is worth."""
        found = self._found()
        gaps = lookahead.LOGIT_WORTH * (self._logits[self.by_prior[0]] - self._logits)
        guesses = np.maximum(self._value - gaps, HOPE - 1).tolist()
        return {move: found.get(move, guesses[move]) for move in self.by_prior}

    def move(self) -> int:
        """The move of the highest value, and of equals the one that the network prefers."""
        values = self.values()
        return max(values, key=values.__getitem__)

    def policy(self) -> Array:
        """The network's policy, as far as the search has found no reason to change it."""
        moves, logits = self.by_prior, self._logits[self.by_prior]
        if self._found():
            moves, values = [*self.values()], np.array([*self.values().values()])
            logits = self._logits[moves]
            # A value has the network's preference in it already, unless it is exact and tied.
            first_equal = (values == values[:, None]).argmax(axis=1)
            logits = values / lookahead.LOGIT_WORTH + logits - logits[first_equal]
        policy = np.zeros(MOVES)
        policy[moves] = softmax(logits)
        return policy

    def trap(self) -> int | None:
        """Among the best moves of a duel that is not won, one after which the network errs."""
        best = max(self._chances.values(), default=1)
        equals = [move for move, chance in self._chances.items() if chance >= best * (1 - AS_GOOD)]
        if self._duel is None or best == 1 or len(equals) == 1:
            return None
        with Solver.borrowed(self._advisor.clock) as solver:
            return find_trap(self._duel, self._position, equals, best == 0, self._advisor, solver)

    def _found(self) -> dict[int, float]:
        rules = self.view.rules
        gain = (2 if rules.objective == "rank" else rules.players) / (rules.players - 1)
        solved = {move: chance * gain - 1 for move, chance in self._chances.items()}
        return solved | (self.look_ahead.values() if self.look_ahead else {})

    def _solved(self, duel: Array, every_move: bool) -> dict[int, float]:
        """The chance to win after the moves that the solver reaches within the budget.

        Unless `every_move` is wanted, one that wins is enough, and a part of the others is no use.
        """
        moves = self.by_prior
        with Solver.borrowed(self._advisor.clock) as solver:
            if every_move:
                return solver.chances(duel, moves)
            winner = solver.winning_move(duel, moves)
            if winner is None:
                return {}
            if winner != NO_MOVE:
                return {moves[0] if solver.winning_move(duel, moves[:1]) == moves[0] else winner: 1}
            chances = solver.chances(duel, moves)
        return chances if len(chances) == len(moves) else {}

    def _candidates(self, unseen: int) -> list[int]:
        """The moves that the network finds likely enough to try.

        Touching cards are different moves: a card that is picked up changes hands, so it matters
        who ends up with the lower one.
        """
        least = self._logits[self.by_prior[0]] - REACH / max(unseen, 1)
        return [move for move in self.by_prior if self._logits[move] >= least][:MOST_CANDIDATES]
