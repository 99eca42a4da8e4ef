"""Finding the files that ship with the package, and writing files safely."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from bhabhi_env._errors import BhabhiError


def shipped(folder: str) -> Path:
    """`configs` or `checkpoints`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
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
        partial.replace(path)
    except OSError as error:
        raise BhabhiError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
