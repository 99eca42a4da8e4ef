"""Joins the files in src/ into one ES module.

Each file becomes a function scope. Besides `./file.js` it may import from `python:MODULE`, a
module of this package whose constants are written in, so that no table or offset exists twice;
and `MODEL` from `export:`, which is the network.
"""

import dataclasses
import importlib
import json
import re
from importlib import resources
from pathlib import Path
from typing import Any

from bhabhi_env import observation
from bhabhi_env._base.options import Option
from bhabhi_env._base.version import __version__

FORMAT = 1
_IMPORT = re.compile(r'^import \{([^}]*)\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:function|const|class) (\w+))", re.MULTILINE)


def source(name: str) -> str:
    return resources.files(__package__).joinpath("src", name).read_text("utf-8")


def bundle(model: dict[str, Any]) -> str:
    scopes: dict[str, str] = {}

    def imported(found: re.Match[str]) -> str:
        names, origin = re.findall(r"\w+", found[1]), found[2]
        if origin == "export:":
            return f"const MODEL = {json.dumps(model)};\n"
        if origin.startswith("python:"):
            module = importlib.import_module(f"bhabhi_env.{origin.removeprefix('python:')}")
            values = (json.dumps(getattr(module, name), default=_plain) for name in names)
            return "".join(f"const {n} = {v};\n" for n, v in zip(names, values, strict=True))
        return f"const {{ {', '.join(names)} }} = {include(Path(origin).stem)};\n"

    def include(name: str) -> str:
        if name not in scopes:
            text = _IMPORT.sub(imported, source(f"{name}.js"))
            body = f"{_EXPORT.sub('', text)}\nreturn {{ {', '.join(_EXPORT.findall(text))} }};"
            scopes[name] = f"const ${name} = (() => {{\n{body}\n}})();\n"
        return f"${name}"

    main = include("reply")
    heading = (
        f"// A Bhabhi bot: choose(request) gives a move. From bhabhi-env {__version__} (MIT).\n"
        f"// Export format {FORMAT}, observation version {observation.VERSION}.\n"
    )
    return "\n".join([heading, *scopes.values(), f"export const choose = {main}.choose;\n"])


def _plain(value: Any) -> Any:
    if isinstance(value, Option):
        kept = {key: getattr(value, key) for key in ("name", "kind", "group", "low", "high")}
        return kept | {"values": list(value.words)}
    return value.pattern if isinstance(value, re.Pattern) else dataclasses.asdict(value)
