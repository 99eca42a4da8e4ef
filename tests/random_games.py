"""Seeded random rules, positions and play, shared by the engine's tests."""

from bhabhi_env import Game, Rules
from bhabhi_env._game.rules import CHOICES, SWITCHES

PRESETS = ("getaway", "bhaabi", "thulla", "punjab")


def random_rules(rng, **fixed):
    players = fixed.pop("players", rng.choice([2, 3, 3, 4, 4, 4, *range(2, 13)]))
    options = {name: rng.choice(values) for name, values in CHOICES.items()}
    options |= {name: rng.random() < 0.5 for name in SWITCHES}
    options["decks"] = 2 if players > 8 or rng.random() < 0.25 else 1
    options["max_moves"] = rng.choice([rng.randint(1, 12), rng.randint(1, 120), 400, 400, 400])
    return Rules(players, **(options | fixed))


def random_game(rng, **fixed):
    """A fresh deal, a lopsided one, or an ending between tricks; and the leader, if it has one."""
    rules, seed, kind = random_rules(rng, **fixed), rng.getrandbits(32), rng.random()
    if kind < 0.5:
        return Game(rules, seed), None
    deck = list(range(52)) * rules.decks
    rng.shuffle(deck)
    if kind < 0.65:  # hands of one card reach the rules for an opening that empties a hand
        hands = [[deck.pop()] for _ in range(rules.players)]
        if rng.random() < 0.5 and 12 in deck:
            deck[deck.index(12)], hands[0][0] = hands[0][0], 12
        for card in deck:
            hands[rng.randrange(1, rules.players)].append(card)
        return Game(rules, seed, hands), None
    sizes = [rng.randint(1, 4), rng.randint(1, 4)]
    sizes += [rng.randint(0, 4) for _ in range(rules.players - 2)]
    rng.shuffle(sizes)
    hands = [[deck.pop() for _ in range(size)] for size in sizes]
    leader = rng.choice([seat for seat, size in enumerate(sizes) if size])
    return Game(rules, seed, hands, leader), leader


def hands_of(game):
    return [game.hand(seat) for seat in range(game.rules.players)]


def play_randomly(game, rng, moves=10**6):
    for _ in range(moves):
        if game.over:
            break
        game.play(rng.choice(game.legal_moves()))
    return game
