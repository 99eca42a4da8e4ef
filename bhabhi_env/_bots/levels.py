"""Levels of difficulty for any bot: below `expert` it sometimes slips, and plays a random card."""

import contextlib
import threading
import weakref
import zlib
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, unknown
from bhabhi_env._bots.base import Bot
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._game.packing import random_states
from bhabhi_env._game.turns import Turns
from bhabhi_env._kernels.bits import TAKE

SLIPS = {"easy": 0.7, "medium": 0.35, "hard": 0.13, "expert": 0.0}  # the share of moves
LEVELS = tuple(SLIPS)

_WORD = 0xFFFFFFFF
_LOCKS: "weakref.WeakKeyDictionary[Bot, threading.RLock]" = weakref.WeakKeyDictionary()


def at_level(bot: Bot, level: str, seed: int | None = None) -> Bot:
    """`bot` at one of `LEVELS`. `expert` is its full strength; the others never search."""
    if not isinstance(level, str) or level not in SLIPS:
        raise BhabhiError(unknown("level", level, LEVELS))
    if not SLIPS[level]:
        return bot if seed is None else bot._reseeded(seed)
    return LevelBot(bot, level, seed)


class LevelBot(Bot):
    def __init__(self, bot: Bot, level: str, seed: int | None) -> None:
        bot = without_search(bot)
        self.bot = bot if seed is None else bot._reseeded(seed)
        self.level, self.name = level, f"{bot.name} ({level})"
        self._skips_forced = bot._skips_forced
        self._rng = np.random.default_rng(random_states(seed, 1, stream=5))

    def choose_batch(self, batch: Turns) -> Array:
        with exclusive(self.bot):
            moves = self.bot.choose_batch(batch)
        slipped = slips(self.level, batch.masks, self._rng.random((batch.size, 2)))
        return np.where(slipped < 0, moves, slipped)

    def _reseeded(self, seed: int | None) -> Bot:
        return LevelBot(self.bot, self.level, seed)


def slips(level: str, masks: Array, rolls: Array) -> Array:
    """For each position and its two uniform rolls: the card played by mistake, or -1."""
    so_far = masks[:, :TAKE].cumsum(axis=1)
    choices = so_far[:, -1]
    cards = (so_far > (rolls[:, 1] * choices)[:, None]).argmax(axis=1)
    return np.where((rolls[:, 0] < SLIPS[level]) & (choices > 0), cards, -1)


def dice(seed: int, observation: Array) -> list[int]:
    """Three 32-bit numbers that JavaScript computes too (CRC-32, then MurmurHash3's mixer).

    They depend on the position, so that one seed can serve a whole game.
    """
    state = zlib.crc32(str(seed).encode() + observation.tobytes())
    found = []
    for _ in range(3):
        value = state = state + 0x9E3779B9 & _WORD
        value = (value ^ value >> 16) * 0x85EBCA6B & _WORD
        value = (value ^ value >> 13) * 0xC2B2AE35 & _WORD
        found.append(value ^ value >> 16)
    return found


def without_search(bot: Bot) -> Bot:
    """The network of a bot that searches, and any other bot as it is."""
    base = getattr(bot, "base", None)
    return base if isinstance(base, NetworkBot) and hasattr(bot, "move_values") else bot


def exclusive(bot: Bot) -> contextlib.AbstractContextManager[Any]:
    """Hold this while a thread asks `bot`. Networks and search need no lock, and get none."""
    if isinstance(without_search(bot), NetworkBot):
        return contextlib.nullcontext()
    return _LOCKS.setdefault(bot, threading.RLock())
