"""`search`, on many positions at once."""

import random

import numpy as np
import pytest

from bhabhi_env import Batch, BhabhiError, Game, Rules, Turns, cards, load_bot, search
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._networks.interface import InferenceNetwork, Outputs, masked
from bhabhi_env._search import searching
from bhabhi_env._search.deals import Dealer, opponents_of, unseen_cards
from random_games import random_rules


@pytest.fixture(scope="module")
def bot():
    return load_bot("champion-v0")


@pytest.fixture(scope="module")
def turns(bot):
    """Positions of random tables from all through a game, and a third of them as snapshots."""
    rng, views = random.Random(0), []
    for seed in range(10):
        game, seen = Game(random_rules(rng) if seed % 2 else Rules(), seed), []
        while not game.over:
            seen.append(game.view(game.to_move))
            game.play(bot.choose(seen[-1]))
        views += [view._without(rng.choice([0, 0, 5])) for view in rng.choices(seen, k=4)]
    return Turns.from_views(views)


def same(one, other):
    return all(np.array_equal(*pair, equal_nan=True) for pair in zip(one, other, strict=True))


class Counted(InferenceNetwork):
    """Keeps the positions of each call."""

    def __init__(self, bot, observation_only=True):
        self.network, self.bot, self.calls = bot.network, NetworkBot(self, "counted"), []
        self.observation_only = observation_only

    def __call__(self, turns, masks=None, beliefs=False):
        self.calls.append(turns)
        return self.network(turns, masks, beliefs)


@pytest.mark.parametrize("every_move", [False, True])
def test_its_moves_values_and_policy_agree(bot, turns, every_move):
    moves, values, policy = search(bot, turns, 4, 0, every_move=every_move)
    legal, tried = turns.masks.astype(bool), ~np.isnan(values)
    assert values.shape == policy.shape == (turns.size, 53)
    assert np.array_equal(tried, legal) == every_move
    assert not (tried | (policy > 0))[~legal].any()
    assert np.abs(values[tried]).max() <= 1
    assert np.array_equal(values[np.arange(turns.size), moves], np.nanmax(values, axis=1))
    assert np.array_equal(policy[np.arange(turns.size), moves], policy.max(axis=1))
    assert policy.sum(axis=1) == pytest.approx(1)


def test_a_position_gets_the_same_alone_and_in_any_batch(bot, turns, monkeypatch):
    together = search(bot, turns, 16, seed=3)
    alone = [search(bot, Turns.from_views([turns.view(i)]), 16, 3) for i in range(turns.size)]
    assert same(together, map(np.concatenate, zip(*alone, strict=True)))
    monkeypatch.setattr(searching, "_TOGETHER", 7)
    assert same(together, search(bot, turns, 16, seed=3))
    assert not same(together, search(bot, turns, 16, seed=4))


def test_positions_share_the_networks_calls(bot, turns):
    together, apart = Counted(bot), Counted(bot)
    search(together.bot, turns, 4, 0)
    for row in range(turns.size):
        search(apart.bot, Turns.from_views([turns.view(row)]), 4, 0)
    assert len(together.calls) < len(apart.calls) / 3


def test_a_network_that_reads_the_history_gets_each_positions_own(bot, turns):
    historian = Counted(bot, observation_only=False)
    assert same(search(historian.bot, turns, 2, 0), search(bot, turns, 2, 0))
    roots = [turns.view(row) for row in range(turns.size)]
    for view in (call.view(-1) for call in historian.calls[1:]):
        pasts = [root.history for root in roots if root.rules == view.rules and root.history]
        fits = (past[: len(view.history)] == view.history[: len(past)] for past in pasts)
        assert view.history is None or any(fits) or len(view.history) < 20


def test_redealing_the_hidden_cards_of_a_batch_changes_nothing(bot):
    batch = Batch(size=12, seed=0)
    for _ in range(45):
        batch.step(bot.choose_batch(batch))
    before, hands = search(bot, batch, 4, 0), batch.hands.copy()
    for row in range(batch.size):
        batch._games.state["hands"][row] = Dealer(batch.view(row), 9).deal(1)["hands"][0]
    assert (batch.hands != hands).any(axis=(1, 2)).sum() > 6
    assert same(before, search(bot, batch, 4, 0))


def test_early_positions_can_be_left_to_the_network(bot, turns):
    found, views = search(bot, turns, 4, 0, most_unseen=12), map(turns.view, range(turns.size))
    early = np.array([unseen_cards(view) > 12 and len(opponents_of(view)) > 1 for view in views])
    tried = (~np.isnan(found.values)).sum(axis=1)
    assert tried[early].max() == 1 < tried[~early].max()
    assert found.policy[early] == pytest.approx(bot.probabilities(turns)[early], abs=1e-6)
    own = bot.predict(turns).values.clip(-0.998, 1)
    assert np.nanmax(found.values[early], axis=1) == pytest.approx(own[early])
    every = search(bot, turns, 1, 0, every_move=True, most_unseen=12)
    assert np.array_equal(every.values[early], found.values[early], equal_nan=True)


class Optimist(InferenceNetwork):
    """Expects more than any place pays, whatever it sees."""

    def predict(self, observations, masks, beliefs=False):
        return Outputs(masked(np.zeros(masks.shape, "f4"), masks), np.full(len(masks), 1.0, "f4"))


@pytest.mark.parametrize("objective", ["survive", "rank"])
def test_no_estimate_is_as_good_as_getting_away(objective):
    """After the two of hearts, the seat throws its last card on a lead that it cannot follow."""
    hands = [["2H", "AS"], ["3H", "4H", "5H"], ["6H", "7H", "8H"], []]
    view = Game(Rules(objective=objective), hands=hands, leader=0).view(0)
    found = search(NetworkBot(Optimist(), "optimist"), Turns.from_views([view]), 8, 0)
    assert cards.text(int(found.moves[0])) == "2H"
    assert found.values[0, cards.parse("AS")] < np.nanmax(found.values) == pytest.approx(1 / 3)


def test_it_overrules_a_network_that_would_lose():
    class Highest(InferenceNetwork):
        def predict(self, observations, masks, beliefs=False):
            outputs = load_bot("champion-v0").network.predict(observations, masks, beliefs)
            return outputs._replace(logits=np.where(masks, np.arange(53.0) % 13, -1e9))

    duel = Game(Rules(2, last_card="escapes"), 0, [["2S", "AH"], ["3S", "4D"]], leader=0)
    hands = [["2S", "AH"], ["3S", "4D"], ["4S", "5D"]]
    three = Game(Rules(3, last_card="escapes"), 0, hands, leader=0)
    turns = Turns.from_views([duel.view(0), three.view(0)])
    found = search(NetworkBot(Highest(), "highest"), turns, seed=0)
    assert [*map(cards.text, found.moves)] == ["2S", "2S"]
    assert (found.policy[:, cards.parse("2S")] > 0.99).all()


def test_no_positions_give_no_rows(bot):
    assert [part.shape for part in search(bot, Turns.from_views([]))] == [(0,), (0, 53), (0, 53)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"bot": "champion"}, "takes a bot, such as load_bot"),
        ({"bot": load_bot("counter")}, "cannot search with counter: it needs a network"),
        ({"turns": Game(seed=0)}, "takes a Batch or Turns.*not Game"),
        ({"samples": 0}, "samples must be"),
        ({"seed": -1}, "seed must be"),
        ({"most_unseen": 1.5}, "most_unseen must be"),
    ],
)
def test_a_bad_argument_is_named(bot, turns, change, reason):
    with pytest.raises(BhabhiError, match=reason):
        search(**{"bot": bot, "turns": turns} | change)
