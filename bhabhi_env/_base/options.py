"""Every option of the rules, declared once.

`Rules` and its checks, the kernels' `RULES` record, the protocol's reader, schema and TypeScript
types, the web app's settings and the trainer's random tables are all made from these fields.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

MAX_PLAYERS = 12
MOVES_PER_DECK = 1_000
MAX_MOVES = 1_000_000

Value = str | bool | int
Words = tuple[str, str]  # a short label, and a sentence for a player


@dataclass(frozen=True)
class Option:
    """One option. `words` has an entry for each value of a choice or a switch."""

    kind: Literal["choice", "switch", "number"]
    label: str
    default: Value
    words: dict[Value, Words] = field(default_factory=dict)
    low: int = 0
    high: int = 0
    explanation: str = ""  # of a number, with {value} in its place
    # "house" rules are how a table plays, and a preset sets them. "setup" is who plays, with what
    # cards, and what is hidden. A "limit" is of no concern to people.
    group: Literal["house", "setup", "limit"] = "house"
    packed: str = ""  # its field in the kernels, if not its name; a choice is there as its index
    odds: float = 0.05  # that a random table departs from the default, where no preset does
    name: str = ""

    @property
    def values(self) -> tuple[Value, ...]:
        return tuple(range(self.low, self.high + 1) if self.kind == "number" else self.words)


def _declared(option: Option) -> Any:
    return field(default=option.default, metadata={"option": option})


def _choice(label: str, words: dict[Value, Words], **more: Any) -> Any:
    """One of some names, of which the first is the default."""
    return _declared(Option("choice", label, next(iter(words)), words, **more))


def _switch(label: str, default: bool, off: str, on: str, **more: Any) -> Any:
    words: dict[Value, Words] = {False: ("No", off), True: ("Yes", on)}
    return _declared(Option("switch", label, default, words, **more))


def _number(label: str, default: int, low: int, high: int, explanation: str, **more: Any) -> Any:
    return _declared(Option("number", label, default, {}, low, high, explanation, **more))


@dataclass(frozen=True, init=False)
class Options:
    """The fields of `Rules`. A new one goes last, with a default that plays as before."""

    players: int = _number("Players", 4, 2, MAX_PLAYERS, "{value} play.", group="setup", odds=0)
    decks: int = _number(
        "Decks",
        1,
        1,
        2,
        "Decks: {value}. Of two equal cards, the first played is higher.",
        group="setup",
        odds=0,
    )
    deal: str = _choice(
        "Spare cards",
        {
            "clockwise": ("Go clockwise", "The first seats are dealt one spare card each."),
            "ace_holder": ("Go to the opener", "The opener is dealt the spare cards."),
        },
        packed="ace_holder",
    )
    first_trick: str = _choice(
        "The first trick",
        {
            "normal": ("Is like any other", "The first trick can be picked up, like any other."),
            "waived": (
                "Is discarded",
                "Everyone plays to the first trick, and it is always discarded.",
            ),
        },
        packed="waived",
    )
    tochoo: str = _choice(
        "A tochoo",
        {
            "ends_trick": ("Ends the trick", "A tochoo ends the trick at once."),
            "completes_trick": (
                "Lets the trick finish",
                "After a tochoo the others still play, and must follow suit if they can.",
            ),
        },
        packed="completes",
    )
    last_card: str = _choice(
        "A last card on top",
        {
            "draws": (
                "Draws a card",
                "If your last card ends on top of a clean trick, you draw a discard and lead it.",
            ),
            "escapes": (
                "Gets away",
                "If your last card ends on top of a clean trick, you get away.",
            ),
        },
        packed="escapes",
    )
    shootout: bool = _switch(
        "Shootout between the last two",
        False,
        off="The last two play on by the usual rules.",
        on="With two left, a last card that is led and meets a tochoo loses at once.",
    )
    take_hand: bool = _switch(
        "The leader may take the next hand",
        False,
        off="Nobody may take another player's hand.",
        on="With three or more left, the leader may take the next player's hand, and that player "
        "gets away.",
    )
    objective: str = _choice(
        "The aim",
        {
            "survive": ("Do not be last", "All that counts is not to be the last player left."),
            "rank": ("Get away early", "The sooner you get away, the better."),
        },
        packed="ranked",
    )
    show_counts: bool = _switch(
        "Show how many cards each player holds",
        True,
        off="Nobody sees how many cards the others hold.",
        on="Everyone sees how many cards the others hold.",
        group="setup",
        odds=0.1,
    )
    hide_ace: bool = _switch(
        "Hide who holds the ace of spades",
        False,
        off="Everyone is told who opens.",
        on="Nobody is told who holds the ace of spades.",
        group="setup",
        odds=0,  # the seat to move sees the same either way
    )
    max_moves: int = _number(
        "Most moves",
        MOVES_PER_DECK,
        1,
        MAX_MOVES,
        "The game is stopped after {value} moves.",
        group="limit",
        odds=0,
    )
    opening_lead: str = _choice(
        "The opening lead",
        {
            "ace": ("Is the ace of spades", "Whoever holds the ace of spades opens with it."),
            "any": ("Is any card", "Whoever holds the ace of spades opens, with any card."),
        },
        packed="opens_any",
    )
    draw_from: str = _choice(
        "A drawn card",
        {
            "earlier": (
                "Comes from earlier tricks",
                "A draw comes from the discards of earlier tricks, if there are any.",
            ),
            "all": (
                "Comes from all the discards",
                "A draw comes from all the discards, the trick just won included.",
            ),
        },
        packed="draws_all",
    )
    ranks: int = _number(
        "Ranks in each suit",
        13,
        1,
        13,
        "Each suit is played with its highest {value} of 13 cards.",
        group="setup",
        odds=0.03,
    )


OPTIONS: dict[str, Option] = {
    each.name: replace(option, name=each.name, packed=option.packed or each.name)
    for each in fields(Options)
    for option in [each.metadata["option"]]
}

PRESETS: dict[str, dict[str, Any]] = {
    "getaway": {},
    "bhaabi": {
        "deal": "ace_holder",
        "tochoo": "completes_trick",
        "last_card": "escapes",
        "objective": "rank",
    },
    "thulla": {"first_trick": "waived", "last_card": "escapes"},
    "punjab": {"first_trick": "waived", "shootout": True, "take_hand": True},
}


def describe_options() -> list[dict[str, Any]]:
    """The options as JSON, for a form: `name`, `kind`, `group`, `label` and `default`.

    A number also has `low`, `high` and an `explanation` with `{value}` in it. A choice or a switch
    has `values`, each with its `value`, `label` and `explanation`.
    """

    def details(option: Option) -> dict[str, Any]:
        if option.kind == "number":
            return {"low": option.low, "high": option.high, "explanation": option.explanation}
        words = option.words.items()
        return {"values": [{"value": v, "label": a, "explanation": b} for v, (a, b) in words]}

    common = ("name", "kind", "group", "label", "default")
    return [{key: getattr(o, key) for key in common} | details(o) for o in OPTIONS.values()]
