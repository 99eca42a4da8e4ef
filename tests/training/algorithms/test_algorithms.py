"""The parts for other algorithms, and the algorithms and examples that are built from them."""

import runpy

import numpy as np
import pytest
import torch

from bhabhi_env import (
    BhabhiError,
    IllegalMove,
    Rules,
    Turns,
    evaluate,
    load_bot,
)
from bhabhi_training import Config, League, Model, exploit, train
from bhabhi_training._run import config_files
from places import ROOT
from plain_modules import positions
from runs import TINY, curve, weights

CLONE = {"trainer": "clone", "threads": 1, "eval_games": 0, "network": {"width": 32, "blocks": 1}}


def league_of(**settings):
    config = Config(network={"width": 8, "blocks": 0}, **settings)
    return League(config, Model(config, None, torch.device("cpu")))


def test_a_policy_sees_the_positions_and_its_extras_stay_beside_its_moves():
    def policy(turns, logits):
        assert type(turns) is Turns
        moves = load_bot("highest").choose_batch(turns)
        extras = {"hand": turns.observations[:, :52].copy(), "move": moves}
        turns.observations[:] = turns.masks[:] = 0  # which must not reach the rollout
        return moves, extras

    league = league_of()
    rollout = league.play(8, np.random.default_rng(0), 20, policy=policy)
    np.testing.assert_array_equal(rollout.extras["hand"], rollout.observations[:, :52])
    np.testing.assert_array_equal(rollout.extras["move"], rollout.actions)
    assert rollout.masks[np.arange(160), rollout.actions].all()
    assert league.play(8, np.random.default_rng(0), 20).extras == {}


def test_a_policy_that_gives_no_moves_leaves_the_rollout_as_it_would_have_been():
    usual = league_of().play(8, np.random.default_rng(0), 20)
    rollout = league_of().play(
        8, np.random.default_rng(0), 20, policy=lambda turns, logits: (None, {"logits": logits})
    )
    np.testing.assert_array_equal(rollout.actions, usual.actions)
    np.testing.assert_array_equal(rollout.log_probs, usual.log_probs)
    assert rollout.extras["logits"].shape == (160, 53)


@pytest.mark.parametrize(
    ("policy", "error", "message"),
    [
        (lambda turns, logits: logits.argmin(1), IllegalMove, "seat"),
        (lambda turns, logits: logits.argmax(1)[1:], BhabhiError, "one move for each position"),
        (lambda turns, logits: (logits.argmax(1), {"x": logits[1:]}), BhabhiError, "its 'x' is"),
        (lambda turns, logits: (logits.argmax(1), {"x": None}), BhabhiError, "its 'x' is"),
    ],
)
def test_a_bad_policy_is_named(policy, error, message):
    with pytest.raises(error, match=message):
        league_of().play(8, np.random.default_rng(0), 20, policy=policy)


def test_rivals_are_drawn_by_their_weights():
    pool = {"tips": 3, "lowest": 1, "highest": 0}
    league, rng = league_of(league={"rivals": 0.5, "rival_bots": pool}), np.random.default_rng(0)
    drawn = [league._opponents(rng)[0][-1].name for _ in range(400)]
    assert set(drawn) == {"tips", "lowest"}
    assert drawn.count("tips") == pytest.approx(300, abs=30)
    with pytest.raises(BhabhiError, match="weight of the opponent 'tips'"):
        Config(league={"rival_bots": {"tips": -1}})


def test_a_report_saves_what_a_checkpoint_would_and_its_bot_stays_frozen(tmp_path):
    reports = []

    def keep(report):
        report.save(tmp_path / f"{len(reports)}.safetensors")
        reports.append((report, report.bot))

    run = train(TINY | {"steps": 1500}, tmp_path / "run", quiet=True, callback=keep)
    for index, (_, bot) in enumerate(reports):
        np.testing.assert_equal(
            load_bot(tmp_path / f"{index}.safetensors").network.weights, bot.network.weights
        )
    np.testing.assert_equal(load_bot(run).network.weights, reports[-1][1].network.weights)
    with pytest.raises(BhabhiError, match=r"call report\.save inside the callback"):
        reports[0][0].save(tmp_path / "late.safetensors")
    assert all(0 <= share <= 1 for _, share in curve(run, "policy/clip_fraction"))
    assert all(share <= 1 for _, share in curve(run, "value/explained_variance"))


def test_mmd_is_held_back_by_its_penalties(tmp_path):
    def drift(weight):
        """The divergence of the last policy from the first, which stays the magnet."""
        mmd = {"step_weight": weight, "magnet_weight": weight, "magnet_every": 1000}
        run = train(TINY | {"trainer": "mmd", "mmd": mmd}, tmp_path / str(weight), quiet=True)
        return curve(run, "loss/magnet")[-1][1] / weight

    assert 0 < drift(20) < drift(1e-3) / 4


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "games.jsonl"
    evaluate("highest", against="lowest", games=120, record=path)
    return path


@pytest.mark.parametrize("player", ["highest", "lowest"])
def test_a_clone_learns_one_players_moves(player, records, tmp_path):
    clone = {"records": records, "player": player, "minibatch": 128}
    run = train(CLONE | {"steps": 12_000, "clone": clone}, tmp_path, quiet=True)
    batch = positions(Rules(), 400)
    free = batch.masks.sum(axis=1) > 1
    agreed = load_bot(run).choose_batch(batch) == load_bot(player).choose_batch(batch)
    assert agreed[free].mean() > 0.7
    assert curve(run, "clone/held_out_accuracy")[-1][1] > 0.7
    assert curve(run, "loss/value")[-1][1] < curve(run, "loss/value")[0][1]


@pytest.mark.slow
def test_a_clone_resumes_exactly_in_two_processes(records, tmp_path):
    config = CLONE | {"steps": 1024, "threads": 2, "clone": {"records": records, "minibatch": 16}}
    out = train(config, tmp_path / "run", quiet=True, callback=lambda report: False)
    train(None, out, resume=True, quiet=True)
    assert weights(out) == weights(train(config, tmp_path / "whole", quiet=True))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rules": "thulla"}, r"games\.jsonl, game 1: it has the rules .*getaway.*thulla"),
        ({"clone.player": "nobody"}, "no moves to learn from by 'nobody'"),
        ({"clone.records": []}, r"needs clone\.records"),
        ({"clone.records": "gone.jsonl"}, r"gone\.jsonl"),
        ({"league.scripts": 0.1}, r"league\.scripts is set"),
    ],
)
def test_bad_records_are_named_before_anything_is_written(settings, message, records, tmp_path):
    with pytest.raises(BhabhiError, match=message):
        train(CLONE | {"clone": {"records": records}}, tmp_path / "run", overrides=settings)
    assert not (tmp_path / "run").exists()


def test_exploit_takes_a_function_in_python(tmp_path):
    small = {"steps": 1, "threads": 1, "eval_games": 4, "ppo.games": 4, "init": ""}
    found = exploit(
        lambda view: view.legal_moves[0], tmp_path, overrides=small, games=8, quiet=True
    )
    assert found.result == evaluate(found, lambda view: view.legal_moves[0], games=8)
    assert found.start is None


def test_the_psro_example_adds_a_response_in_each_round(tmp_path, capsys):
    psro = runpy.run_path(str(ROOT / "examples" / "psro.py"))["psro"]
    population = psro(tmp_path, moves=1, games=200)
    assert "Round 1: tips 10%, counter 90%" in capsys.readouterr().out
    rivals = config_files.load(tmp_path / "round-2" / "config.toml").league.rival_bots
    assert list(rivals) == population[:3]
    assert sum(rivals.values()) == pytest.approx(1)


def test_an_error_in_python_names_arguments_and_not_flags(tmp_path):
    train(TINY | {"steps": 1}, tmp_path, quiet=True)
    for options in ({"out": tmp_path}, {"resume": True}, {"out": tmp_path, "resume": True}):
        with pytest.raises(BhabhiError) as refusal:
            train(TINY | {"seed": 1}, **options)
        assert " --" not in str(refusal.value)
