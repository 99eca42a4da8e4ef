"""Joins the files in src/ into one: an ES module, a CommonJS module or a plain script.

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
from typing import Any, Literal

from bhabhi_env import observation
from bhabhi_env._base.options import Option
from bhabhi_env._base.version import __version__

Flavour = Literal["module", "commonjs", "script"]

FORMAT = 1
# How every release's export begins and ends. A file with a user's code before or after is theirs.
AN_EXPORT = re.compile(
    rb"\A// A Bhabhi bot: choose\(request\) gives a move\. From bhabhi-env .*"
    rb"\nreturn \$main;\s+\}\)\(\);\s*(module\.exports = \{[\w, ]*\};\s*)?\Z",
    re.DOTALL,
)
_OFFERED = "choose, chooseJson, withModel"  # by src/main.js
_IMPORT = re.compile(r'^import \{([^}]*)\} from "([^"]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|const|class) (\w+))", re.MULTILINE)


def source(name: str) -> str:
    return resources.files(__package__).joinpath("src", name).read_text("utf-8")


def bundle(model: dict[str, Any], flavour: Flavour) -> str:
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

    main = include("main")
    heading = (
        f"// A Bhabhi bot: choose(request) gives a move. From bhabhi-env {__version__} (MIT).\n"
        f"// Export format {FORMAT}, observation version {observation.VERSION}.\n"
    )
    whole = "\n".join(["(() => {", '"use strict";', *scopes.values(), f"return {main};\n}})();\n"])
    before, after = {
        "module": (f"export const {{ {_OFFERED} }}", ""),
        "commonjs": (f"const {{ {_OFFERED} }}", f"module.exports = {{ {_OFFERED} }};\n"),
        "script": ("var Bhabhi", ""),  # unlike a constant, it is a property of the global object
    }[flavour]
    return f"{heading}\n{before} = {whole}{after}"


def _plain(value: Any) -> Any:
    if isinstance(value, Option):
        kept = {key: getattr(value, key) for key in ("name", "kind", "low", "high")}
        return kept | {"values": list(value.words)}
    return value.pattern if isinstance(value, re.Pattern) else dataclasses.asdict(value)
