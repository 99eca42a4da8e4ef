"""What the network reads: features derived from the observation alone.

Each suit is described on its own, with its ranks renumbered from the lowest card still in play,
so that one set of weights serves all four. Opponents still in the game fall into four *groups*, so
that one set serves every table: the next seat, the one after it, the last seat before the viewer,
and the rest.
"""

import math

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import (
    DECK,
    at_least,
    count,
    highest,
    lowest,
    record_in,
    size,
    suit_cards,
)
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.lanes import LANES, repeated, store
from bhabhi_env._kernels.layout import (
    COUNT_BITS,
    COUNTS,
    DISCARDS,
    GOT_AWAY,
    HABIT_BITS,
    HABITS_AT,
    HAND,
    IN_GAME,
    KNOWN,
    LAST_PLAYED,
    LED_SUIT,
    MISSING_FLAGS,
    NOT_GIVEN,
    PHASE,
    PHASE_FLAGS,
    RULE_FLAGS,
    RULES_AT,
    SIZE,
    TOP_CARD,
    TOP_SEAT,
    TRICK,
    VOIDS,
)
from bhabhi_env._kernels.state import SEATS, Record

NEXT, SECOND, LAST, REST = range(4)
GROUPS = 4

# A suit's features: 8 planes of 13 renumbered ranks, 16 totals, then 6 for each group.
MINE, UNSEEN, KNOWN_NEXT, KNOWN_BETWEEN, KNOWN_LAST, SHOWN, TOP, RISK = range(0, 104, 13)
TOTALS = 104
BY_GROUP = TOTALS + 16
SUIT_FEATURES = BY_GROUP + 6 * GROUPS
CARD_FEATURES = 8
GROUP_FEATURES = 9 + HABIT_BITS
TABLE_FEATURES = 19 + SIZE - PHASE
FITTING_ROUNDS = 3
ABSENT = -1e4  # the `seat_odds` of a seat that can hold no unseen card

# One position's features, all float32, so that an array of them is also a matrix.
FEATURES = np.dtype(
    [
        ("suits", "f4", (4, SUIT_FEATURES)),
        ("cards", "f4", (4, CARD_FEATURES, 13)),
        ("groups", "f4", (GROUPS, GROUP_FEATURES)),
        ("table", "f4", (TABLE_FEATURES,)),
        ("slots", "f4", (52,)),
        ("seat_groups", "f4", (SEATS,)),
        ("seat_odds", "f4", (SEATS,)),
    ],
    align=True,
)
_TWO_DECKS = RULES_AT + RULE_FLAGS.index("two_decks")
_COMPLETES = RULES_AT + RULE_FLAGS.index("completes_trick")
_TOCHOO = PHASE + PHASE_FLAGS.index("tochoo")
_NO_COUNTS = NOT_GIVEN + MISSING_FLAGS.index("counts")

# Working space for one observation. Arrays run over the opponents still in, in order of play.
WORK = np.dtype(
    [
        ("opponents", "i8"),
        ("after", "i8"),  # opponents still to play to this trick
        ("led", "i8"),  # the led suit, or -1
        ("players", "i8"),
        ("hand", "i8", (2,)),
        ("unseen", "i8", (2,)),
        ("rows", "i8", (SEATS,)),
        ("known", "i8", (SEATS, 2)),
        ("hidden", "f8", (SEATS,)),  # cards held that are not known
        ("weight", "f8", (SEATS,)),
        ("holds", "f8", (SEATS, 4)),  # the chance that it holds a given unseen card of the suit
        ("void", "f8", (SEATS,)),  # the chance that it has no card of the suit at hand
    ],
    align=True,
)


FLOATS, WORK_FLOATS = FEATURES.itemsize // 4, WORK.itemsize // 4
_features_at, _work_at = record_in(FEATURES), record_in(WORK)


@kernel
def derive(observations: Array, rows: Array, row: int, scratch: Array) -> None:
    """Put each observation's `FEATURES` at the start of a `row` of floats, in the vector `rows`.

    `scratch` is `WORK_FLOATS` more.
    """
    work = _work_at(scratch, 0)
    for index in range(len(observations)):
        seen, out = observations[index], _features_at(rows, index * row)
        for column in range(0, FLOATS, LANES):
            store(rows, index * row + min(column, FLOATS - LANES), repeated(0))
        _read(seen, work)
        _fit_unseen(seen, work)
        _describe_table(seen, work, out.table)
        _describe_groups(seen, work, out.groups)
        _describe_seats(work, out.seat_groups, out.seat_odds)
        for suit in range(4):
            _describe_suit(seen, work, suit, out.suits[suit], out.cards[suit], out.slots)


@inner_kernel
def group_of(position: int, opponents: int) -> int:
    """The group of the opponent at `position` (0 is next) among those still in."""
    if position == 0:
        return NEXT
    return LAST if position == opponents - 1 else SECOND if position == 1 else REST


@inner_kernel
def _share(position: int, opponents: int) -> float:
    """An opponent's weight in its group's mean."""
    return 1 / (opponents - 3) if group_of(position, opponents) == REST else 1.0


@inner_kernel
def _read(seen: Array, work: Record) -> None:
    work.hand[0], work.hand[1] = at_least(seen, HAND, 1), at_least(seen, HAND, 2)
    once, twice = work.hand[0], work.hand[1]
    for start in (TRICK, DISCARDS):
        twice |= at_least(seen, start, 2) | once & at_least(seen, start, 1)
        once |= at_least(seen, start, 1)
    work.opponents, work.players = 0, 1
    for row in range(1, SEATS):
        work.players += seen[IN_GAME + row] + seen[GOT_AWAY + row]
        if seen[IN_GAME + row]:
            known = work.known[work.opponents]
            known[0], known[1] = (
                at_least(seen, KNOWN + 52 * row, 1),
                at_least(seen, KNOWN + 52 * row, 2),
            )
            twice |= known[1] | once & known[0]
            once |= known[0]
            work.rows[work.opponents] = row
            work.opponents += 1
    two_decks = seen[_TWO_DECKS] > 0
    work.unseen[0] = DECK & ~(twice if two_decks else once)
    work.unseen[1] = DECK & ~once if two_decks else 0
    played = size(at_least(seen, TRICK, 1)) + size(at_least(seen, TRICK, 2))
    work.after = max(work.opponents - played, 0)
    work.led = -1
    for suit in range(4):
        if seen[LED_SUIT + suit]:
            work.led = suit


@inner_kernel
def _fit_unseen(seen: Array, work: Record) -> None:
    """Share the unseen cards among the opponents, to fit their counts and voids."""
    spare, untold = float(count(work.unseen, DECK)), 0
    for position in range(work.opponents):
        held = 0
        for bit in range(COUNT_BITS):
            held += seen[COUNTS + COUNT_BITS * work.rows[position] + bit] << bit
        if held == 0 and seen[_NO_COUNTS]:
            work.hidden[position] = -1
            untold += 1
        else:
            work.hidden[position] = max(held - count(work.known[position], DECK), 0)
            spare -= work.hidden[position]
    guess = min(max(spare, 0) / max(untold, 1), 52 * (1 + seen[_TWO_DECKS]) / work.players)
    spare = max(spare - guess * untold, 0)  # discards that were not given
    for position in range(work.opponents):
        if work.hidden[position] < 0:
            work.hidden[position] = guess
        work.weight[position] = work.hidden[position]

    for _ in range(FITTING_ROUNDS):  # iterative proportional fitting
        for suit in range(4):
            total = spare + 1e-6
            for position in range(work.opponents):
                allowed = 1 - seen[VOIDS + 4 * work.rows[position] + suit]
                work.holds[position, suit] = work.weight[position] * allowed
                total += work.holds[position, suit]
            for position in range(work.opponents):
                work.holds[position, suit] /= total
        for position in range(work.opponents):
            expected = 1e-6
            for suit in range(4):
                expected += work.holds[position, suit] * count(work.unseen, suit_cards(suit))
            work.weight[position] *= min(work.hidden[position] / expected, 10.0)


@inner_kernel
def _none_among(work: Record, position: int, suit: int, among: int) -> float:
    """The chance that an opponent holds none of these cards of one suit."""
    unseen, holds = count(work.unseen, among), work.holds[position, suit]
    hidden = max(work.hidden[position], 1.0)
    # Drawing with replacement, from either side, overstates the chance: take the lower one.
    by_card, by_hand = max(1 - holds, 0.0), max(1 - unseen * holds / hidden, 0.0)
    by_hand = _power(by_hand, int(hidden)) if hidden == int(hidden) else by_hand**hidden
    return float(min(_power(by_card, unseen), by_hand)) * (not work.known[position, 0] & among)


@inner_kernel
def _power(base: float, exponent: int) -> float:
    """By squaring. Below 16 it takes no branch that the processor could mispredict."""
    result = base if exponent & 1 else 1.0
    base *= base
    result *= base if exponent & 2 else 1.0
    base *= base
    result *= base if exponent & 4 else 1.0
    base *= base
    result *= base if exponent & 8 else 1.0
    for bit in range(4, min(highest(exponent), 6) + 1):
        base *= base
        result *= base if exponent >> bit & 1 else 1.0
    return result


@inner_kernel
def _describe_count(held: float, share: float, out: Array) -> None:
    out[0] += share * held / 10
    for cards in range(1, 5):
        out[cards] += share * min(max(cards - held, 0.0), 1.0)  # fewer than `cards`


@inner_kernel
def _describe_table(seen: Array, work: Record, out: Array) -> None:
    _describe_count(count(work.hand, DECK) - 1.0, 1.0, out)
    out[4 + min(max(work.opponents, 1), 5)] = 1
    out[10] = work.opponents / 8
    out[11] = work.after / 4
    out[12] = work.after == 0
    out[13] = work.after == 1
    out[14] = work.led < 0
    out[15] = work.led >= 0 and not work.hand[0] & suit_cards(work.led)
    out[16] = work.players / 8
    out[17] = 1 / max(work.players - 1, 1)
    out[18] = count(work.unseen, DECK) / 40
    for index in range(SIZE - PHASE):
        out[19 + index] = seen[PHASE + index]


@inner_kernel
def _describe_groups(seen: Array, work: Record, out: Array) -> None:
    for position in range(work.opponents):
        row, share = work.rows[position], _share(position, work.opponents)
        group = out[group_of(position, work.opponents)]
        held = work.hidden[position] + count(work.known[position], DECK)
        _describe_count(held, share, group)
        group[5] = 1
        group[6] += share * work.hidden[position] / 10
        group[7] += seen[TOP_SEAT + row]
        group[8] += share * (position < work.after)
        for bit in range(HABIT_BITS):
            group[9 + bit] += share * seen[HABITS_AT + HABIT_BITS * row + bit]


@inner_kernel
def _describe_seats(work: Record, groups: Array, odds: Array) -> None:
    for row in range(SEATS):
        odds[row] = ABSENT
    for position in range(work.opponents):
        row, group = work.rows[position], group_of(position, work.opponents)
        groups[row] = group
        odds[row] = math.log(_share(position, work.opponents)) if group == REST else 0.0


@inner_kernel
def _describe_suit(
    seen: Array, work: Record, suit: int, out: Array, cards: Array, slots: Array
) -> None:
    whole = suit_cards(suit)
    mine, top = work.hand[0] & whole, at_least(seen, TOP_CARD, 1) & whole
    others = work.unseen[0] & whole
    for position in range(work.opponents):
        others |= work.known[position, 0] & whole
    live, in_trick = mine | others | top, 0
    for card in range(13 * suit, 13 * suit + 13):  # a card out of play has the next one's slot
        slot = size(live & (1 << card) - 1)
        slots[card] = 13 * suit + slot
        out[MINE + slot] = seen[HAND + card]
        out[UNSEEN + slot] = count(work.unseen, 1 << card)
        out[SHOWN + slot] = seen[KNOWN + card] * (mine >> card & 1)
        out[TOP + slot] = top >> card & 1
        in_trick += seen[TRICK + card]

    # A card of the led suit faces the seats still to play. Any other is judged as a lead.
    facing = work.after if suit == work.led else work.opponents
    nobody_void = 1.0
    for position in range(work.opponents):
        _describe_holding(seen, work, suit, position, live, out)
        nobody_void *= 1 - work.void[position] * (position < facing)
    held = count(work.hand, whole)
    out[TOTALS] = suit == work.led
    out[TOTALS + 1] = held / 4
    out[TOTALS + 2] = held == 0
    out[TOTALS + 3] = held == 1
    out[TOTALS + 4] = count(work.unseen, whole) / 8
    out[TOTALS + 5] = in_trick / 2
    out[TOTALS + 6] = seen[VOIDS + suit]
    out[TOTALS + 7] = 1 - nobody_void
    out[TOTALS + 8] = others == 0

    ducks = mine & 2 * top - 1 if top else 0
    left = mine
    while left:
        card = int(lowest(left))
        left &= left - 1
        rank = card - 13 * suit
        height = size(others & (2 << card) - 1) / max(size(others), 1)
        risk, wins = (0.0, 0.0) if ducks >> card & 1 else _outcomes(seen, work, card, facing)
        cards[0, rank], cards[1, rank], cards[2, rank] = height, risk, wins
        cards[3, rank] = card == lowest(mine)
        cards[4, rank] = card == highest(mine)
        cards[5, rank] = ducks >> card & 1
        cards[6, rank] = card == highest(ducks)
        cards[7, rank] = seen[KNOWN + card] > 0
        out[RISK + size(live & (1 << card) - 1)] = risk
        out[TOTALS + 9] += height / size(mine)
    if mine:
        for feature in range(3):
            out[TOTALS + 10 + feature] = cards[feature, lowest(mine) - 13 * suit]
            out[TOTALS + 13 + feature] = cards[feature, highest(mine) - 13 * suit]


@inner_kernel
def _describe_holding(
    seen: Array, work: Record, suit: int, position: int, live: int, out: Array
) -> None:
    whole, row = suit_cards(suit), work.rows[position]
    group, share = group_of(position, work.opponents), _share(position, work.opponents)
    plane = KNOWN_NEXT if group == NEXT else KNOWN_LAST if group == LAST else KNOWN_BETWEEN
    known = work.known[position, 0] & whole
    while known:
        card = lowest(known)
        known &= known - 1
        out[plane + size(live & (1 << card) - 1)] += seen[KNOWN + 52 * row + card]
    work.void[position] = _none_among(work, position, suit, whole)
    start = BY_GROUP + 6 * group
    out[start] += share * count(work.known[position], whole) / 3
    out[start + 1] += share * work.holds[position, suit] * count(work.unseen, whole) / 3
    out[start + 2] += share * work.void[position]
    out[start + 3] += share * seen[VOIDS + 4 * row + suit]
    out[start + 4] += share * seen[LAST_PLAYED + 8 * row + 2 * suit]
    out[start + 5] += share * seen[LAST_PLAYED + 8 * row + 2 * suit + 1]


@inner_kernel
def _outcomes(seen: Array, work: Record, card: int, facing: int) -> tuple[float, float]:
    """The chances of picking up and of winning cleanly with `card`, if all duck who can."""
    suit = card // 13
    under = suit_cards(suit) & (2 << card) - 1
    clean, cut = (0.0, 1.0) if suit == work.led and seen[_TOCHOO] else (1.0, 0.0)
    for position in range(facing):
        ducks, void = 1 - _none_among(work, position, suit, under), work.void[position]
        cut = cut * (ducks + void if seen[_COMPLETES] else 1.0) + clean * void
        clean *= ducks
    return cut, clean
