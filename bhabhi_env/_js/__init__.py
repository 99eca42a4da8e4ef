"""Export to JavaScript: one file, put together from the files in src/."""

from pathlib import Path

from bhabhi_env._base.files import write_atomically
from bhabhi_env._bots.base import Bot
from bhabhi_env._js.bundle import Flavour, bundle
from bhabhi_env._js.models import describe
from bhabhi_env._js.types import declarations

_TYPES = {".mjs": ".d.mts", ".cjs": ".d.cts"}


def export_js(bot: Bot, path: Path, flavour: Flavour = "module") -> list[Path]:
    """Write the bot, and its TypeScript types beside it. Gives both paths."""
    code = bundle(describe(bot), flavour)
    types = path.with_suffix(_TYPES.get(path.suffix.lower(), ".d.ts"))
    write_atomically(path, code.encode())
    write_atomically(types, declarations(flavour).encode())
    return [path, types]
