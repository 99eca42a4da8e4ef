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
