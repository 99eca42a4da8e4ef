"""The `bhabhi` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import contextlib
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn, TextIO, cast

from bhabhi_env import __version__
from bhabhi_env._base.errors import ON_COMMAND_LINE, BhabhiError, unknown
from bhabhi_env._base.text import printable

COMMANDS = {
    "train": "train a network by self-play",
    "score": "give a bot's score on the benchmark",
    "eval": "measure how often a bot loses",
    "ladder": "play bots against each other, and rate them",
    "compare": "say whether one bot is really better than another",
    "exploit": "train a best response to a bot, and report how well it does",
    "plot": "draw the learning curves of training runs",
    "export": "write a bot as one ONNX or JavaScript file",
    "bot": "answer move requests in JSON, on standard input and output",
    "serve": "serve the move protocol, and a web app to play in",
    "play": "play in the terminal",
    "review": "grade the moves of recorded games",
    "compile": "compile every kernel now, so that no first use waits",
}
MISTAKE, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BhabhiError(f"{message} (see {self.prog} --help)")


class _PlainOutput:
    """Standard output, on which no name and nothing from a file can command the terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(printable(text, keep="\n\t"))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console that lacks a character
    before = ON_COMMAND_LINE.set(True)
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()  # so that a closed pipe or a full disk shows here, and not at exit
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (BhabhiError, OSError) as error:
        print(printable(f"bhabhi: {error}", keep="\n\t"), file=sys.stderr)
        return MISTAKE
    except MemoryError as error:
        print(f"bhabhi: out of memory. {error}".rstrip(), file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        print("bhabhi: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        ON_COMMAND_LINE.reset(before)
    return 0


def _dispatch(arguments: list[str]) -> None:
    parser = _Parser(prog="bhabhi", description="Train, measure and play Bhabhi bots.")
    parser.add_argument("--version", action="version", version=f"bhabhi {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    parsers = {
        name: commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        for name, summary in COMMANDS.items()
    }
    if not arguments or arguments[0].startswith("-"):
        parser.parse_args(arguments)
        parser.print_help()
        return
    name, *rest = arguments
    if name not in COMMANDS:
        raise BhabhiError(unknown("command", name, COMMANDS))
    command = importlib.import_module(f"{__name__}.{name}")
    command.add_arguments(parsers[name])
    args = parsers[name].parse_intermixed_args(rest)
    with contextlib.redirect_stdout(cast(TextIO, _PlainOutput(sys.stdout))):
        command.run(args)
