"""One game at a table: whose move is awaited, for how long, and what each seat is told."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Sequence
from typing import Any

from bhabhi_env import cards
from bhabhi_env._base.errors import BotError
from bhabhi_env._bots.base import Bot
from bhabhi_env._bots.scripted import ScriptedBot
from bhabhi_env._game.game import Game
from bhabhi_env._game.view import View
from bhabhi_env._web.table import events
from bhabhi_env._web.table.house import House
from bhabhi_env._web.table.messages import Refusal
from bhabhi_env._web.table.players import Player
from bhabhi_env._web.table.settings import PACES, Settings
from bhabhi_env._web.table.showing import position
from bhabhi_env._web.table.words import why_not

_log = logging.getLogger("bhabhi.table")

# Multiples of the pace.
_AFTER_TRICK = 2.2  # time to watch a trick being settled
_AFTER_DEAL = 1.8
_BOTS_ONLY = 0.45  # once every person has got away
_HESITATION = 3.0  # seconds, on average


class Match:
    """Every change happens on the event loop without a pause, so moves cannot interleave."""

    def __init__(
        self,
        house: House,
        settings: Settings,
        players: Sequence[Player],
        levels: Sequence[str],
        dice: random.Random,
        first_turn: int,
        on_end: Callable[[Sequence[Player]], None],
    ) -> None:
        self.settings, self.players, self.levels = settings, list(players), list(levels)
        self.turn = first_turn  # a move names the turn that it is for, so a stale one shows
        self._house, self._dice, self._on_end = house, dice, on_end
        self._game = Game(settings.rules, dice.getrandbits(128))
        self._names = [player.name for player in players]
        self._people = [seat for seat, player in enumerate(players) if not player.is_bot]
        self._views = {seat: self._game.view(seat) for seat in self._people}
        self._bots = [house.bot_at(level, dice.getrandbits(63)) for level in levels]
        self._task: asyncio.Task[None] | None = None
        self._deadline: float | None = None

    @property
    def over(self) -> bool:
        return self._game.over

    @property
    def hints(self) -> bool:
        """Hints are for games against bots alone."""
        return len(self._people) == 1

    def start(self) -> None:
        self._await_move(_AFTER_DEAL)
        for seat, view in self._views.items():
            self._show(seat, [events.dealt(view)])

    def stop(self) -> None:
        if self._task is not None and self._task is not asyncio.current_task():
            self._task.cancel()
        self._task = self._deadline = None

    def show(self, player: Player) -> None:
        """Send the position as it stands, to one who has just connected."""
        if player in self.players:
            self._show(self.players.index(player), [])

    def changed_hands(self, player: Player) -> None:
        """A bot has taken over from `player`, or given the seat back."""
        seat = self._game.to_move
        if seat is not None and self.players[seat] is player:
            self._await_move()
            for other, view in self._views.items():
                if view.to_move is not None:  # the timer changed, which is news only to these
                    self._show(other, [])

    def view_for(self, player: Player, turn: int) -> View:
        """The view in which `player` is to move, if `turn` is the present one."""
        if player not in self.players:
            raise Refusal("not_playing", "You are not in this game. You join at the next deal.")
        view = self._views[self.players.index(player)]
        if self.over:
            raise Refusal("stale", "The game is over.")
        if turn != self.turn:
            raise Refusal("stale", "That turn has passed, so nothing more was played.")
        if view.to_move != view.seat:
            raise Refusal("not_your_turn", "It is not your turn.")
        return view

    def move(self, player: Player, turn: int, move: int) -> None:
        if reason := why_not(self.view_for(player, turn), move):
            raise Refusal("illegal", reason)
        self._play(move)

    def _play(self, move: int, note: str | None = None) -> None:
        """Make a legal move. `note` is what befell the mover first, as in "ran out of time"."""
        mover = self._game.to_move or 0
        self._game.play(move)
        self.turn += 1
        before, self._views = self._views, {seat: self._game.view(seat) for seat in self._people}
        settled = move != cards.TAKE and not self._views[self._people[0]].trick
        self._await_move(_AFTER_TRICK if settled else 1)
        if self.over:
            self._on_end([self.players[seat] for seat in self._game.places])
        for seat, view in self._views.items():
            if self.players[seat].outbox is not None:
                subject = "You" if seat == mover else self._names[mover]
                notes = [{"kind": "note", "text": f"{subject} {note}."}] if note else []
                self._show(seat, notes + events.events_between(before[seat], view, self._names))

    def _show(self, seat: int, news: list[events.Event]) -> None:
        seconds = None if self._deadline is None else max(self._deadline - time.monotonic(), 0)
        message: dict[str, Any] = {"type": "game", "turn": self.turn, "events": news}
        message |= position(self._views[seat], self._names, seconds)
        if self.over:
            message["record"] = self._game.record() | {"meta": {"seats": self._names}}
        self.players[seat].send(message)

    def _await_move(self, beats: float = 1) -> None:
        self.stop()
        seat, scale = self._game.to_move, self._house.limits.time_scale
        if seat is None:
            return
        if self.players[seat].plays_itself:
            self._task = asyncio.create_task(self._bot_moves(seat, self._pause(beats) * scale))
        elif self.settings.timer:
            self._deadline = time.monotonic() + self.settings.timer * scale
            self._task = asyncio.create_task(self._time_out(self.settings.timer * scale))

    def _pause(self, beats: float) -> float:
        views = list(self._views.values())
        pause = PACES[self.settings.pace] * beats
        if all(view.seat in view.places for view in views):
            return pause * _BOTS_ONLY
        if len(views) > 1 and any(view.to_move is None for view in views):
            return hesitation(pause, self.settings.timer)
        return pause

    async def _bot_moves(self, seat: int, pause: float) -> None:
        # The bot thinks during its pause, so the wait does not show whether it had a choice.
        due, view, note = time.monotonic() + pause, self._game.view(seat), None
        try:
            move = await self._ask(self._bots[seat], view)
        except Exception:
            # The error may quote the bot's hand, so only the server's log gets it.
            _log.exception("the bot failed, and 'counter' takes its seat for this game")
            self._bots[seat] = ScriptedBot("counter", self._dice.getrandbits(63))
            move = self._bots[seat].choose(view)
            note = "had a fault, so a scripted bot plays on in that seat"
        await asyncio.sleep(due - time.monotonic())
        self._play(move, note)

    async def _ask(self, bot: Bot, view: View) -> int:
        move = await self._house.choose(bot, view)
        if move not in view.legal_moves:
            raise BotError(f"bot {bot.name!r} chose the illegal move {move!r} in {view!r}")
        return int(move)

    async def _time_out(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        playable = [move for move in self._game.legal_moves() if move != cards.TAKE]
        self._play(self._dice.choice(playable), "ran out of time")


def hesitation(pause: float, timer: int) -> float:
    """How long a bot waits to lead a hidden ace of spades among people.

    It may take any time that a person may, so the wait does not tell them who holds it.
    """
    wait = pause + random.SystemRandom().expovariate(1 / _HESITATION)
    return min(wait, timer) if timer else wait
