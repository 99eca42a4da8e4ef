"""The numbers of cards that a deal may give the seats. Apps differ in who gets the spare ones."""

from collections.abc import Sequence

from bhabhi_env._game.rules import Rules, deck_size


def shares(rules: Rules) -> tuple[int, int]:
    """The cards that every seat gets, and the number of spare ones."""
    return divmod(deck_size(rules), rules.players)


def usual_deal(rules: Rules, opener: int) -> list[int]:
    """What the `deal` option gives."""
    return _all_to(rules, opener) if rules.deal == "ace_holder" else _round_from(rules, 0)


def even_deals(rules: Rules) -> list[list[int]]:
    """A card at a time round the table, from each seat."""
    return [_round_from(rules, first) for first in range(rules.players)]


def lopsided_deals(rules: Rules) -> list[list[int]]:
    """With all the spare cards at one seat."""
    return [_all_to(rules, seat) for seat in range(rules.players)]


def shifted(sizes: Sequence[int], giver: int, taker: int, cards: int) -> list[int]:
    return [size + cards * ((seat == taker) - (seat == giver)) for seat, size in enumerate(sizes)]


def neighbours(sizes: Sequence[int]) -> list[list[int]]:
    """The even deals that differ from this one in one spare card."""
    seats = range(len(sizes))
    return [
        shifted(sizes, giver, taker, 1)
        for giver in seats
        for taker in seats
        if sizes[giver] > sizes[taker]
    ]


def is_regular(rules: Rules, sizes: Sequence[int]) -> bool:
    """Whether each of these seats has no spare card, one, or all of them."""
    share, spare = shares(rules)
    return all(size - share in (0, 1, spare) for size in sizes)


def _round_from(rules: Rules, first: int) -> list[int]:
    share, spare = shares(rules)
    return [share + ((seat - first) % rules.players < spare) for seat in range(rules.players)]


def _all_to(rules: Rules, holder: int) -> list[int]:
    share, spare = shares(rules)
    return [share + spare * (seat == holder) for seat in range(rules.players)]
