"""The move protocol: one stateless request gives one reply. docs/protocol.md describes it.

`request` reads the form; `history` and `snapshot` make a view of it; `reading` settles what it
leaves open; `reply` asks the bot.
_js/ has the same steps, file for file.
"""

from bhabhi_env._protocol.reply import answer

__all__ = ["answer"]
