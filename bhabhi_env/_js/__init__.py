"""Export to JavaScript: one ES module, put together from the files in src/."""

from pathlib import Path

from bhabhi_env._base.files import write_atomically
from bhabhi_env._bots.base import Bot
from bhabhi_env._js.bundle import bundle
from bhabhi_env._js.models import describe
from bhabhi_env._js.types import declarations


def export_js(bot: Bot, path: Path) -> list[Path]:
    """Write the module, and its TypeScript types beside it. Gives both paths."""
    module = bundle(describe(bot))
    types = path.with_suffix(".d.mts" if path.suffix.lower() == ".mjs" else ".d.ts")
    write_atomically(path, module.encode())
    write_atomically(types, declarations().encode())
    return [path, types]
