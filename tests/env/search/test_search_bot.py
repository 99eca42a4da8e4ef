"""`+search` as a bot: specs, budgets, repeatability, and what it may not see."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bhabhi_env import Batch, BhabhiError, Game, Rules, Turns, cards, encode, load_bot
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._kernels import state
from bhabhi_env._networks.builtin import BuiltinNetwork
from bhabhi_env._networks.interface import InferenceNetwork, Outputs
from bhabhi_env._search import budget, lookahead
from bhabhi_env._search.advisor import Advisor
from bhabhi_env._search.bot import with_search
from bhabhi_env._search.budget import Budget, Clock
from bhabhi_env._search.deals import Dealer

TABLES = [
    Rules(),
    Rules(2),
    Rules.preset("bhaabi", players=5, hide_ace=True),
    Rules.preset("punjab", players=4, show_counts=False),
    Rules.preset("thulla", players=3, max_moves=40),
    Rules.preset("punjab", players=10),
]


@pytest.fixture(scope="module")
def bot():
    return load_bot("champion+search:8", seed=1)


def positions(rules, count, seed=0):
    """Games in which the seat to move has a choice, from all through random play."""
    rng, found = random.Random(seed), []
    while len(found) < 4 * count:
        game = Game(rules, rng.randrange(10**6))
        while not game.over:
            if len(game.legal_moves()) > 1:
                found.append(game.copy())
            game.play(rng.choice(game.legal_moves()))
    return rng.sample(found, count)


def on_turn(game):
    return game.view(game.to_move)


class Watched(InferenceNetwork):
    """Keeps the observations that it is shown, and lets a millisecond pass for every 32."""

    def __init__(self, bot):
        self.network, self.bot = bot.network, NetworkBot(self, "watched")
        self.seen, self.now = [], 0.0

    def clock(self):
        self.now += 0.0002  # for whatever else was done since the last look
        return self.now

    def predict(self, observations, masks, beliefs=False):
        self.seen += list(observations)
        self.now += len(observations) / 32_000
        return self.network.predict(observations, masks, beliefs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (None, Budget(seconds=0.1)),
        ("250ms", Budget(seconds=0.25)),
        ("1.5s", Budget(seconds=1.5)),
        ("2 S", Budget(seconds=2)),
        ("64", Budget(samples=64)),
    ],
)
def test_budgets(text, expected):
    spec = "champion+search" + (f":{text}" if text else "")
    bot = load_bot(spec)
    assert (bot.name, bot.budget, bot.base.name) == (spec, expected, "champion")


@pytest.mark.parametrize(
    "text", ["", "0", "0ms", "-5", "1.5", "fast", "5m", "1e3", "infs", "nanms", "9" * 5000, "9999s"]
)
def test_a_bad_budget_says_what_would_do(text):
    with pytest.raises(BhabhiError, match=r"not a search budget.*250ms.*search:64"):
        load_bot(f"champion+search:{text}")


def test_only_a_network_can_search():
    with pytest.raises(BhabhiError, match=r"cannot add \+search to counter: it needs .* network"):
        load_bot("counter+search")
    with pytest.raises(BhabhiError, match="only once"):
        load_bot("champion+search:4+search")


@pytest.mark.parametrize("method", ["choose", "move_values"])
def test_it_takes_only_a_view_on_turn(bot, method):
    game = Game(seed=0)
    with pytest.raises(BhabhiError, match="takes a View"):
        getattr(bot, method)(game)
    with pytest.raises(BhabhiError, match="not to move"):
        getattr(bot, method)(game.view((game.to_move + 1) % 4))


@pytest.mark.parametrize("rules", TABLES, ids=lambda rules: str(rules.to_dict()))
def test_it_moves_and_values_every_move_in_views_and_snapshots(bot, rules):
    for index, game in enumerate(positions(rules, 8)):
        view = on_turn(game)._without(index % 2 * (2 * index + 1) % 16)
        assert bot.choose(view) in view.legal_moves
        values = bot.move_values(view)
        assert tuple(values) == view.legal_moves
        assert all(type(value) is float and -1 <= value <= 1 for value in values.values())


def test_redealing_the_hidden_cards_changes_nothing(bot):
    redealt = 0
    for game in positions(Rules(), 20) + positions(TABLES[3], 8):
        view, other = on_turn(game), game.copy()
        other._state[:] = Dealer(view, 99).deal(1)
        redealt += not np.array_equal(other._state["hands"], game._state["hands"])
        assert bot.choose(on_turn(other)) == bot.choose(view)
        assert bot.move_values(on_turn(other)) == bot.move_values(view)
    assert redealt > 10


@pytest.mark.parametrize("missing", [0, state.NO_DISCARDS | state.NO_KNOWN])
def test_a_simulated_seat_is_shown_its_own_view_and_no_more(bot, missing):
    for game in positions(TABLES[3], 10):
        watched, view = Watched(bot.base), on_turn(game)._without(missing)
        deal = Dealer(view, 5).deal(1)
        advisor, first = Advisor(watched, [view], Clock(Budget(samples=1))), np.array([0])
        advisor.ask(deal, advisor.logs(first), first, first)
        assert np.array_equal(watched.seen, [encode(view)[0]])


def test_samples_are_repeatable_in_any_order_and_from_any_thread(bot):
    views = [on_turn(game) for game in positions(Rules(), 16)]
    moves, values = [*map(bot.choose, views)], [*map(bot.move_values, views)]
    again = load_bot("champion+search:8", seed=1)
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(again.choose, views[::-1])] == moves[::-1]
        assert [*pool.map(again.move_values, views[::-1])] == values[::-1]
    assert [*map(bot._reseeded(2).move_values, views)] != values
    assert [*map(bot._reseeded(2)._reseeded(1).move_values, views)] == values
    assert pickle.loads(pickle.dumps(bot)).move_values(views[0]) == values[0]


def test_a_batch_gets_the_moves_of_its_views(bot):
    batch = Batch(Rules(), size=4, seed=0)
    for _ in range(6):
        moves = bot.choose_batch(batch)
        assert moves.tolist() == [bot.choose(batch.view(row)) for row in range(4)]
        batch.step(moves)


@pytest.mark.parametrize("milliseconds", [20, 100])
def test_it_keeps_to_a_time_budget_on_a_simulated_clock(bot, monkeypatch, milliseconds):
    watched = Watched(bot.base)
    searcher = with_search(watched.bot, f"{milliseconds}ms", 0)
    monkeypatch.setattr(budget, "perf_counter", watched.clock)
    taken = []
    for game in positions(Rules(), 8):
        for method in (searcher.choose, searcher.move_values):
            start = watched.now
            method(on_turn(game))
            taken.append(1000 * (watched.now - start))
    assert milliseconds / 2 < max(taken) <= milliseconds


def test_a_request_that_bars_moves_keeps_to_the_time_too(bot, monkeypatch):
    watched = Watched(bot.base)
    searcher = with_search(watched.bot, "20ms", 0)
    monkeypatch.setattr(budget, "perf_counter", watched.clock)
    for game in positions(Rules(decks=2), 6):
        view = on_turn(game)
        request = {"rules": {"decks": 2}, "seat": view.seat, "counts": view.counts}
        request["hand"] = [*map(cards.text, view.hand)]
        request["history"] = [{"seat": s, "move": cards.text(move)} for s, move in view.history]
        request["legal"] = [*map(cards.text, view.legal_moves[1:])]
        start = watched.now
        assert searcher.answer(request)["card"] in request["legal"]
        assert watched.now - start <= 0.02


def test_the_bot_leaves_the_early_game_to_its_network(bot):
    watched, game = Watched(bot.base), Game(seed=0)
    searcher = with_search(watched.bot, "32", 0)
    for _ in range(12):
        watched.seen.clear()
        game.play(move := searcher.choose(view := on_turn(game)))
        assert len(watched.seen) <= 1
        assert move == bot.base.choose(view)


def test_the_rounded_network_plays_as_the_exact_one(bot):
    turns = Turns.from_views([on_turn(game) for game in positions(Rules(), 64)])
    rounded = BuiltinNetwork(bot.network.blueprint, bot.network.weights, rounded=True)(turns)
    exact = bot.network(turns)
    assert rounded.logits == pytest.approx(exact.logits, abs=0.3)
    assert rounded.values == pytest.approx(exact.values, abs=0.01)


def test_the_smallest_budget_still_answers():
    hasty = load_bot("champion+search:1ms")
    for game in positions(Rules(2), 3) + positions(Rules(), 3):
        assert hasty.choose(on_turn(game)) in game.legal_moves()
        assert [*hasty.move_values(on_turn(game))] == game.legal_moves()


def test_look_ahead_finds_the_way_out_of_a_three_seat_ending(bot):
    hands = [["9H", "2C"], ["3H", "3C"], ["2H", "AH"]]
    game = Game(Rules(3, last_card="escapes", objective="rank"), 0, hands, leader=0)
    game.play("9H")
    game.play("3H")
    # After the ace it leads the 2H and picks up. After the 2H it throws the ace on the clubs.
    values = bot.move_values(on_turn(game))
    assert values[cards.parse("2H")] > values[cards.parse("AH")]


@pytest.mark.parametrize(("objective", "win"), [("survive", 1 / 3), ("rank", -1 / 3)])
def test_the_values_of_a_solved_duel_are_its_rewards(bot, objective, win):
    rules = Rules(last_card="escapes", objective=objective)
    game = Game(rules, 0, [[], ["2S", "AH"], [], ["3S", "4D"]], leader=1)
    assert bot.move_values(on_turn(game)) == {0: pytest.approx(win), 25: -1}
    assert bot.choose(on_turn(game)) == 0


class Highest(InferenceNetwork):
    """A network with a known weakness: it always plays its highest card."""

    def predict(self, observations, masks, beliefs=False):
        return Outputs(np.where(masks, np.arange(53) % 13, -1e9), np.zeros(len(masks)))


def test_in_a_lost_duel_it_finds_the_line_where_the_network_goes_wrong(bot):
    weak, rng = NetworkBot(Highest(), "highest"), random.Random(0)
    searcher, lost, saved = with_search(weak, "256", 0), 0, 0

    def can_beat_it(game):
        if game.over:
            return game.places[-1] != 0
        moves = game.legal_moves() if game.to_move == 0 else [weak.choose(on_turn(game))]
        return any(can_beat_it(after(game, move)) for move in moves)

    def after(game, move):
        game = game.copy()
        game.play(move)
        return game

    while lost < 25:
        dealt = rng.sample(range(39), 8)
        game = Game(Rules(2, last_card="escapes"), 0, [dealt[:4], dealt[4:]], leader=0)
        if max(bot.move_values(on_turn(game)).values()) > -1:
            continue
        lost, possible = lost + 1, can_beat_it(game)
        while not game.over:
            game.play((weak if game.to_move else searcher).choose(on_turn(game)))
        assert (game.places[-1] != 0) == possible
        saved += possible
    assert 0 < saved < lost


def test_a_snapshot_of_a_duel_is_solved_through_the_protocol(bot):
    mine, theirs = ["2S", "AH"], ["3S", "4D"]
    request = {
        "rules": "thulla",
        "seat": 1,
        "hand": mine,
        "counts": [0, 2, 0, 2],
        "discards": [text for text in map(cards.text, range(52)) if text not in mine + theirs],
    }
    reply = bot.answer(request)
    assert reply["card"] == "2S"
    assert {"candidates", "value"} <= reply.keys()


def test_with_no_fitting_deal_the_network_plays(bot):
    view = on_turn(positions(Rules(), 1)[0])
    view._sight["public"]["counts"][0, :4] = 40
    assert bot.choose(view) == bot.base.choose(view)
    assert tuple(bot.move_values(view)) == view.legal_moves


def test_a_move_that_clearly_trails_is_dropped_and_the_prior_breaks_ties():
    luck = np.random.default_rng(0).normal(0, 0.2, (32, 1))
    race = lookahead.LookAhead(
        0, None, [5, 6, 7], lookahead.Tally(np.array([-0.1, 0, 0]), 0.1, 1), 0
    )
    race.add(luck + np.array([0, 0, -0.4]))
    values = race.values()
    assert race.moves.tolist() == [5, 6]
    assert values[7] + 0.3 < values[5] < values[6]
    race = lookahead.LookAhead(0, None, [5, 6], lookahead.Tally(np.zeros(2), 0.1, 1), 0.1)
    race.add(luck + np.zeros(2))
    assert race.settled


def test_noisy_results_count_for_less_where_the_network_is_seldom_wrong():
    results = np.random.default_rng(0).normal(0, 0.2, (16, 2))
    results += np.array([0, 0.05]) - results.mean(axis=0)
    best = []
    for unseen in (35, 5):
        tally = lookahead.Tally(np.array([0, -3.0]), lookahead.doubt(unseen), 1)
        tally.add(results)
        best.append(tally.estimates()[0].argmax())
    assert best == [0, 1]
