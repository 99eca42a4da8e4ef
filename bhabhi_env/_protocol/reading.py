"""Settling what a request leaves open, and finding the option that would make a false one true."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._base.options import OPTIONS, Option, Value
from bhabhi_env._game.rules import Rules, deck_size
from bhabhi_env._game.view import View
from bhabhi_env._protocol.deals import is_regular
from bhabhi_env._protocol.messages import RequestError, say
from bhabhi_env._protocol.position import allowed_moves, view_of
from bhabhi_env._protocol.request import DIRECTIONS, Request, read


@dataclass
class Reading:
    """A request as it was understood. `request` has the rules that were used, and the warnings."""

    request: Request
    view: View
    allowed: list[int]

    def warnings(self) -> list[str]:
        """What goes with the reply. A doubt goes only if it could change the move."""
        request, view = self.request, self.view
        opening_lead = view.opening and not view.trick
        choices = (request.legal or request.hand) if opening_lead else self.allowed
        doubts = request.doubts if len({*choices}) > 1 else []
        if request.may_be_duel:
            doubts = [*doubts, say("maybe_duel")]
        no_rules = [] if "rules" in request.given else [say("no_rules")]
        return [*no_rules, *request.left_out, *doubts]


def understand(request: Request) -> Reading:
    """The reading of a request, or a `RequestError` if it cannot be true."""
    try:
        return _by_decks(request, {})
    except RequestError as error:
        if option := _remedy(request):
            hint = say("would_allow", error=error, option=option)
            raise RequestError(error.field, hint) from None
        raise


def _reading(request: Request, change: dict[str, Value]) -> Reading:
    rules = Rules.from_dict(request.options | change) if change else request.rules
    request = replace(request, rules=rules, left_out=[], doubts=[])
    view = view_of(request)
    return Reading(request, view, allowed_moves(request, view))


def _by_decks(request: Request, change: dict[str, Value]) -> Reading:
    """A big table that does not say how many decks it has may have one."""
    if request.rules.decks == 1 or "decks" in request.options | change:
        return _reading(request, change)
    try:
        one = _reading(request, change | {"decks": 1})
    except BhabhiError:
        return _reading(request, change)
    try:
        two = _reading(request, change)
    except RequestError:
        return one
    if len(one.request.left_out) != len(two.request.left_out):
        return min(one, two, key=lambda reading: len(reading.request.left_out))
    rules, counts = one.view.rules, one.request.counts or [None]
    playing = {seat for seat, _ in one.view.trick}
    held = [count + (seat in playing) for seat, count in enumerate(counts) if count is not None]
    # Two decks leave as many cards later on, so the counts must suit the start of a game too.
    opening = one.view.opening and is_regular(rules, held)
    # Until a seat gets away, the cards leave by whole tricks.
    tricks, rest = divmod(deck_size(rules) - sum(held), rules.players)
    early = opening or (0 not in held and (tricks > 0 or rules.first_trick == "normal"))
    adds_up = early and None not in counts and not rest
    must_lead_ace = opening and not two.view.opening and not one.view.trick
    chosen = one if adds_up or must_lead_ace else two
    if not (adds_up and opening):
        chosen.request.doubt("maybe_decks", decks=chosen.view.rules.decks)
    return chosen


def _remedy(request: Request) -> str | None:
    """The first single change under which all of the request is true."""
    for name, value, other in _changes(request):
        with contextlib.suppress(BhabhiError):
            if not _by_decks(other, {name: value} if name in OPTIONS else {}).request.left_out:
                return f"{name}={str(value).lower()}"
    return None


def _changes(request: Request) -> Iterator[tuple[str, Value, Request]]:
    """A key, another value for it, and the request to try that on. House rules come first."""

    def of(*groups: str) -> Iterator[tuple[str, Value, Request]]:
        for name, option in OPTIONS.items():
            if option.group in groups and name != "players":
                mine = getattr(request.rules, name)
                yield from ((name, v, request) for v in _worth_trying(option) if v != mine)

    yield from of("house")
    other = DIRECTIONS[request.given.get("direction", DIRECTIONS[0]) == DIRECTIONS[0]]
    yield "direction", other, read(request.given | {"direction": other})
    yield from of("setup", "limit")


def _worth_trying(option: Option) -> tuple[Value, ...]:
    return (option.high,) if option.group == "limit" else option.values[::-1]
