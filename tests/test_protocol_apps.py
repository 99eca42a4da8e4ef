"""The protocol at the tables of real apps: any direction, deal, number of decks and spelling."""

import random
from collections import Counter

import pytest

from apps import SPELLERS, apps
from bhabhi_env import cards, load_bot
from bhabhi_env._base.options import OPTIONS
from bhabhi_env._protocol.messages import RequestError
from bhabhi_env._protocol.numbering import read_numbering
from bhabhi_env._protocol.reading import understand
from bhabhi_env._protocol.request import read
from bhabhi_env._protocol.spelling import parse_card
from protocol_requests import spoilt, true_requests


@pytest.fixture(scope="module")
def champion():
    return load_bot("champion-v0")


@pytest.mark.parametrize(
    ("rounds", "share"), [(2, 0.15), pytest.param(10, 0.2, marks=pytest.mark.slow)]
)
def test_whole_games_get_no_refusal_and_no_illegal_move(champion, rounds, share):
    seen = Counter()
    for app, rng in apps(seed=rounds, rounds=rounds):
        for request in app.positions(rng, share):
            reply = champion.answer(request)
            assert "error" not in reply, (request, reply)
            move = cards.parse(reply["card"])
            assert move in app.game.legal_moves(), (request, reply)
            assert reply["move"] == app.spelled(move)
            assert not any("left out" in warning for warning in reply.get("warnings", ()))
            seen[app.form, "warnings" in reply] += 1
    assert seen["history with counts", True] == seen["snapshot", True] == 0
    assert min(seen["history", True], seen["bare snapshot", True]) > 0


def test_a_full_request_gives_the_true_position_whichever_way_play_runs():
    for app, rng in apps(seed=0):
        if app.form not in ("snapshot", "history with counts"):
            continue
        for request in app.positions(rng, 0.05):
            found, true = understand(read(request)).view, app.game.view(app.game.to_move)
            assert (found.rules, found.hand, found.opening) == (true.rules, true.hand, true.opening)
            assert found.counts == true.counts[app.first :] + true.counts[: app.first]


@pytest.mark.parametrize(("numbering", "speller"), SPELLERS)
def test_every_card_of_each_spelling(numbering, speller):
    own = read_numbering(numbering or {})
    assert [parse_card(speller(c % 13, c // 13), "card", own) for c in range(52)] == [*range(52)]


def test_enums_as_languages_print_them():
    for spelling in (
        *("Card.tenOfHearts", "Rank.ten of Suit.hearts", "CardSuit.hearts-CardValue.ten"),
        *("Card(suit=HEARTS, rank=TEN)", "Card { Suit = Hearts, Rank = Ten }", "TEN_OF_HEARTS"),
        "PlayingCard(suit: Suit.hearts, value: CardValue.ten)",
        {"suit": "Game.Suit.Hearts", "value": "CardValue.ten"},
        ["Suit.hearts", "Rank.ten"],
    ):
        assert parse_card(spelling) == cards.parse("TH"), spelling
    for spelling in (
        "spades.TH",
        "Card(suit=H, rank=0)",
        "Card(suit=1, rank=10)",
        [0, "H", 7],
    ):
        with pytest.raises(RequestError):
            parse_card(spelling)


def test_an_option_is_named_only_if_it_makes_the_request_true(champion):
    rng, named = random.Random(7), Counter()
    for true in true_requests(seed=7, games=60):
        name = rng.choice([name for name, option in OPTIONS.items() if option.group == "house"])
        other = true | {"rules": true["rules"] | {name: rng.choice(OPTIONS[name].values)}}
        request = spoilt(other, rng) if rng.random() < 0.3 else other
        error = champion.answer(request).get("error", "")
        if error.endswith(" would allow it"):
            name, text = error.rpartition("; ")[2].removesuffix(" would allow it").split("=")
            value = int(text) if text.isdigit() else {"true": True, "false": False}.get(text, text)
            changed = request if name == "direction" else request.setdefault("rules", {})
            changed[name] = value
            reply = champion.answer(request)
            assert "move" in reply, (request, error, reply)
            assert not any("left out" in warning for warning in reply.get("warnings", ()))
            named[name] += 1
    assert len(named) > 4
