"""Writing a plot to a file."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bhabhi_env._base.errors import BhabhiError, require
from bhabhi_env._base.files import checked_output, replacing

_FORMATS = ("png", "svg", "pdf")


def checked_plot(name: str | os.PathLike[str], overwrite: bool) -> Path:
    """The path of a plot, if one can be drawn and written there."""
    path = checked_output(name, overwrite)
    if path.suffix[1:].lower() not in _FORMATS:
        raise BhabhiError(f"cannot write {name}: a plot's name ends in .png, .svg or .pdf")
    require("matplotlib", "plot")
    return path


@contextlib.contextmanager
def drawing(path: Path, inches: tuple[float, float]) -> Iterator[Any]:
    """A matplotlib figure, which is written when the block ends."""
    # A bare figure needs no display, and leaves the state of the caller's pyplot alone.
    figure = require("matplotlib.figure", "plot").Figure(inches, layout="constrained")
    yield figure
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
