"""Checking where a result is to be written, before the games are played."""

import os
from pathlib import Path

from bhabhi_env._base.errors import BhabhiError


def checked_output(name: str | os.PathLike[str], overwrite: bool) -> Path:
    """The path of a file that may be written: a new one, or with `overwrite` an old one too."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise BhabhiError(f"expected the name of a file to write, not {name!r}")
    path = Path(os.path.expanduser(name))
    if os.path.exists(path) and not path.is_file():
        kind = "a folder" if path.is_dir() else "not an ordinary file"
        raise BhabhiError(f"cannot write {name}: it is {kind}")
    if os.path.exists(path) and not overwrite:
        raise BhabhiError(
            f"{name} already exists: give another name, or replace it with --overwrite "
            "(overwrite=True in Python)"
        )
    if not os.path.isdir(path.parent):
        raise BhabhiError(f"cannot write {name}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise BhabhiError(f"cannot write {name}: its folder is read-only")
    return path.resolve() if path.is_symlink() else path
