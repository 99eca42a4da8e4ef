"""The TypeScript types of an export."""

import json
from collections.abc import Iterable

from bhabhi_env._base.options import OPTIONS, PRESETS, Option
from bhabhi_env._js.bundle import source


def declarations() -> str:
    """src/types.d.ts, after the types that follow from the options."""
    fields = "".join(f"  /** {o.label}. */\n  {o.name}?: {_type(o)};\n" for o in OPTIONS.values())
    rules = f"export interface Rules {{\n  preset?: Preset;\n{fields}}}\n"
    return f"export type Preset = {_union(PRESETS)};\n\n{rules}\n{source('types.d.ts')}"


def _type(option: Option) -> str:
    return {"number": "number", "switch": "boolean"}.get(option.kind) or _union(option.values)


def _union(values: Iterable[object]) -> str:
    return " | ".join(map(json.dumps, values))
