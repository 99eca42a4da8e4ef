"""Events and reasons in words."""

import random

import pytest

from bhabhi_env import Game, Rules, cards
from bhabhi_env._game.rules import PRESETS
from bhabhi_env._web.table.events import events_between
from bhabhi_env._web.table.words import HOUSE_RULES, rules_in_words, whose_turn, why_not

NAMES = ["Ann", "Ben", "Cy"]


def told(hands, moves, **options):
    """What Ann is told of the last move."""
    game = Game(Rules(len(hands), **options), 0, [hand.split() for hand in hands], leader=0)
    for move in moves.split():
        before = game.view(0)
        game.play(move)
    return " ".join(event["text"] for event in events_between(before, game.view(0), NAMES))


@pytest.mark.parametrize(
    ("hands", "moves", "options", "words"),
    [
        (
            ["9H 2C", "4D 3C", "5H"],
            "9H 4D",
            {},
            "Ben played the four of diamonds. Tochoo! "
            "You picked up 2 cards: nine of hearts and four of diamonds.",
        ),
        (
            ["9H", "KH 3C", "5H"],
            "9H KH 5H",
            {},
            "Cy played the five of hearts. Ben took the trick, and it is discarded. You got away, "
            "in 1st place. Cy got away, in 2nd place. Ben is the Bhabhi.",
        ),
        (
            ["9H 2C", "9H 3C"],
            "9H 9H",
            {"decks": 2},
            "Ben played the nine of hearts. You took the trick, and it is discarded.",
        ),
        (
            ["9H", "4D 3C", "5H"],
            "take",
            {"take_hand": True},
            "You took Ben's hand. Clubs: three. Diamonds: four. Ben got away, in 1st place.",
        ),
        (
            ["9H", "4D 3C"],
            "9H 4D",
            {"shootout": True},
            "Ben played the four of diamonds. Tochoo! You picked up 2 cards: nine of hearts and "
            "four of diamonds. Ben got away, in 1st place. You are the Bhabhi.",
        ),
        (
            ["9H 2C", "4H", "5H"],
            "9H 4H",
            {"max_moves": 2},
            "Ben played the four of hearts. The game was stopped after 2 moves. Those still in "
            "are placed by the cards that they hold. You are the Bhabhi.",
        ),
    ],
)
def test_a_move_in_words(hands, moves, options, words):
    assert told(hands, moves, **options) == words


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("players", [2, 5, 9])
def test_events_and_reasons_agree_with_the_engine(preset, players):
    """The events alone keep every count and name each leader."""
    dice, names = random.Random(players), [f"P{seat}" for seat in range(players)]
    game = Game(Rules.preset(preset, players=players), seed=players)
    counts, places = list(game.view(0).counts), []
    while not game.over:
        view = game.view(game.to_move)
        reasons = {move: why_not(view, move) for move in range(53)}
        assert [move for move in reasons if reasons[move] is None] == game.legal_moves()
        assert len({reasons[card] for card in view.hand} - {None}) <= 1
        assert whose_turn(view, names).startswith("Your turn")
        before = game.view(0)
        game.play(dice.choice(game.legal_moves()))
        for event in events_between(before, game.view(0), names):
            kind, seat = event["kind"], event.get("seat")
            if kind == "take":
                counts[seat], counts[event["giver"]] = counts[seat] + counts[event["giver"]], 0
            elif kind in ("play", "draw", "pickup"):
                counts[seat] += {"play": -1, "draw": 1}.get(kind) or len(event["trick"])
            elif kind in ("away", "over"):
                places.append(seat)
            if kind in ("clean", "pickup") and seat not in game.places:
                assert game.to_move == seat
            if kind == "draw":
                assert game.legal_moves() == [cards.parse(event["card"])]
        assert (counts, places) == (list(game.view(0).counts), game.places)


def test_every_option_changes_the_rules_in_words():
    changes = [{"decks": 2}, {"show_counts": False}, {"hide_ace": True}]
    for name, (_, values) in HOUSE_RULES.items():
        changes += [{name: value} for value in values or [True] if value != getattr(Rules(), name)]
    texts = {tuple(rules_in_words(Rules(**change))) for change in [{}, *changes]}
    assert len(texts) == 11
