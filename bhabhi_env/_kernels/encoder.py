"""The observation and the mask, from what one seat may know."""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import DECK, MOVES, clear, range_test, spread, suit_cards
from bhabhi_env._kernels.engine import discard_only, look, moves_in_sight
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.layout import (
    COUNT_BITS,
    COUNTS,
    DISCARDS,
    GOT_AWAY,
    HABIT_BITS,
    HABIT_STEPS,
    HABITS_AT,
    HAND,
    IN_GAME,
    KNOWN,
    LAST_PLAYED,
    LED_SUIT,
    NEAR_MOVE_LIMIT,
    NOT_GIVEN,
    PHASE,
    RULES_AT,
    SIZE,
    TO_MOVE,
    TOP_CARD,
    TOP_SEAT,
    TRICK,
    VOIDS,
)
from bhabhi_env._kernels.public import HIGH_RANK, LOW_RANK, deck, led_suit
from bhabhi_env._kernels.state import (
    HABITS,
    HIDDEN,
    NO_DISCARDS,
    NO_HISTORY,
    NO_KNOWN,
    NO_VOIDS,
    Record,
)

# For each suit: whether the last rank played was not high, and whether it was not low.
_last_played = range_test(
    [test for suit in range(4) for test in ((suit, 1, HIGH_RANK), (suit, LOW_RANK + 2, 13))]
)
_habits = range_test([(habit, times, 127) for habit, times in HABIT_STEPS])


@kernel
def encode(sight: Record, out: Array, mask: Array) -> None:
    """Write one observation and mask. Seats are counted clockwise from the viewer."""
    public = sight.public
    players = public.rules.players
    for index in range(SIZE):
        out[index] = 0
    spread(mask, 0, MOVES, moves_in_sight(sight), 0)
    spread(out, HAND, 52, sight.hand[0], sight.hand[1])
    spread(out, TRICK, 52, public.trick[0], public.trick[1])
    spread(out, DISCARDS, 52, public.discards[0], public.discards[1])
    top_seat = -1
    if public.played:
        out[TOP_CARD + public.trick_cards[public.top]] = 1
        out[LED_SUIT + led_suit(public)] = 1
        top_seat = public.trick_seats[public.top]

    counts_hidden = False
    for row in range(players):
        seat = sight.seat + row - (players if sight.seat + row >= players else 0)
        if not public.in_game >> seat & 1:
            out[GOT_AWAY + row] = 1
            continue
        out[IN_GAME + row] = 1
        out[TO_MOVE + row] = seat == public.to_move
        out[TOP_SEAT + row] = seat == top_seat
        counts_hidden |= public.counts[seat] == HIDDEN
        spread(out, COUNTS + COUNT_BITS * row, COUNT_BITS, max(public.counts[seat], 0), 0)
        spread(out, KNOWN + 52 * row, 52, public.known[seat, 0], public.known[seat, 1])
        spread(out, VOIDS + 4 * row, 4, public.voids[seat], 0)
        _last_played(out, LAST_PLAYED + 8 * row, public.last_ranks[seat])
        _habits(out, HABITS_AT + HABIT_BITS * row, public.habits[seat])

    out[PHASE] = public.opening
    out[PHASE + 1] = public.drawn >= 0
    out[PHASE + 2] = public.tochoo
    timed = not public.missing & NO_HISTORY
    out[PHASE + 3] = timed and public.rules.max_moves - public.moves <= NEAR_MOVE_LIMIT
    _encode_rules(public.rules, out)
    spread(out, NOT_GIVEN, 5, public.missing | counts_hidden << 4, 0)


@inner_kernel
def _encode_rules(rules: Record, out: Array) -> None:
    out[RULES_AT] = rules.decks == 2
    out[RULES_AT + 1] = rules.ace_holder
    out[RULES_AT + 2] = rules.waived
    out[RULES_AT + 3] = rules.completes
    out[RULES_AT + 4] = rules.escapes
    out[RULES_AT + 5] = rules.shootout
    out[RULES_AT + 6] = rules.take_hand
    out[RULES_AT + 7] = rules.ranked


@kernel
def forget(sight: Record, missing: int) -> None:
    """Leave out of `sight` what a snapshot with these `missing` bits would not have sent."""
    public = sight.public
    public.missing |= missing
    if missing & NO_DISCARDS:
        discard_only(public, DECK & ~deck(public.rules))
        clear(public.drawable)
    if missing & NO_HISTORY and not public.opening:
        public.ace_seat = 0
    for seat in range(public.rules.players):
        if missing & NO_HISTORY:
            for suit in range(4):
                public.last_ranks[seat, suit] = 0
            for habit in range(HABITS):
                public.habits[seat, habit] = 0
        if missing & NO_KNOWN:
            for suit in range(4):
                if public.known[seat, 0] & suit_cards(suit):  # a pick-up refilled the suit
                    public.voids[seat] &= ~(1 << suit)
            public.known[seat, 0] = public.known[seat, 1] = 0
        if missing & NO_VOIDS:
            public.voids[seat] = 0


@kernel
def encode_all(sights: Array, observations: Array, masks: Array) -> None:
    for row in range(len(sights)):
        encode(sights[row], observations[row], masks[row])


@kernel
def observe_one(games: Array, seat: int, scratch: Array, out: Array, mask: Array) -> None:
    look(games[0], seat, scratch[0])
    encode(scratch[0], out, mask)
