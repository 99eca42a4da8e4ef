"""Seeded requests, and the moves with which the first release's champion answered them.

To write the stored sample again, or a wider one, put that release first on the path:

    PYTHONPATH=RELEASE python tests/released_moves.py [GAMES FILE]
"""

import json
import random
import sys
import zlib
from pathlib import Path

from bhabhi_env import Game, Rules, cards, load_bot

STORED = Path(__file__).parent / "data" / "released-moves.json"
WRONG = "--"  # for a request that the release refused or misread
_HOUSE_RULES = {
    "deal": ("clockwise", "ace_holder"),
    "first_trick": ("normal", "waived"),
    "tochoo": ("ends_trick", "completes_trick"),
    "last_card": ("draws", "escapes"),
    "take_hand": (True, False),
    "show_counts": (False,),
}


def requests(games):
    """Each request, and the keys that would leave nothing to infer. Early tricks count most."""
    for seed in range(games):
        rng, players = random.Random(seed), 2 + seed % 11
        options = {"preset": rng.choice(["getaway", "bhaabi", "thulla", "punjab"])}
        options |= {key: rng.choice(of) for key, of in _HOUSE_RULES.items() if rng.random() < 0.15}
        options |= {"players": players} | ({"decks": 2} if rng.random() < 0.2 else {})
        rules = Rules.from_dict(options)
        hands = None
        if rng.random() < 0.25:  # another seat is dealt first
            deck = rng.sample([*range(52)] * rules.decks, 52 * rules.decks)
            first = rng.randrange(12)
            hands = [deck[(first + seat) % players :: players] for seat in range(players)]
        game = Game(rules, seed, hands)
        for moves in range(300):
            if game.over:
                break
            if rng.random() < (0.5 if moves < 2 * players else 0.1):
                yield _request(game.view(game.to_move), options, rng)
            legal = game.legal_moves()
            game.play(rng.choice(legal if rng.random() < 0.1 else legal[:-1] or legal))


def _request(view, options, rng):
    def texts(moves):
        return [*map(cards.text, moves)]

    def turns(moves):
        return [{"seat": seat, "move": cards.text(move)} for seat, move in moves]

    request = {"rules": options, "seat": view.seat, "hand": texts(view.hand)}
    told = {"counts": [*view.counts], "opening": view.opening}
    if rng.random() < 0.15:
        request["legal"] = texts(view.legal_moves)
    if rng.random() < 0.15:
        request |= {"level": rng.choice(["easy", "medium", "hard"]), "seed": rng.getrandbits(32)}
    if rng.random() < 0.35:
        counts = {"counts": told["counts"]} if rng.random() < 0.4 else {}
        return request | counts | {"history": turns(view.history)}, told
    optional = {
        "discards": texts(view.discards),
        "known": [*map(texts, view.known)],
        "voids": [[cards.SUITS[suit] for suit in suits] for suits in view.voids],
        "drawn": view.drawn is not None,
    }
    request |= {key: value for key, value in optional.items() if rng.random() < 0.4}
    return request | {"counts": told["counts"], "trick": turns(view.trick)}, told


def digest(asked):
    return zlib.crc32(json.dumps(asked).encode())


def _right_move(bot, request, told):
    """The reply's move, if telling the bot more would change neither it nor the bot's opinion."""
    reply, informed = bot.answer(request), bot.answer(request | told)
    right = "card" in reply and all(
        reply[key] == informed.get(key) for key in ("card", "candidates")
    )
    return reply["card"] if right else WRONG


if __name__ == "__main__":
    count, path = (int(sys.argv[1]), Path(sys.argv[2])) if sys.argv[1:] else (110, STORED)
    champion, asked = load_bot("champion"), [*requests(count)]
    answers = " ".join(_right_move(champion, *pair) for pair in asked)
    sample = {"games": count, "requests": digest(asked), "moves": answers}
    path.write_text(json.dumps(sample, indent=1) + "\n", "utf-8")
