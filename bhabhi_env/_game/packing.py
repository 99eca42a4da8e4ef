"""Moving between Python's values and the kernels' records."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import whole_number
from bhabhi_env._base.options import OPTIONS
from bhabhi_env._game.rules import Rules
from bhabhi_env._kernels.state import NO_DRAW, RULES, Record


@functools.lru_cache(maxsize=1024)
def pack_rules(rules: Rules) -> Any:
    """The `RULES` record for `rules`."""
    record = np.zeros((), RULES)
    for name, option in OPTIONS.items():
        value = getattr(rules, name)
        record[option.packed] = option.values.index(value) if option.kind == "choice" else value
    return record


def members(bits: int) -> list[int]:
    """The set bits, lowest first."""
    found = []
    while bits:
        found.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return found


def pile_cards(pile: Array) -> list[int]:
    """A pile's cards, sorted, with a card held twice listed twice."""
    once, twice = pile.tolist()
    return sorted(members(once) + members(twice)) if twice else members(once)


def as_pile(held: Iterable[int]) -> tuple[int, int]:
    once = twice = 0
    for card in held:
        twice |= once & 1 << card
        once |= 1 << card
    return once, twice


def random_states(seed: int | None, count: int, stream: int = 0) -> Array:
    """`count` unrelated generator states. Each `stream` of a seed is independent of the others."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return np.random.SeedSequence(entropy, spawn_key=(stream,)).generate_state(count, np.uint64)


def why_illegal(public: Record, hand: list[int], move: int) -> str:
    """Say why the seat to move, which holds `hand`, may not make `move`."""
    seat, played, drawn = int(public["to_move"]), int(public["played"]), int(public["drawn"])
    if seat < 0:
        return "the game is over"
    if move == cards.TAKE and not public["rules"]["take_hand"]:
        return f"seat {seat} cannot take a hand: these rules have take_hand=false"
    if move == cards.TAKE and played:
        return f"seat {seat} cannot take a hand: only the leader may, in place of leading"
    if drawn != NO_DRAW:
        return f"seat {seat} drew {cards.text(drawn)} and must lead it, not {cards.text(move)}"
    if move != cards.TAKE and move not in hand:
        return f"seat {seat} does not hold {cards.text(move)}"
    if public["opening"] and not played:
        if public["rules"]["opens_any"]:
            return f"seat {seat} cannot take a hand on the opening lead"
        return f"seat {seat} must open with the ace of spades (AS), not {cards.text(move)}"
    if move == cards.TAKE:
        return f"seat {seat} cannot take a hand with only two seats left"
    suit = cards.SUIT_NAMES[public["trick_cards"][0] // 13]
    return f"seat {seat} holds {suit} and must follow suit, so it cannot play {cards.text(move)}"
