"""Finding the files that ship with the package, and writing files safely."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from bhabhi_env._base.errors import BhabhiError

# Windows refuses to replace a file that a reader or a virus scanner has open: seconds to wait.
_PAUSES = (0.05, 0.2, 0.5, 1, 2, 4) if os.name == "nt" else ()


def shipped(folder: str) -> Path:
    """`configs` or `checkpoints`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    inside = package / "_shipped" / folder
    return inside if inside.is_dir() else package.parent / folder


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that replaces `path` whole when the block ends, or leaves it as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        raise BhabhiError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def _replace(new: Path, old: Path) -> None:
    for pause in _PAUSES:
        try:
            return os.replace(new, old)
        except PermissionError:
            time.sleep(pause)
    os.replace(new, old)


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
