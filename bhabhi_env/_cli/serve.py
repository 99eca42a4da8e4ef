"""`bhabhi serve`: the protocol over HTTP, and the web app."""

import argparse
import contextlib
import os
import re
import socket
from pathlib import Path

import platformdirs

from bhabhi_env._base.errors import BhabhiError, needing, whole_number
from bhabhi_env._base.files import checked_output
from bhabhi_env._bots.base import Bot
from bhabhi_env._bots.kinds import network_of, without_search
from bhabhi_env._bots.levels import LEVELS, at_level
from bhabhi_env._bots.policy import champion
from bhabhi_env._cli import options
from bhabhi_env._game.game import Game
from bhabhi_env._protocol.position import request_for, snapshot_of
from bhabhi_env._search.review import Reviewer
from bhabhi_env._specs.loading import load_bot
from bhabhi_env._specs.paths import pinned
from bhabhi_env._web.table.limits import Limits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bot", nargs="?", default="champion", metavar="BOT", help="default champion"
    )
    parser.add_argument("--host", default="127.0.0.1", help="default 127.0.0.1: this machine only")
    parser.add_argument("--port", type=int, default=8000, help="default 8000; 0 takes a free one")
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="let pages from there call the protocol, as in http://localhost:5173, or * for all; "
        "may be repeated",
    )
    parser.add_argument(
        "--state",
        metavar="FILE",
        help="the SQLite file that keeps the web app's rooms through a restart, or none to keep "
        "nothing; by default a file for this port in your state folder",
    )
    options.add_rules(parser, "a rule option of the web app")


def run(args: argparse.Namespace) -> None:
    with needing("serve"):
        from bhabhi_env._web.app import create_app
        from bhabhi_env._web.server import Server, players_that_fit
        from bhabhi_env._web.table.store import RoomStore
    origins = [_origin(text) for text in args.allow_origin]
    rules = options.rules(args)
    limits = Limits(connections=players_that_fit(Limits.connections))
    with (
        load_bot(args.bot, args.seed) as bot,
        _listen(args.host, args.port) as listener,
        contextlib.closing(RoomStore(_state_file(args.state, listener.getsockname()[1]))) as store,
    ):
        app = create_app(bot, rules, args.seed, origins, limits=limits, store=store)
        compile_kernels(without_search(bot))
        host = f"[{args.host}]" if ":" in args.host else args.host
        address = f"http://{host}:{listener.getsockname()[1]}"
        print(f"Serving {bot.name} at {address}", flush=True)
        print("  the web app: /   moves: POST /v1/move   the API: /docs   stop: Ctrl+C", flush=True)
        if store.path is not None:
            print(f"  rooms are kept in {store.path}", flush=True)
        elif args.state is None:
            print(
                "  rooms are not kept: your state folder cannot be written (see --state)",
                flush=True,
            )
        if limits.connections < Limits.connections:
            print(
                f"  room for {limits.connections:,} players: this process may open too few files "
                f"for {Limits.connections:,} (see ulimit -Hn)",
                flush=True,
            )
        with contextlib.suppress(KeyboardInterrupt):
            Server(app, limits).run([listener])


def _state_file(name: str | None, port: int) -> Path | None:
    if name is not None:
        return None if name == "none" else checked_output(name, overwrite=True)
    folder = platformdirs.user_state_path("bhabhi")
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True)
    # A server in a container may have no home, and should still answer requests for moves.
    return folder / f"rooms-{port}.sqlite" if os.access(folder, os.W_OK) else None


def _origin(text: str) -> str:
    origin = text.rstrip("/").lower()
    if not re.fullmatch(r"\*|null|[a-z][a-z0-9+.-]*://[^/*\s]+", origin):
        raise BhabhiError(
            f"--allow-origin takes a scheme and a host, as in http://localhost:5173, not {text!r}"
        )
    return origin


def _listen(host: str, port: int) -> socket.socket:
    address = host, whole_number("--port", port, 0, 65_535)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server(address, family=family)
    except (OSError, TypeError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise BhabhiError(
            f"cannot listen on {host}, port {port}: {reason}. Choose another --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def compile_kernels(bot: Bot) -> None:
    """So that the first caller does not wait for it. A user's own bot is not asked."""
    player = bot if network_of(bot) else load_bot(pinned("tips"))
    game = Game(seed=0)
    game.play("AS")
    view = game.view(game.to_move or 0)
    for request in (request_for(view), snapshot_of(view)):
        player.answer(request)
    at_level(player, LEVELS[0]).choose(view)  # the web app makes such moves on its event loop
    Reviewer(champion(), samples=1).values(view)  # for hints and reviews
