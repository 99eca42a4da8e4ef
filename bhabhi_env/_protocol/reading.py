"""Settling what a request leaves open, and finding the option that would make a false one true."""

import contextlib
from dataclasses import dataclass, replace

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._base.options import OPTIONS, Value
from bhabhi_env._game.rules import Rules, deck_size
from bhabhi_env._game.view import View
from bhabhi_env._protocol.messages import RequestError, say
from bhabhi_env._protocol.position import allowed_moves, view_of
from bhabhi_env._protocol.request import DIRECTIONS, Request, read

# The changes that an error may suggest, with house rules first. JavaScript tries the same.
REMEDIES = [
    (option.name, value)
    for option in sorted(OPTIONS.values(), key=lambda option: option.group != "house")
    if option.group != "limit" and option.name != "players"
    for value in option.values[::-1]
] + [("direction", way) for way in DIRECTIONS]


@dataclass
class Reading:
    """A request as it was understood. `request` has the rules that were used, and the warnings."""

    request: Request
    view: View
    allowed: list[int]

    def warnings(self) -> list[str]:
        """What goes with the reply. A doubt goes only if it could change the move."""
        no_rules = [] if "rules" in self.request.given else [say("no_rules")]
        doubts = self.request.doubts if len(self.allowed) > 1 else []
        return [*no_rules, *self.request.warnings, *doubts]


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
    request = replace(request, rules=rules, warnings=[], doubts=[])
    view = view_of(request)
    return Reading(request, view, allowed_moves(request, view))


def _by_decks(request: Request, change: dict[str, Value]) -> Reading:
    """A big table that does not say how many decks it has may have one."""
    if request.rules.decks == 1 or "decks" in request.options | change:
        return _reading(request, change)
    readings = []
    for decks in (1, 2):
        with contextlib.suppress(BhabhiError):
            readings.append(_reading(request, change | {"decks": decks}))
    if len(readings) < 2:
        return readings[0] if readings else _reading(request, change)
    one, two = readings
    if len(one.request.warnings) != len(two.request.warnings):
        return min(readings, key=lambda reading: len(reading.request.warnings))
    if request.history is not None:
        is_one, sure = one.request.as_dealt, one.request.as_dealt or two.request.as_dealt
    else:
        counts, rules, playing = request.counts or [], one.view.rules, dict(one.view.trick)
        held = [count + (seat in playing) for seat, count in enumerate(counts) if count is not None]
        # Until a seat gets away, the cards leave by whole tricks, from a whole deck or equal hands.
        whole_tricks = sum(held) % rules.players in (0, deck_size(rules) % rules.players)
        adds_up = None not in counts and 0 not in held and whole_tricks
        must_lead_ace = one.view.opening and not two.view.opening and not playing
        is_one, sure = adds_up or must_lead_ace, adds_up and one.view.opening
    chosen = one if is_one else two
    if not sure:
        chosen.request.doubt("maybe_decks", decks=chosen.view.rules.decks)
    return chosen


def _remedy(request: Request) -> str | None:
    """The first single change under which all of the request is true."""
    for name, value in REMEDIES:
        with contextlib.suppress(BhabhiError):
            other = request if name in OPTIONS else read(request.given | {name: value})
            if not _by_decks(other, {name: value} if name in OPTIONS else {}).request.warnings:
                return f"{name}={str(value).lower()}"
    return None
