"""The errors that a user's mistake raises, and helpers that word them."""

import difflib
import importlib
import numbers
from collections.abc import Iterable
from types import ModuleType


class BhabhiError(ValueError):
    """Bad input. The message names the cause, and the command prints it without a traceback."""


class IllegalMove(BhabhiError):
    """A move that the rules do not allow. The game is unchanged."""


class MissingExtra(BhabhiError, ImportError):
    """An optional dependency is not installed."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Word an unknown name, with the nearest valid one if any is close."""
    names = list(choices)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.55)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return f"unknown {kind} {name!r}: {hint}{'C' if hint else 'c'}hoose from {', '.join(names)}"


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or say why it is not one from `low` to `high`."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise BhabhiError(f"{name} must be a whole number {span}, not {value!r}")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{error.name or module} is not installed. It comes with the {extra!r} extra: "
            f'in the project\'s folder, run  python -m pip install ".[{extra}]"'
        ) from error
