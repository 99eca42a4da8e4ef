"""The table at the end of a history. Its seats, its outcomes and `counts` are believed."""

from collections import Counter
from collections.abc import Sequence

from bhabhi_env._game.rules import Rules, deck_size
from bhabhi_env._protocol.facts import too_many_cards
from bhabhi_env._protocol.messages import RequestError, refusal, say
from bhabhi_env._protocol.outcomes import with_outcomes
from bhabhi_env._protocol.replay import Fault, Replay, Supplied
from bhabhi_env._protocol.request import Entry, Request
from bhabhi_env._protocol.table import Table, givers


def table_of_history(request: Request, history: Sequence[Entry]) -> Table:
    rules, entries = request.rules, with_outcomes(request)
    share = deck_size(rules) // rules.players
    usual = _usual_deal(rules, history[0].seat if history else request.seat)
    replay = Replay(request, entries, usual)
    request.as_dealt = _agrees(replay)
    if request.as_dealt:
        untold = request.counts is None or (rules.show_counts and None in request.counts)
        if untold and sum(usual) - usual[request.seat] > share * (rules.players - 1):
            if rules.show_counts:
                request.doubt("assumed_counts", deal=rules.deal)
            if rules.take_hand and request.counts is None:
                least = Replay(request, entries, [share] * rules.players)
                request.may_be_duel = len(least.table.in_game) < 3
    else:
        replay = _from_any_deal(request, entries, share)
    request.warnings += replay.warnings.values()
    _compare_snapshot(request, replay)
    return replay.table


def _usual_deal(rules: Rules, opener: int) -> list[int]:
    """The number of cards that the `deal` option gives each seat."""
    share, spare = divmod(deck_size(rules), rules.players)
    if rules.deal == "ace_holder":
        return [share + spare * (seat == opener) for seat in range(rules.players)]
    return [share + (seat < spare) for seat in range(rules.players)]


def _agrees(replay: Replay) -> bool:
    """Whether the request is true, with the hands as large as `replay` has them."""
    request, held = replay.request, replay.held
    _believe_counts(replay, [*held])
    if replay.fault or held[request.seat] != len(request.hand):
        return False
    if request.counts is None:
        return not replay.skipped  # or else a seat ran out sooner than this deal says
    return all(
        seat in replay.table.in_game if count is None else count == held[seat]
        for seat, count in enumerate(request.counts)
    )


def _from_any_deal(request: Request, entries: list[Entry], share: int) -> Replay:
    """Replay as if each seat was dealt `share` cards or more; if that fails, any number."""
    players, counts = request.rules.players, request.counts
    replay = Replay(request, entries, [share] * players)
    if counts is None:
        _hide_counts(replay)
    else:
        _check_outcomes(replay, counts, share)
        _believe_counts(replay, counts)
        if replay.fault:
            replay = Replay(request, entries, [0] * players)
            _believe_counts(replay, counts)
    if replay.fault is None:
        return replay
    error, card, holder = replay.fault
    if card is None:
        suspects = [one for one in replay.supplied if not one.confirmed and error.field != "seat"]
    else:
        suspects = [one for one in replay.supplied if card in dict(one.trick).values()]
    if suspects:
        at = max(suspects, key=lambda one: (not one.confirmed, one.at)).at
        entry = say("any_outcome") if holder is None else _outcome(request, holder)
        raise refusal(error.field, "add_outcome", error=error, at=at, entry=entry)
    raise error


def _hide_counts(replay: Replay) -> None:
    """Without `counts`, and after another deal than the usual one, they cannot be known."""
    request, table = replay.request, replay.table
    seat, size, spare = request.seat, len(request.hand), deck_size(request.rules) % len(replay.held)
    if not 0 <= size - replay.held[seat] <= spare:
        replay.refuse("hand", "hand_size", seat, length=size, count=max(replay.held[seat], 0))
    if len(table.in_game) < 2:
        if spare and (gone := [other for other in table.places if other not in replay.taken]):
            table.come_back(gone[-1])
        else:
            replay.refuse("history", "alone", seat)
    counts = dict.fromkeys(table.places, 0) | {seat: size}
    table.counts = [counts.get(other) for other in range(request.rules.players)]
    if request.rules.show_counts:
        request.doubt("unknown_counts", deal=request.rules.deal)


def _believe_counts(replay: Replay, counts: list[int | None]) -> None:
    request, table = replay.request, replay.table
    table.counts = counts
    for seat, count in enumerate(counts):
        field, known = request.field("counts", seat), len(table.known[seat])
        if count != 0 and seat in replay.taken:
            replay.refuse(field, "was_taken", seat)
        elif count is not None and count < known:
            replay.refuse(field, "over_count", seat, count=count, length=known)
        elif count is not None and count > known:
            replay.fault = replay.fault or replay.emptied.get(seat)
        elif count == 0 and seat in table.in_game and seat not in dict(table.trick):
            table.get_away(seat)
    if replay.may_draw and table.drawn < 0 and 1 in counts and table.unplaced() == -1:
        table.discards.pop()  # another seat has drawn one of them, and no entry says which
    if reason := too_many_cards(table):
        replay.fault = replay.fault or Fault(RequestError("counts", reason))
    if len(table.in_game) < 2:
        replay.refuse("counts", "alone", request.seat)


def _check_outcomes(replay: Replay, counts: list[int | None], share: int) -> None:
    """Refuse counts that need an uneven deal, if another outcome of a trick makes it even."""
    request, doubtful = replay.request, [one for one in replay.supplied if not one.confirmed]
    if not doubtful or None in counts or _same_known(request, replay.table):
        return
    sizes = [share + (count or 0) - held for count, held in zip(counts, replay.held, strict=True)]

    def is_even(changes: Sequence[tuple[Supplied, int | None]]) -> bool:
        dealt = [*sizes]
        for one, other in changes:
            for seat in range(len(dealt)):
                dealt[seat] += len(one.trick) * ((seat == one.picker) - (seat == other))
        spare = sum(dealt) - len(dealt) * min(dealt)
        return spare < len(dealt) and sum(dealt) <= deck_size(request.rules)

    if is_even([]):
        return
    guesses = [[(one, seat)] for one in doubtful[::-1] for seat in (*dict(one.trick), None)]
    guesses.append([(one, givers(one.trick)[0]) for one in doubtful])  # the giver always picks up
    for changes in guesses:
        if is_even(changes):
            at, entry = changes[0][0].at, _outcome(request, changes[0][1])
            raise refusal("counts", "add_outcome", error=say("uneven_deal"), at=at, entry=entry)
    advice = {"at": doubtful[0].at, "entry": say("any_outcome")}
    request.warnings.append(say("add_outcome", error=say("uneven_deal"), **advice))


def _outcome(request: Request, picker: int | None) -> str:
    return say("discard") if picker is None else say("pick_up", seat=request.seats.shown[picker])


def _same_known(request: Request, table: Table) -> bool:
    return [sorted(held or ()) for held in request.known or ()] == [*map(sorted, table.known)]


def _compare_snapshot(request: Request, replay: Replay) -> None:
    """A request may carry a snapshot too. The history decides, and says where they differ."""
    table, rules = replay.table, request.rules
    if request.trick is not None and request.trick != table.trick:
        raise refusal("trick", "other_trick")
    undealt = Counter(request.discards) - Counter(table.discards)
    unseen = all(replay.shown[card] + copies <= rules.decks for card, copies in undealt.items())
    agreed = {
        "discards": unseen and undealt.total() <= table.unplaced(),
        "known": _same_known(request, table),
        "voids": [sum({1 << s for s in suits or ()}) for suits in request.voids or ()]
        == table.voids,
        "drawn": request.drawn == (table.drawn >= 0),
        "opening": request.opening == table.opening,
    }
    if agreed["discards"]:
        table.discards += undealt.elements()
    for field, same in agreed.items():
        if field in request.given and not same:
            request.leave_out(field, say("history_wins"))
