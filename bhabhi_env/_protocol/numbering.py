"""An app's own values for ranks, suits or whole cards."""

from dataclasses import dataclass

from bhabhi_env._protocol.messages import refusal, show
from bhabhi_env._protocol.values import as_list, as_object, key_of

LENGTHS = {"ranks": 13, "suits": 4, "cards": 52}


@dataclass(frozen=True)
class Numbering:
    """Each part that was sent, as the key of each value in the standard order."""

    ranks: list[str] | None = None
    suits: list[str] | None = None
    cards: list[str] | None = None
    worded: bool = True  # whether ranks are text, rather than numbers


STANDARD = Numbering()


def read_numbering(value: object) -> Numbering:
    given = as_object(value, "numbering", LENGTHS, "numbering.")
    if not given:
        return STANDARD
    if "cards" in given and "ranks" in given:
        raise refusal("numbering", "two_numberings")
    keys = {part: _keys(given[part], part) for part in LENGTHS if part in given}
    worded = "ranks" not in given or any(isinstance(rank, str) for rank in given["ranks"])
    return Numbering(**keys, worded=worded)


def _keys(value: object, part: str) -> list[str]:
    field = f"numbering.{part}"
    items = as_list(value, field)
    if len(items) != LENGTHS[part]:
        raise refusal(field, "numbering_length", wanted=LENGTHS[part], length=len(items))
    keys: list[str] = []
    for index, item in enumerate(items):
        key = key_of(item)
        if key is None or key in keys:
            problem = "not_value" if key is None else "value_twice"
            raise refusal(f"{field}[{index}]", problem, value=show(item), part=part)
        keys.append(key)
    return keys
