"""A room: its people, its host's settings, and the games played in it one after another."""

import asyncio
import itertools
import random
import secrets
import time
from collections.abc import Mapping, Sequence
from typing import Any

from bhabhi_env._game.rules import MAX_PLAYERS
from bhabhi_env._web.table.house import House
from bhabhi_env._web.table.match import Match
from bhabhi_env._web.table.messages import Refusal
from bhabhi_env._web.table.players import BOT_NAMES, Outbox, Player
from bhabhi_env._web.table.settings import Settings


class Room:
    def __init__(self, id: str, house: House, settings: Settings, dice: random.Random) -> None:
        self.id, self.settings = id, settings
        self.people: list[Player] = []
        self.match: Match | None = None
        self.active_at = time.monotonic()
        self._house, self._dice = house, dice
        self._ids = itertools.count()
        self._bots = [Player(next(self._ids), name) for name in BOT_NAMES]
        self._host: Player | None = None
        self._host_timer: asyncio.TimerHandle | None = None
        self._rounds = 0

    @property
    def playing(self) -> bool:
        return self.match is not None and not self.match.over

    @property
    def deserted(self) -> bool:
        return all(person.outbox is None for person in self.people)

    def admit(self, name: str, outbox: Outbox) -> Player:
        """Seat a new person. During a game they wait for the next deal."""
        others = self.people + (self.match.players if self.match and self.playing else [])
        if any(other.name.casefold() == name.casefold() for other in others):
            raise Refusal("name", f"Someone here is already called {name}. Choose another name.")
        if not self._make_space(self.settings.rules.players - 1):
            more = self.settings.rules.players < MAX_PLAYERS
            raise Refusal("full", f"This table is full.{' Ask the host to add a seat.' * more}")
        person = Player(next(self._ids), name, secrets.token_urlsafe(24))
        self.people.append(person)
        self._connect(person, outbox, f"{name} joined the table.")
        return person

    def readmit(self, token: str, outbox: Outbox) -> Player:
        person = next((person for person in self.people if person.holds(token)), None)
        if person is None:
            raise Refusal("no_seat", "You no longer have a seat at this table.")
        news = f"{person.name} is back." if person.outbox is None else None
        if person.outbox is not None:
            person.outbox.close("elsewhere", "Your seat is now open in another tab or window.")
        handed_over, person.handed_over = person.handed_over, False
        self._connect(person, outbox, news)
        if self.match is not None:
            if handed_over:
                self.match.changed_hands(person)
            self.match.show(person)
        return person

    def disconnect(self, person: Player) -> None:
        person.outbox = None
        if person is self._host:
            wait = self._house.limits.host_seconds
            self._host_timer = asyncio.get_running_loop().call_later(wait, self._host_is_gone)
        self._tell(f"{person.name} lost the connection.")

    def leave(self, person: Player) -> None:
        self.people.remove(person)
        person.outbox, person.handed_over = None, True
        self._tell(f"{person.name} left the table.")
        if person is self._host:
            self._host_is_gone()
        if self.match is not None:
            self.match.changed_hands(person)

    def configure(self, person: Player, changes: Mapping[str, Any]) -> None:
        self._check_host(person, "change the settings")
        if self.playing:
            raise Refusal("playing", "The settings cannot change during a game.")
        settings = self.settings.changed(changes)
        if not self._make_space(settings.rules.players):
            raise Refusal("full", f"{len(self.people)} people are here, and each needs a seat.")
        before, self.settings = self.settings.in_words(), settings
        after = settings.in_words()
        added = [line for line in after["lines"] if line not in before["lines"]]
        news = " ".join([f"{person.name} changed the rules.", *added])
        self._tell(news if after != before else None, but=person)

    def deal(self, person: Player) -> None:
        self._check_host(person, "deal")
        if self.playing:
            raise Refusal("playing", "The cards are already dealt.")
        chairs = self._chairs()
        # Seat 0 is dealt any spare card first, so that seat moves round the table.
        order = [(seat + self._rounds) % len(chairs) for seat in range(len(chairs))]
        self.match = Match(
            self._house,
            self.settings,
            [chairs[chair] for chair in order],
            [self.settings.levels[chair] for chair in order],
            self._dice,
            0 if self.match is None else self.match.turn + 1,
            self._score,
        )
        self._rounds += 1
        self._tell()
        self.match.start()

    def hand_over(self, person: Player, absent_id: int) -> None:
        """Let a bot play for an absent person, until they return."""
        self._check_host(person, "hand a seat to a bot")
        absent = next((other for other in self.people if other.id == absent_id), None)
        if absent is None or absent.outbox is not None:
            raise Refusal("present", "Only an absent player's seat can go to a bot.")
        if absent.handed_over:
            raise Refusal("stale", f"A bot already plays for {absent.name}.")
        absent.handed_over = True
        self._tell(f"A bot now plays for {absent.name}.")
        if self.match is not None:
            self.match.changed_hands(absent)

    def close(self, text: str) -> None:
        if self.match is not None:
            self.match.stop()
        if self._host_timer is not None:
            self._host_timer.cancel()
        for person in self.people:
            if person.outbox is not None:
                person.outbox.close("expired", text)
            person.outbox = None

    def _connect(self, person: Player, outbox: Outbox, news: str | None) -> None:
        person.outbox = outbox
        # A phone drops the line while its owner shares the link, so the first to sit hosts again.
        if self._host is None or person is self.people[0]:
            if news and self._host not in (None, person):
                news += f" {person.name} is the host again."
            self._host = person
        if person is self._host and self._host_timer is not None:
            self._host_timer.cancel()
        person.send({"type": "seated", "room": self.id, "token": person.token, "id": person.id})
        self._tell(news, but=person)

    def _host_is_gone(self) -> None:
        if self._host is not None and self._host.outbox is None:
            self._host = self._first_present()
            self._tell(None if self._host is None else f"{self._host.name} is now the host.")

    def _first_present(self) -> Player | None:
        return next((person for person in self.people if person.outbox is not None), None)

    def _check_host(self, person: Player, action: str) -> None:
        if person is not self._host:
            raise Refusal("not_host", f"Only the host can {action}.")

    def _make_space(self, most: int) -> bool:
        """Bring the people down to `most`, if enough of their seats have gone to bots."""
        spare = [person for person in self.people if person.handed_over]
        excess = max(len(self.people) - most, 0)
        if excess > len(spare):
            return False
        self.people = [person for person in self.people if person not in spare[:excess]]
        return True

    def _chairs(self) -> list[Player]:
        """Who would be dealt in now, clockwise: the people, then bots.

        A guest takes a bot's chair, so the other bots keep theirs, and with them their levels.
        """
        taken, guests = {person.name.casefold() for person in self.people}, len(self.people) - 1
        in_order = self._bots[guests:] + self._bots[:guests]
        bots = [bot for bot in in_order if bot.name.casefold() not in taken]
        return (self.people + bots)[: self.settings.rules.players]

    def _score(self, places: Sequence[Player]) -> None:
        for player in places:
            player.games += 1
        places[0].firsts += 1
        places[-1].losses += 1
        self._tell()

    def _tell(self, news: str | None = None, but: Player | None = None) -> None:
        """Send everyone the room as it is, and all `but` one a line of news. It holds no cards."""
        chairs, match = self._chairs(), self.match
        message = {
            "type": "room",
            "host": self._host and self._host.id,
            "settings": self.settings.to_json(),
            "rules": self.settings.in_words(),
            "chairs": _seating(chairs, self.settings.levels),
            "tally": [
                {"id": one.id, "games": one.games, "firsts": one.firsts, "losses": one.losses}
                for one in chairs
            ],
            "match": match
            and {
                "round": self._rounds,
                "over": match.over,
                "hints": match.hints,
                "timer": match.settings.timer,
                "rules": match.settings.in_words(),
                "seats": _seating(match.players, match.levels),
            },
        }
        for person in self.people:
            person.send(message | {"news": None if person is but else news})


def _seating(players: Sequence[Player], levels: Sequence[str]) -> list[dict[str, Any]]:
    return [player.to_json(level) for player, level in zip(players, levels, strict=False)]
