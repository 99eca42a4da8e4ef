"""A table's rules in words for a player. What each option means comes from its declaration."""

import re

from bhabhi_env._base.options import OPTIONS, PRESETS, Option, Value
from bhabhi_env._game.rules import Rules

HOUSE_RULES = tuple(name for name, option in OPTIONS.items() if option.group == "house")

_BASICS = (
    "Get rid of your cards. The last player left is the Bhabhi.",
    "The holder of the ace of spades opens. Follow suit if you can. Aces are high, and the highest "
    "card of the led suit is on top and leads next.",
    "If you cannot follow, play any card. That is a tochoo, and whoever is on top picks up the "
    "whole trick. A trick with no tochoo is discarded.",
)


def rules_title(rules: Rules) -> str:
    """The nearest preset, and whether a house rule departs from it."""
    options = rules.to_dict()
    changed = any(name in options for name in HOUSE_RULES)
    return f"{options['preset'].capitalize()}{', with house rules' if changed else ''}"


def rules_in_words(rules: Rules) -> list[str]:
    told = (option for option in OPTIONS.values() if _needs_telling(option, rules))
    return [*_BASICS, *(_sentence(option, getattr(rules, option.name)) for option in told)]


def plainly(message: str) -> str:
    """An error of the engine's, with each `decks=2` in it as the form would show it."""

    def labelled(found: re.Match[str]) -> str:
        option = OPTIONS[found[1]]
        labels = {str(value).lower(): label for value, (label, _) in option.words.items()}
        return f"“{option.label}: {labels.get(found[2].lower(), found[2])}”"

    return re.sub(rf"\b({'|'.join(OPTIONS)})=(\w+)", labelled, message)


def _needs_telling(option: Option, rules: Rules) -> bool:
    """Whatever is unusual, and each choice on which the presets disagree."""
    if option.name == "players":
        return False
    if option.group == "limit":
        return option.name in rules.to_dict()
    disputed = option.kind == "choice" and any(option.name in one for one in PRESETS.values())
    return disputed or getattr(rules, option.name) != option.default


def _sentence(option: Option, value: Value) -> str:
    if option.kind == "number":
        return option.explanation.format(value=f"{value:,}")
    return option.words[value][1]
