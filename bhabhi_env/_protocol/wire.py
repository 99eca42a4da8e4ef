"""Requests and replies as bytes."""

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NoReturn

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._base.text import NOT_TEXT, decoded, line_reader
from bhabhi_env._protocol.messages import RequestError, refusal, show
from bhabhi_env._protocol.values import MAX_DEPTH

MAX_BYTES = 1 << 20


def loads(data: bytes | None) -> Any:
    """The value of one JSON text. `None` stands for one that was too large to read."""
    if data is None:
        raise RequestError(None, f"the request is larger than {MAX_BYTES:,} bytes")
    try:
        return json.loads(decoded(data), object_pairs_hook=_object, parse_constant=_constant)
    except RequestError:
        raise
    except RecursionError:
        raise refusal(None, "too_deep", limit=MAX_DEPTH) from None
    except UnicodeDecodeError:
        raise RequestError(None, "the request is not text in UTF-8") from None
    except json.JSONDecodeError as error:
        raise RequestError(None, f"the request is not JSON: {error}") from None
    except ValueError:
        raise RequestError(None, "the request holds a number with too many digits") from None


def dumps(value: Any) -> bytes:
    """One line of JSON, in ASCII so that no console or pipe can spoil it."""
    return json.dumps(value, allow_nan=False).encode()


def lines(stream: IO[bytes]) -> Iterator[bytes | None]:
    """The lines that are not blank, as they arrive; `None` at once for one that is too large."""
    read_line = line_reader(stream)
    try:
        while line := read_line(MAX_BYTES + 2):
            if len(line.rstrip(b"\r\n")) > MAX_BYTES:
                yield None
                while line and not line.endswith(b"\n"):
                    line = read_line(MAX_BYTES)
            elif line.removeprefix(codecs.BOM_UTF8).strip():
                yield line
    except UnicodeError:  # in UTF-16, where the next line cannot be found
        raise BhabhiError(f"the input {NOT_TEXT}") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise RequestError(None, f"an object in the request has the key {show(key)} twice")
    return found


def _constant(name: str) -> NoReturn:
    raise RequestError(None, f"the request is not JSON: it holds {name}")
