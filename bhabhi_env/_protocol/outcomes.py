"""What became of each trick of a history: as the app says, or else as the rules do."""

from bhabhi_env._game.rules import deck_size
from bhabhi_env._kernels.bits import TAKE
from bhabhi_env._protocol.messages import refusal
from bhabhi_env._protocol.request import Entry, Request
from bhabhi_env._protocol.spelling import DISCARD, PICK_UP
from bhabhi_env._protocol.table import Trick, is_picked_up, top_of


def with_outcomes(request: Request) -> list[Entry]:
    """The history, with an outcome after each trick that is over. It needs no seat's count."""
    entries: list[Entry] = []
    trick: list[tuple[int, int]] = []
    opening, discarded = True, 0
    for entry in request.history or ():
        entries.append(entry)
        if entry.move < TAKE:
            trick.append((entry.seat, entry.move))
            if _ends_untold(request, entry.at, trick, opening, discarded):
                move = PICK_UP if is_picked_up(request.rules, trick, opening) else DISCARD
                entries.append(Entry(entry.at, trick[top_of(trick)][0], move, supplied=True))
        elif entry.move > TAKE and not trick:
            raise refusal(f"history[{entry.at}]", "no_trick")
        if entries[-1].move > TAKE:
            discarded += len(trick) * (entries[-1].move == DISCARD)
            trick, opening = [], False
    return entries


def _ends_untold(request: Request, at: int, trick: Trick, opening: bool, discarded: int) -> bool:
    """Whether the trick ends with the card at `at`, though no entry says what became of it.

    No seat plays twice in a trick. So it reaches, at most, to the first seat that plays again.
    """
    rules, history, played = request.rules, request.history or [], dict(trick)
    cut_short = rules.tochoo == "ends_trick" and is_picked_up(rules, trick, opening)
    followers: list[int] = []
    for later in range(at + 1, len(history)):
        _, seat, move, *_ = history[later]
        if move > TAKE:
            return False
        if move < TAKE and (seat in played or seat in followers):
            return cut_short or not followers
        followers += [seat] * (move < TAKE)
    if request.seat in played or request.seat in followers:
        return cut_short or not followers
    if not cut_short:
        return False
    # The rules end this trick, but the seat to move has not played to it: the app may go on.
    if request.trick is not None:
        return len(request.trick) <= len(followers)
    if any(entry.move > TAKE for entry in history):
        return False  # an app that logs outcomes would have logged this one
    # The trick goes on, unless the counts show that somebody has picked its cards up.
    held = sum(count or 0 for count in request.counts or ())
    return held + discarded + len(trick) + len(followers) > deck_size(rules)
