"""Expert iteration."""

import inspect

import numpy as np
import pytest

from bhabhi_env import Batch, BhabhiError, Rules, Turns, load_bot, search
from bhabhi_env._search.deals import Dealer
from bhabhi_training import Config, train
from bhabhi_training._algorithms import expert
from runs import TINY, curve, weights

EXPERT = TINY | {"trainer": "expert", "steps": 2000, "expert": {"share": 0.1, "samples": 2}}


def test_a_stopped_run_resumes_exactly_and_a_copy_of_the_file_runs(tmp_path, monkeypatch):
    source = inspect.getsource(expert)
    assert "._" not in source
    (tmp_path / "my_expert.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    whole = train(EXPERT | {"trainer": "my_expert:Expert"}, tmp_path / "whole", quiet=True)
    out = train(EXPERT, tmp_path / "run", quiet=True, callback=lambda report: False)
    assert weights(out) != weights(whole)
    train(None, out, resume=True, quiet=True)
    assert weights(out) == weights(whole)
    assert all(0 <= share <= 1 for _, share in curve(out, "policy/clip_fraction"))
    assert curve(out, "loss/expert")


@pytest.mark.slow
def test_imitating_the_search_teaches_the_moves_that_win_duels(tmp_path):
    rules = Rules(2, ranks=3, last_card="escapes")
    batch, views = Batch(rules, size=200, seed=0), []
    for _ in range(6):
        batch.step(load_bot("random", 0).choose_batch(batch))
        views += map(batch.view, range(batch.size))
    turns = Turns.from_views(views)
    values = search(load_bot("champion-v0"), turns, 1, 0, every_move=True).values

    def thrown_away(weight):
        settings = {"rules": rules, "steps": 4000, "expert": {"share": 0.3, "weight": weight}}
        run = train(EXPERT | settings, tmp_path / str(weight), quiet=True)
        played = values[np.arange(turns.size), load_bot(run).choose_batch(turns)]
        return (played < np.nanmax(values, axis=1)).sum()

    assert thrown_away(1) < 0.8 * thrown_away(0)


def test_the_advice_is_the_same_however_the_hidden_cards_lie():
    bot, batch = load_bot("champion-v0"), Batch(size=24, seed=0)
    for _ in range(55):
        batch.step(bot.choose_batch(batch))
    learner = object.__new__(expert.Expert)
    learner.config = Config(expert={"share": 1, "samples": 2})

    def advice():
        learner.rng = np.random.default_rng(0)
        return learner.advice(bot, batch)

    before, hands = advice(), batch.hands.copy()
    for row in range(batch.size):
        batch._games.state["hands"][row] = Dealer(batch.view(row), 9).deal(1)["hands"][0]
    assert (batch.hands != hands).any(axis=(1, 2)).sum() > 8
    assert all(np.array_equal(found, before[name]) for name, found in advice().items())
    assert 0 < np.count_nonzero(before["stake"]) < batch.size  # early positions are not searched


def test_a_reward_of_ones_own_is_refused(tmp_path):
    with pytest.raises(BhabhiError, match="reward is set, but the expert trainer never reads it"):
        train(EXPERT | {"reward": "own_code:shaped"}, tmp_path, quiet=True)
