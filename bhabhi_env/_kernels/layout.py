"""Where each part of the observation lies. docs/observation.md describes the values."""

import itertools
import math

from bhabhi_env._kernels.state import (
    DUCKED,
    FELL,
    LED_HIGH,
    LED_INTO_VOID,
    LED_LOW,
    OVERTOOK,
    ROSE,
    SEATS,
    THREW_LOW,
)

COUNT_BITS = 7
# Each bit of a seat's `habits`: whether it did this at least so many times.
HABIT_STEPS = (
    (DUCKED, 2),
    (DUCKED, 5),
    (OVERTOOK, 2),
    (OVERTOOK, 5),
    (ROSE, 1),
    (ROSE, 3),
    (FELL, 2),
    (FELL, 5),
    (LED_HIGH, 1),
    (LED_LOW, 1),
    (THREW_LOW, 1),
    (LED_INTO_VOID, 1),
)
HABIT_BITS = len(HABIT_STEPS)
PHASE_FLAGS = ("opening", "drawn", "tochoo", "near_move_limit")
RULE_FLAGS = (
    "two_decks",
    "ace_holder",
    "waived",
    "completes_trick",
    "escapes",
    "shootout",
    "take_hand",
    "rank",
)
MISSING_FLAGS = ("history", "discards", "known", "voids", "counts")
NEAR_MOVE_LIMIT = 50  # moves left

SHAPES: dict[str, tuple[int, ...]] = {
    "hand": (52,),
    "trick": (52,),
    "top_card": (52,),
    "led_suit": (4,),
    "discards": (52,),
    "known": (SEATS, 52),
    "voids": (SEATS, 4),
    "counts": (SEATS, COUNT_BITS),
    "last_played": (SEATS, 4, 2),
    "habits": (SEATS, HABIT_BITS),
    "in_game": (SEATS,),
    "got_away": (SEATS,),
    "to_move": (SEATS,),
    "top_seat": (SEATS,),
    "phase": (len(PHASE_FLAGS),),
    "rules": (len(RULE_FLAGS),),
    "not_given": (len(MISSING_FLAGS),),
}
STARTS = (0, *itertools.accumulate(math.prod(shape) for shape in SHAPES.values()))
(
    HAND,
    TRICK,
    TOP_CARD,
    LED_SUIT,
    DISCARDS,
    KNOWN,
    VOIDS,
    COUNTS,
    LAST_PLAYED,
    HABITS_AT,
    IN_GAME,
    GOT_AWAY,
    TO_MOVE,
    TOP_SEAT,
    PHASE,
    RULES_AT,
    NOT_GIVEN,
    SIZE,
) = STARTS
