"""Writes the presets and the options into the protocol's JSON Schema. Run it after adding one."""

import json
import re
from pathlib import Path
from typing import Any

from bhabhi_env._base.options import OPTIONS, PRESETS, Option

SCHEMA = Path(__file__).parents[1] / "bhabhi_env" / "_protocol" / "schema.json"
_PRESETS = re.compile(r'(?<=\n    "preset": ).*(?=,\n)')
_OPTIONS = re.compile(r'(?s)(?<="preset": \{"\$ref": "#/\$defs/preset"\},\n).*?(?=\n      \})')


def updated(text: str) -> str:
    lines = (f'        "{name}": {json.dumps(_rule(option))}' for name, option in OPTIONS.items())
    text = _PRESETS.sub(json.dumps({"enum": [*PRESETS, None]}), text)
    return _OPTIONS.sub(",\n".join(lines), text)


def _rule(option: Option) -> dict[str, Any]:
    if option.kind == "number":
        return {"type": ["integer", "null"], "minimum": option.low, "maximum": option.high}
    if option.kind == "switch":
        return {"type": ["boolean", "null"]}
    return {"enum": [*option.values, None]}


if __name__ == "__main__":
    SCHEMA.write_text(updated(SCHEMA.read_text("utf-8")), "utf-8")
