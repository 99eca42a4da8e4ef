"""Reading files of records: JSON Lines, or JSON that holds a record or a list of them."""

import codecs
import contextlib
import io
import itertools
import json
import os
import re
from collections.abc import Iterator
from typing import IO, Any

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._game.game import Game

_TEXT = re.compile(r"[^\s\ufeff]")  # files that were joined keep a byte-order mark each


def read_records(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """The records in the file at `path`, one at a time, each checked by replaying it.

    The file is JSON Lines, or JSON that holds one record or a list. A damaged record raises
    `BhabhiError` with its line number, once those before it have been yielded.
    """
    for place, record in located_records(path):
        with blaming(place):
            Game.replay(record)
        yield record


def located_records(path: str | os.PathLike[str]) -> Iterator[tuple[str, Any]]:
    """Each record in the file, unchecked, after words that say where it is."""
    if not isinstance(path, str | os.PathLike):
        raise BhabhiError(f"expected the name of a file of records, not {type(path).__name__}")
    name, found = os.fspath(path), False
    try:
        with open(os.path.expanduser(name), "rb") as file:
            # Windows PowerShell redirects output as UTF-16.
            wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(file, "utf-16" if wide else "utf-8-sig", "replace") as text:
                for line, value in _values(name, text):
                    listed = isinstance(value, list)
                    for index, record in enumerate(value if listed else [value], 1):
                        found = True
                        yield f"{name}, line {line}" + listed * f", record {index}", record
    except OSError as error:
        raise BhabhiError(f"cannot read {name}: {error.strerror or error}") from None
    if not found:
        raise BhabhiError(f"{name} holds no records")


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    """Put `place` in front of the message of a `BhabhiError` that the block raises."""
    try:
        yield
    except BhabhiError as error:
        raise type(error)(f"{place}: {error}") from None


def _values(name: str, file: IO[str]) -> Iterator[tuple[int, Any]]:
    """Each JSON value, after the number of its first line. JSON Lines are streamed."""
    filled = ((number, line) for number, line in enumerate(file, 1) if _TEXT.search(line))
    opening = list(itertools.islice(filled, 2))
    if len(opening) == 2 and _opens_a_document(opening[0][1], opening[1][1]):
        (start, first), (following, second) = opening
        blanks = "\n" * (following - start - 1)
        yield from _decoded(name, start, first + blanks + second + file.read())
    else:
        for number, line in itertools.chain(opening, filled):
            yield from _decoded(name, number, line)


def _opens_a_document(first: str, second: str) -> bool:
    """Whether two lines begin JSON of many lines, and not JSON Lines with one of them damaged."""
    is_record = second.startswith("{") and _is_json(second)
    return first.strip() == "[" or not (_is_json(first) or is_record)


def _decoded(name: str, line: int, text: str) -> Iterator[tuple[int, Any]]:
    decoder, text, start, end = json.JSONDecoder(), text.rstrip(), 0, 0
    while found := _TEXT.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line += text.count("\n", start, error.pos)
            reason = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise BhabhiError(f"{name}, line {line}: this is not JSON: {reason}") from None
        except (ValueError, RecursionError):
            raise BhabhiError(
                f"{name}, line {line}: this is no record: it nests too deeply or has a huge number"
            ) from None
        yield line, value


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
