"""The options of the game, and the presets that name common combinations."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from bhabhi_env._base.errors import BhabhiError, unknown, whole_number

MAX_PLAYERS = 12
MAX_PLAYERS_ONE_DECK = 8
MOVES_PER_DECK = 1_000
MAX_MOVES = 1_000_000

CHOICES = {
    "deal": ("clockwise", "ace_holder"),
    "first_trick": ("normal", "waived"),
    "tochoo": ("ends_trick", "completes_trick"),
    "last_card": ("draws", "escapes"),
    "objective": ("survive", "rank"),
}
SWITCHES = ("shootout", "take_hand", "show_counts", "hide_ace")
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


@dataclass(frozen=True, init=False)
class Rules:
    """An immutable set of options. Those left out are as in the `getaway` preset.

    `decks` defaults to 1, or 2 above 8 players, and `max_moves` to 1,000 a deck.
    """

    players: int = 4
    decks: int = 1
    deal: str = "clockwise"
    first_trick: str = "normal"
    tochoo: str = "ends_trick"
    last_card: str = "draws"
    shootout: bool = False
    take_hand: bool = False
    objective: str = "survive"
    show_counts: bool = True
    hide_ace: bool = False
    max_moves: int = MOVES_PER_DECK

    def __init__(
        self,
        /,
        players: int = 4,
        *,
        decks: int | None = None,
        max_moves: int | None = None,
        **options: str | bool,
    ) -> None:
        players = whole_number("players", players, 2, MAX_PLAYERS)
        decks = _usual_decks(players) if decks is None else whole_number("decks", decks, 1, 2)
        if decks < _usual_decks(players):
            raise BhabhiError(
                f"{players} players need decks=2: one deck seats at most {MAX_PLAYERS_ONE_DECK}"
            )
        if max_moves is None:
            max_moves = MOVES_PER_DECK * decks
        values = {field.name: field.default for field in fields(self)}
        values |= {name: _checked(name, value) for name, value in options.items()}
        values["max_moves"] = whole_number("max_moves", max_moves, 1, MAX_MOVES)
        vars(self).update(values, players=players, decks=decks)

    @classmethod
    def preset(cls, name: str, /, **options: Any) -> "Rules":
        """A named preset, with any options changed."""
        if not isinstance(name, str) or name not in PRESETS:
            raise BhabhiError(unknown("preset", name, PRESETS))
        return cls(**(PRESETS[name] | options))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Rules":
        """Rules from `{"preset": name, option: value, ...}`, as records hold them."""
        options = {str(key): value for key, value in data.items()}
        return cls.preset(options.pop("preset", "getaway"), **options)

    def to_dict(self) -> dict[str, Any]:
        """The nearest preset, the number of players and the options that differ from it."""
        mine = self._options()
        changes = [
            {"preset": name, "players": self.players}
            | {key: value for key, value in mine.items() if getattr(base, key) != value}
            for name, base in _PRESET_RULES.items()
        ]
        nearest = min(changes, key=len)
        return nearest | {key: mine[key] for key in ("decks", "max_moves") if key in mine}

    def replace(self, /, **options: Any) -> "Rules":
        """A copy with options changed. A default `decks` or `max_moves` follows the new table."""
        return Rules(**(self._options() | options))

    def _options(self) -> dict[str, Any]:
        options = asdict(self)
        if self.decks == _usual_decks(self.players):
            del options["decks"]
        if self.max_moves == MOVES_PER_DECK * self.decks:
            del options["max_moves"]
        return options


OPTIONS = tuple(field.name for field in fields(Rules))
RulesLike = Rules | str | Mapping[str, Any]


def as_rules(rules: RulesLike | None = None, /, **options: Any) -> Rules:
    """Rules from a `Rules`, a preset's name or a dict, with `options` on top."""
    if isinstance(rules, Rules):
        return rules.replace(**options) if options else rules
    if rules is None or isinstance(rules, str):
        return Rules.preset("getaway" if rules is None else rules, **options)
    if isinstance(rules, Mapping):
        return Rules.from_dict({**rules, **options})
    raise BhabhiError(f"rules must be a Rules, a preset's name or a dict, not {rules!r}")


def _usual_decks(players: int) -> int:
    return 1 if players <= MAX_PLAYERS_ONE_DECK else 2


def _checked(name: str, value: object) -> str | bool:
    if name in CHOICES:
        if not isinstance(value, str) or value not in CHOICES[name]:
            raise BhabhiError(unknown(f"{name} value", value, CHOICES[name]))
        return str(value)
    if name not in SWITCHES:
        raise BhabhiError(unknown("option", name, OPTIONS))
    if not isinstance(value, bool | np.bool_):
        raise BhabhiError(f"{name} must be true or false, not {value!r}")
    return bool(value)


_PRESET_RULES = {name: Rules.preset(name) for name in PRESETS}
