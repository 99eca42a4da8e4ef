"""The view at the end of a list of moves."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.options import MAX_MOVES, OPTIONS
from bhabhi_env._game.rules import Rules, in_deck
from bhabhi_env._game.view import View
from bhabhi_env._kernels import replay, state
from bhabhi_env._kernels.bits import ACE_OF_SPADES
from bhabhi_env._protocol.facts import Facts, blank_sight, deal_sizes, misfit
from bhabhi_env._protocol.messages import RequestError, refusal, say
from bhabhi_env._protocol.request import Request

MOST_TRIALS, MOST_TRIAL_MOVES = 200, 100_000  # bounds on the search for another deal


class _Impossible(Exception):
    def __init__(self, reached: int, error: RequestError) -> None:
        self.reached, self.error = reached, error  # the moves that were possible, and what was not


def view_of_history(request: Request) -> View:
    moves = np.array(request.history, np.int64).reshape(-1, 2)
    try:
        sight = _replayed(request, request.rules, moves)
    except _Impossible as failure:
        raise _with_remedy(request, moves, failure) from None
    replay.conceal_one(sight, 0)
    view = View(request.rules, sight, moves.astype(np.int8).tobytes())
    _compare_snapshot(request, view)
    return view


def _replayed(request: Request, rules: Rules, moves: Array) -> Array:
    """The sight after `moves`, from the usual deal or else from any that leaves `counts`."""
    trial = _Trial(request, rules, moves)
    try:
        return trial.run(deal_sizes(rules, int(moves[0, 0]) if len(moves) else request.seat))
    except _Impossible as failure:
        furthest = failure
    if request.counts is not None:
        for _ in range(min(MOST_TRIALS, MOST_TRIAL_MOVES // (len(moves) + 1))):
            try:
                return trial.run([state.HIDDEN] * rules.players)
            except _Impossible as failure:
                furthest = failure if failure.reached > furthest.reached else furthest
            if not trial.guess_again():
                break
    raise furthest


class _Trial:
    """Replays the moves from one deal at a time. It guesses where an unknown hand ran out."""

    def __init__(self, request: Request, rules: Rules, moves: Array) -> None:
        self.request, self.rules, self.moves = request, rules, moves
        self.sight = blank_sight(request, rules)
        self.public = self.sight["public"][0]
        self.guesses = np.ones(len(moves), np.bool_)
        self.work = np.zeros(1, replay.TRIAL)
        out = sum((count == 0) << seat for seat, count in enumerate(request.counts or ()))
        self.work["may_be_out"] = out | (len(request.hand) == 1) << request.seat

    def run(self, sizes: list[int]) -> Array:
        self.work["sizes"][0, : len(sizes)] = sizes
        fault, reached = replay.replay(self.sight, self.moves, self.guesses, self.work)
        try:
            if fault:
                seat, move = self.moves[reached].tolist()
                raise self._refusal(f"history[{reached}]", replay.FAULTS[fault], seat, move)
            self._check_turn()
            reached += 1
            self._check_hand()
            self._check_counts()
        except RequestError as error:
            raise _Impossible(reached, error) from None
        return self.sight

    def guess_again(self) -> bool:
        """Take back the latest guess that a hand ran out. False if there is none."""
        made = np.flatnonzero(self.guesses[: self.work["guessed"][0]])
        if len(made):
            self.guesses[made[-1]], self.guesses[made[-1] + 1 :] = False, True
        return bool(len(made))

    def _check_turn(self) -> None:
        seat, hand, to_move = self.request.seat, self.request.hand, self.public["to_move"]
        if to_move == state.NOBODY:
            raise self._refusal("history", "over", seat, hand[0])
        if to_move != seat:
            raise self._refusal("seat", "out_of_turn", seat, hand[0])
        if not len(self.moves) and ACE_OF_SPADES not in hand:
            raise self._refusal("seat", "no_ace", seat, hand[0])
        if self.public["drawn"] == state.MUST_DRAW:
            if not int(self.public["drawable"][0]) >> hand[0] & 1:
                raise self._refusal("hand[0]", "not_drawn", seat, hand[0])
            replay.draw_one(self.sight, hand[0])

    def _check_hand(self) -> None:
        seat, facts = self.request.seat, self._facts()
        mine = Counter(facts.known[seat])
        located = Counter(card for known in facts.known for card in known)
        located.update([*(facts.discards or ()), *(card for _, card in facts.trick)])
        for index, card in enumerate(self.request.hand):
            mine[card] -= 1
            if mine[card] < 0:
                located[card] += 1
                if located[card] > self.rules.decks:
                    raise self._refusal(f"hand[{index}]", "elsewhere", seat, card)
                if facts.voids[seat] >> card // 13 & 1:
                    raise self._refusal(f"hand[{index}]", "reneged", seat, card)
        if +mine:
            raise self._refusal("hand", "not_held", seat, min(+mine))

    def _check_counts(self) -> None:
        request, counts = self.request, self.public["counts"]
        playing = self.public["trick_seats"][: self.public["played"]].tolist()
        for seat, count in enumerate(request.counts or ()):
            still_in = self.public["in_game"] >> seat & 1
            if count is None and still_in:
                continue
            if counts[seat] == state.HIDDEN and (count or seat in playing):
                counts[seat] = count
            if counts[seat] != count:
                name, shown = request.seats.shown[seat], "null" if count is None else count
                field = request.field("counts", seat)
                raise refusal(field, "count_differs", seat=name, count=shown)
        if counts[request.seat] != len(request.hand):
            raise refusal("hand", "hand_size", length=len(request.hand), count=counts[request.seat])
        if reason := misfit(request, self.rules, self._facts()):
            raise RequestError("history" if request.counts is None else "counts", reason)

    def _facts(self) -> Facts:
        view = View(self.rules, self.sight, b"")
        voids = self.public["voids"].tolist()
        return Facts(view.opening, view.trick, view.counts, _dealt(view), view.known or (), voids)

    def _refusal(self, field: str, key: str, seat: int, move: int) -> RequestError:
        names, suit = self.request.seats.shown, min(move // 13, 3)
        other: object = names[self.public["to_move"]]
        if key == "over":
            key = "stopped" if self.public["stopped"] else key
            other = names[self.public["places"][self.rules.players - 1]]
        elif key == "reneged":
            other = self.work["void_at"][0, seat, suit]
        elif key == "must_follow":
            suit = self.public["trick_cards"][0] // 13
        values = {"card": cards.text(move), "suit": cards.SUIT_NAMES[suit], "other": other}
        return refusal(field, key, seat=names[seat], limit=self.rules.max_moves, **values)


def _with_remedy(request: Request, moves: Array, failure: _Impossible) -> RequestError:
    """The error, with the option under which the history would get furthest, if there is one."""
    best, remedy = failure.reached, None
    for name, value in _other_options(request.rules):
        try:
            _replayed(request, Rules(**(vars(request.rules) | {name: value})), moves)
            reached = len(moves) + 2
        except _Impossible as other:
            partial = failure.reached < len(moves) and name not in ("deal", "decks")
            reached = other.reached if partial else 0
        if reached > best:
            best, remedy = reached, f"{name}={str(value).lower()}"
    if remedy is None:
        return failure.error
    return RequestError(failure.error.field, say("would_allow", error=failure.error, option=remedy))


def _other_options(rules: Rules) -> Iterator[tuple[str, Any]]:
    for name in ("first_trick", "tochoo", "last_card", "deal", "opening_lead", "draw_from"):
        yield name, next(value for value in OPTIONS[name].values if value != getattr(rules, name))
    yield from {"take_hand": True, "shootout": False, "decks": 2, "max_moves": MAX_MOVES}.items()


def _dealt(view: View) -> list[int]:
    return [card for card in view.discards or () if in_deck(view.rules, card)]


def _compare_snapshot(request: Request, view: View) -> None:
    """A request may carry a snapshot too. The history decides, and says where they differ."""
    if request.trick is not None and tuple(request.trick) != view.trick:
        raise refusal("trick", "other_trick")
    agreed = {
        "discards": sorted(request.discards or ()) == _dealt(view),
        "known": tuple(tuple(sorted(held or ())) for held in request.known or ()) == view.known,
        "voids": tuple(tuple(sorted({*(s or ())})) for s in request.voids or ()) == view.voids,
        "drawn": request.drawn == (view.drawn is not None),
        "opening": request.opening == view.opening,
    }
    for field, same in agreed.items():
        if field in request.given and not same:
            request.leave_out(field, say("history_wins"))
