"""What a run does with the settings that are left out, and with those that it would not read."""

import array
import tomllib
from collections import ChainMap, UserList
from types import MappingProxyType

import numpy as np
import pytest
import torch

import own_code
from bhabhi_env import BhabhiError, Rules, evaluate, load_bot
from bhabhi_env._cli import main
from bhabhi_training import Config, export_onnx, train
from bhabhi_training._run import config_files
from bhabhi_training._run.console import Progress
from bhabhi_training._train import fitting
from plain_modules import positions
from runs import TINY, curve

BRIEF = {"threads": 1, "device": "cpu", "eval_games": 0}


def settled(out, config=None, **overrides):
    """The config of a run that is stopped after its first update."""
    train(config, out, overrides=BRIEF | overrides, quiet=True, callback=lambda report: False)
    return config_files.load(out / "config.toml")


def test_the_default_run_learns_from_snapshots(tmp_path):
    config = settled(tmp_path, steps=1)
    assert (config.variety.partial_views, config.variety.bare_views) == (0.1, 0.1)
    request = {"rules": "getaway", "seat": 1, "hand": ["10H", "2H", "KC"], "counts": [3, 3, 5]}
    reply = load_bot(tmp_path).answer(request | {"trick": [{"seat": 0, "move": "9H"}]})
    assert not reply.get("warnings")


@pytest.mark.parametrize(
    ("budget", "sizes"),
    [
        ({"steps": 1}, (16, 128)),
        ({"steps": 400_000}, (128, 1024)),
        ({"steps": 600_000}, (128, 1024)),
        ({"steps": 4_000_000}, (512, 4096)),
        ({"steps": 8_000_000}, (512, 8192)),
        ({"minutes": 1}, (512, 4096)),
        ({"minutes": 0.1}, (128, 1024)),
        ({"steps": 400_000, "ppo.games": 512}, (512, 1024)),
    ],
)
def test_the_size_of_an_update_follows_the_budget(budget, sizes, tmp_path):
    ppo = settled(tmp_path, **budget).ppo
    assert (ppo.games, ppo.minibatch) == sizes


def test_a_larger_budget_at_a_resume_gets_larger_updates_unless_they_were_given(tmp_path):
    settled(tmp_path, steps=1, **{"ppo.minibatch": 64})
    longer = {"overrides": {"steps": 400_000}, "callback": lambda report: False}
    train(None, tmp_path, resume=True, quiet=True, **longer)
    ppo = config_files.load(tmp_path / "config.toml").ppo
    assert (ppo.games, ppo.minibatch) == (128, 64)


def test_a_strong_start_takes_small_steps_and_a_weak_one_does_not(tmp_path):
    ppo = settled(tmp_path / "strong", init="champion", steps=1, **{"ppo.games": 4}).ppo
    assert (ppo.learning_rate, ppo.entropy_start, ppo.weight_decay) == (3e-4, 0.01, 0.04)
    assert ppo.minibatch == Config().ppo.minibatch
    settled(tmp_path / "novice", steps=1)
    ppo = settled(tmp_path / "weak", init=tmp_path / "novice", steps=1).ppo
    assert (ppo.learning_rate, ppo.entropy_start, ppo.weight_decay) == (0.01, 0.1, 0.2)
    assert fitting.strength(load_bot("counter"), Rules()) == 0  # and so is a clone of it


def test_a_value_that_is_given_stands_though_it_is_the_usual_default(tmp_path):
    config = Config(init="champion", ppo={"learning_rate": 0.01, "games": 4})
    ppo = settled(tmp_path, config, steps=1).ppo
    assert (ppo.learning_rate, ppo.entropy_start) == (0.01, 0.01)


@pytest.fixture(scope="module")
def bhaabi_run(tmp_path_factory):
    settings = TINY | {"steps": 1, "rules": {"preset": "bhaabi", "players": 3}}
    return train(settings, tmp_path_factory.mktemp("bhaabi"), quiet=True)


@pytest.mark.parametrize(
    ("arguments", "rules"),
    [
        ([], "bhaabi, 3 players"),
        (["--players=5"], "bhaabi, 5 players"),
        (["--rules=getaway"], "getaway, 4 players"),
    ],
)
def test_a_start_brings_its_rules_unless_others_are_given(
    arguments, rules, bhaabi_run, tmp_path, capsys
):
    small = ["--steps=1", "--threads=1", "--games=0", "--set=eval_games=0", f"--out={tmp_path}"]
    assert main(["train", f"--init={bhaabi_run}", *small, *arguments]) == 0
    assert f"Rules: {rules}." in capsys.readouterr().out
    used = config_files.load(tmp_path / "config.toml").rules.to_dict()
    assert f"{used['preset']}, {used['players']} players" == rules


def test_the_rules_of_a_config_come_before_those_of_its_start(bhaabi_run, tmp_path):
    assert settled(tmp_path, {"rules": "getaway"}, init=bhaabi_run, steps=1).rules == Rules()


@pytest.mark.parametrize(
    ("trainer", "key", "value"),
    [
        ("sb3", "ppo.optimiser", "muon"),
        ("sb3", "variety.bare_views", 0.1),
        ("sb3", "ppo.horizon", 48),
        ("sb3", "dmc.games", 16),
        ("dmc", "ppo.clip", 0.2),
        ("ppo", "dmc.gamma", 0.9),
        ("ppo", "league.rival_bots", "tips"),
        ("ppo", "league.pool", 4),
        ("ppo", "league.snapshot_every", 5),
    ],
)
def test_a_setting_that_would_not_be_read_is_refused_by_name(trainer, key, value, tmp_path):
    section, name = key.split(".")
    with pytest.raises(BhabhiError, match=key):
        train({section: {name: value}}, tmp_path / "run", overrides={"trainer": trainer})
    with pytest.raises(BhabhiError, match=key):
        train(Config(trainer=trainer), tmp_path / "run", overrides={key: value})
    assert not (tmp_path / "run").exists()


def test_a_runs_config_lists_only_what_it_reads_and_serves_another_trainer(tmp_path):
    settled(tmp_path / "dmc", trainer="dmc", steps=1)
    written = tomllib.loads((tmp_path / "dmc" / "config.toml").read_text("utf-8"))
    assert "dmc" in written
    assert "ppo" not in written
    with pytest.raises(BhabhiError, match=r"ppo\.clip is set"):
        train(None, tmp_path / "dmc", resume=True, overrides={"ppo.clip": 0.1})
    assert settled(tmp_path / "ppo", tmp_path / "dmc" / "config.toml", trainer="ppo").steps == 1


def test_a_config_may_be_any_mapping_with_any_sequences():
    given = ChainMap(
        {"eval_against": np.array(["tips"]), "seed": np.int64(3), "trainer": "mine:Own"},
        {"league": MappingProxyType({"script_names": UserList(["tips", "random"])})},
        {"options": {"sizes": range(2), "rates": array.array("d", [0.5])}},
    )
    config = Config.from_dict(MappingProxyType(given))
    assert (config.eval_against, config.league.script_names) == (("tips",), ("tips", "random"))
    assert config.options == {"sizes": [0, 1], "rates": [0.5]}


class Softmax(own_code.Net):
    def forward(self, observations, masks):
        logits, values = super().forward(observations, masks)
        return logits.softmax(1) * masks, values


def test_a_module_that_ends_in_a_softmax_plays_and_learns_as_one_without(tmp_path):
    plain, soft, batch = own_code.Net(), Softmax(), positions(Rules())
    torch.nn.init.normal_(plain.policy.weight, generator=torch.Generator().manual_seed(0))
    soft.load_state_dict(plain.state_dict())
    export_onnx(soft, tmp_path / "soft.onnx")
    expected = load_bot(plain).probabilities(batch)
    for spec in (soft, tmp_path / "soft.onnx"):
        np.testing.assert_allclose(load_bot(spec).probabilities(batch), expected, atol=1e-4)
    settings = TINY | {"network": {"compile": False}, "steps": 1500}  # both in torch
    runs = (
        train(settings, tmp_path / kind.__name__, network=kind, quiet=True)
        for kind in (own_code.Net, Softmax)
    )
    np.testing.assert_allclose(*(curve(run, "policy/entropy") for run in runs), atol=1e-3)


def test_rules_that_offer_no_choice_are_refused(tmp_path):
    with pytest.raises(BhabhiError, match="max_moves = 1, every move is forced"):
        train(TINY, tmp_path / "run", overrides={"max_moves": 1})
    assert not (tmp_path / "run").exists()


def test_a_learner_that_makes_no_moves_cannot_run_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(own_code.Witness, "update", lambda *_: (0, {}))
    monkeypatch.setattr("bhabhi_training._train.loop._MOST_IDLE", 3)
    with pytest.raises(BhabhiError, match="3 updates made no moves"):
        train(TINY | {"trainer": "own_code:Witness"}, tmp_path, quiet=True)


def test_each_seed_has_its_own_deals_and_a_point_at_move_0(tmp_path):
    frozen = {"init": "champion-v0", "ppo.learning_rate": 0, "steps": 1, "eval_games": 400}
    frozen["eval_against"] = ["counter"]
    rates = set()
    for seed in (1, 2, 3):
        run = train(TINY | {"seed": seed}, tmp_path / str(seed), overrides=frozen, quiet=True)
        own_deals = evaluate("champion-v0", games=400, seed=2**40 + seed).loss_rate
        rates.add(own_deals)
        (start, before), (_, after) = curve(run, "loss_rate/counter")
        assert (start, before, after) == pytest.approx((0, own_deals, own_deals))
    assert len(rates) > 1


def test_the_progress_line_never_shows_the_loss_rates_of_move_0(tmp_path, monkeypatch):
    lines = []
    monkeypatch.setattr(Progress, "show", lambda _, __, status: lines.append(status))
    settings = {"steps": 2000, "eval_games": 4, "eval_steps": 10**6, "eval_against": ["random"]}
    train(TINY | settings, tmp_path, quiet=True)
    assert len(lines) > 1
    assert [line for line in lines if "loses" in line] == lines[-1:]
