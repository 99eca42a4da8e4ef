"""Games that freeze the deal, the scripted bots and the observation.

After a change that is meant, write them again with  python tests/playthroughs.py
"""

import hashlib
import json
import random
from pathlib import Path

from bhabhi_env import Batch, Game, Rules, encode, load_bot
from bhabhi_env._bots.scripted import SCRIPTS
from random_games import random_rules

PATH = Path(__file__).parent / "data" / "playthroughs.json"
TABLES = {"getaway": 4, "bhaabi": 5, "thulla": 9, "punjab": 3}


def playthrough(name):
    """One readable game for each preset, and digests of many more under random options."""
    bot, found = load_bot(name, seed=1), {}
    observations, moves = hashlib.sha256(), hashlib.sha256()
    for preset, players in TABLES.items():
        game = Game(Rules.preset(preset, players=players, max_moves=200), seed=players)
        while not game.over:
            observations.update(encode(game.view(0))[0].tobytes())
            game.play(bot.choose(game.view(game.to_move)))
        found[preset] = f"{' '.join(game.record()['moves'])} -> {game.places}"
    batch = Batch([random_rules(random.Random(seed)) for seed in range(64)], 64, seed=1)
    for _ in range(300):
        actions = bot.choose_batch(batch)
        moves.update(bytes(actions.tolist()))
        observations.update(batch.observations.tobytes() + batch.masks.tobytes())
        batch.step(actions)
    return found | {"moves": moves.hexdigest()[:16], "observations": observations.hexdigest()[:16]}


if __name__ == "__main__":
    played = {name: playthrough(name) for name in SCRIPTS}
    PATH.write_text(json.dumps(played, indent=1) + "\n", "utf-8", newline="\n")
