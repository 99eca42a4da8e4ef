"""People's names: which are allowed, which are the same, and how one sits in a sentence."""

import re
import unicodedata

from bhabhi_env._web.table.limits import Limits
from bhabhi_env._web.table.messages import Refusal

# Invisible, but Urdu, Punjabi and emoji need the joiners, and mixed scripts the direction marks.
_INVISIBLE = re.compile("[\u200c-\u200f\u061c]")
_WRAPPERS = re.compile("[\u202a-\u202c\u2066-\u2069]")  # come with a name copied from a chat


def checked_name(text: str, limits: Limits) -> str:
    """A name with its spaces tidied. Markup is fine: the page shows every name as text."""
    name = " ".join(unicodedata.normalize("NFC", _WRAPPERS.sub("", text)).split())
    categories = [unicodedata.category(char) for char in _INVISIBLE.sub("", name)]
    if any(category in ("Cc", "Cf", "Cs") for category in categories):
        raise Refusal("name", "A name cannot hold control characters.")
    if not any(category[0] in "LNPS" for category in categories):
        raise Refusal("name", "Type a name, so that the others know who you are.")
    if len(name) > limits.name_length:
        raise Refusal("name", f"A name may have at most {limits.name_length} characters.")
    if as_read(name) == "you":
        raise Refusal("name", "The table calls each player “you”, so choose another name.")
    return name


def as_read(name: str) -> str:
    """Equal for names that a reader could not tell apart."""
    return " ".join(_INVISIBLE.sub("", name).casefold().split())


def isolated(name: str) -> str:
    """The name for a sentence: one that runs from right to left must not turn its neighbours."""
    turns = any(unicodedata.bidirectional(char) in ("R", "AL", "AN") for char in name)
    return f"\u2068{name}\u2069" if turns else name
