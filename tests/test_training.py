"""The trainer learns, and its parts compute what they should."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
import torch
from numba.core import event

from bhabhi_env import Batch, Rules, evaluate, load_bot, observation
from bhabhi_env._bots.arena import LEARNER
from bhabhi_env._bots.scripted import HELD_OUT_STYLES
from bhabhi_env._cli import main
from bhabhi_env._kernels import experience, scripts
from bhabhi_env._networks import checkpoint
from bhabhi_env._networks.suits import Network, features, multiply_adds
from bhabhi_training import Config, train
from bhabhi_training._learn import league as _league
from bhabhi_training._learn import rollout as _rollout
from bhabhi_training._learn.optimiser import Optimiser
from bhabhi_training._learn.ppo import PPO
from bhabhi_training._models.suits import TorchBot, on_torch
from bhabhi_training._run import config_files
from runs import TINY, curve, tally, weights


def positions(rules, size=64, moves=30):
    batch, bot = Batch(rules, size, seed=3), load_bot("random", 0)
    for _ in range(moves):
        batch.step(bot.choose_batch(batch))
    return batch


def test_a_small_seeded_run_learns(tmp_path):
    config = TINY | {"steps": 100_000, "ppo": {"games": 96, "minibatch": 512}, "league": {}}
    config |= {"network": {"width": 32, "blocks": 1}, "checkpoint_seconds": 99, "eval_games": 200}
    folder = train(config, tmp_path / "run", quiet=True)
    assert evaluate(folder, "random", games=1000).interval[1] < 0.06  # chance is 0.25
    for tag in ("loss/policy", "policy/entropy", "speed/moves_per_second", "loss_rate/counter"):
        assert curve(folder, tag)[-1][0] >= 100_000
    beliefs = curve(folder, "loss/belief")
    assert beliefs[-1][1] < 0.85 * beliefs[0][1]


def test_numpy_and_torch_give_the_same_outputs():
    bot = load_bot("champion")
    batch = positions([Rules(2), Rules.preset("punjab"), Rules(12, show_counts=False)])
    twin = TorchBot(on_torch(bot.network.weights), "twin")
    for ours, theirs in zip(
        bot.predict(batch.observations, batch.masks),
        twin.predict(batch.observations, batch.masks),
        strict=True,
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-5)


def test_features_are_the_same_from_many_threads_at_once():
    from bhabhi_env._kernels.features import derive

    observations = positions(Rules(5), size=16).observations
    expected = features(observations).suits
    with ThreadPoolExecutor(64) as threads:
        for found in threads.map(features, [observations] * 2000):
            np.testing.assert_array_equal(found.suits, expected)
    assert not derive.targetoptions["_nrt"]  # so it cannot allocate, and use memory once freed


def test_the_network_treats_all_suits_alike():
    batch, order = positions(Rules(5)), [2, 0, 3, 1]
    renamed = batch.observations.copy()
    for name, part in observation.split(batch.observations).items():
        if name in ("hand", "trick", "top_card", "discards", "led_suit"):
            part = part.reshape(batch.size, 4, -1)[:, order]
        elif name in ("known", "voids", "last_played"):
            part = part.reshape(batch.size, 12, 4, -1)[:, :, order]
        renamed[:, observation.SLICES[name]] = part.reshape(batch.size, -1)
    network, everything = load_bot("champion").network, np.ones((batch.size, 53), np.float32)
    logits, values = network(features(batch.observations), everything)
    renamed_logits, renamed_values = network(features(renamed), everything)
    expected = logits[:, :52].reshape(-1, 4, 13)[:, order].reshape(-1, 52)
    np.testing.assert_allclose(renamed_logits[:, :52], expected, atol=1e-3)
    np.testing.assert_allclose(renamed_values, values, atol=1e-4)


def test_the_champion_is_small_and_matches_its_config():
    tensors, notes = checkpoint.load(checkpoint.champion_path())
    network = Network(tensors)
    assert {tensor.dtype for tensor in tensors.values()} == {np.dtype(np.float16)}
    assert multiply_adds(network.width, network.blocks) <= 2_000_000
    assert Config.from_dict(notes["config"]) == config_files.load("champion")


def test_advantages_follow_each_seats_own_decisions():
    players, values = np.array([0, 1, 0, 1]), np.array([0.1, 0.2, 0.3, 0.4], np.float32)
    rewards = np.array([-1, np.nan], np.float32)  # seat 1's game was cut short
    found = np.empty(4, np.float32)
    experience.estimate_advantages(players, values, rewards, np.zeros(2, np.float32), 0.5, found)
    np.testing.assert_allclose(found, [0.2 + 0.5 * -1.3, 0.2, -1.3, np.nan], atol=1e-6)


def test_moves_are_sampled_by_their_probability():
    count, chances = 30_000, {3: 0.7, 20: 0.2, 52: 0.1}
    logits, masks = np.full((count, 53), 9, np.float32), np.zeros((count, 53), np.int8)
    logits[:, list(chances)], masks[:, list(chances)] = np.log(list(chances.values())) + 4, 1
    actions, log_probs = np.empty(count, np.int64), np.empty(count, np.float32)
    experience.sample(logits, masks, np.random.default_rng(0).random(count), actions, log_probs)
    for move, chance in chances.items():
        assert np.mean(actions == move) == pytest.approx(chance, abs=0.01)
        np.testing.assert_allclose(log_probs[actions == move], np.log(chance), atol=1e-5)


def test_adam_agrees_with_torch():
    ours = Optimiser("adam", {"w": np.ones((2, 3), np.float32)}, torch.device("cpu"))
    reference = torch.ones(6, requires_grad=True)
    theirs = torch.optim.Adam([reference], 0.1, betas=(0.9, 0.99))
    for gradient in torch.randn(5, 6, generator=torch.Generator().manual_seed(0)):
        ours.step(gradient, 0.1)
        reference.grad = gradient
        theirs.step()
    torch.testing.assert_close(ours.flat, reference.detach())


def test_muon_evens_out_the_singular_values_of_hidden_matrices_only():
    zeros = {name: np.zeros((8, 4), np.float32) for name in ("up0.weight", "policy.weight")}
    muon = Optimiser("muon", zeros, torch.device("cpu"))
    gradient = torch.randn(16, 4, generator=torch.Generator().manual_seed(0))
    gradient *= torch.tensor([1, 2, 5, 20])
    muon.step(gradient.ravel(), 1.0)
    moved = muon.named(muon.flat)
    torch.testing.assert_close(moved["policy.weight"], -gradient[:8].sign())
    singular = torch.linalg.svdvals(moved["up0.weight"])
    assert singular.max() < 2 * singular.min()
    assert (moved["up0.weight"] * gradient[8:]).sum() < 0


def test_thinning_keeps_the_expected_weight_of_every_move():
    advantages = np.tile(np.array([0, 0.1, -0.5, 1, 1, np.nan], np.float32), (20_000, 1))
    found = _rollout.thinned(advantages.ravel(), 0.85, np.random.default_rng(0)).reshape(-1, 6)
    np.testing.assert_allclose(found.mean(axis=0), [1, 1, 1, 1, 1, 0], atol=0.05)
    np.testing.assert_allclose((found > 0).mean(axis=0), [0.2, 0.2, 0.5, 1, 1, 0], atol=0.02)


def test_the_champions_league_covers_every_table_and_no_held_out_style():
    config, rng = config_files.load("champion-base"), np.random.default_rng(0)
    arenas = [_league.new_round(config, 256, None, None, rng) for _ in range(8)]
    assert {rules.players for arena in arenas for rules in arena.tables} == set(range(2, 13))
    for arena in arenas:
        for row, rules in enumerate(arena.tables):
            assert LEARNER in arena.seating[row, : rules.players]
        scripted = arena.styles[arena.styles["kind"] >= scripts.RANDOM]
        assert len(np.unique(scripted["lead_rank"])) > 50
        assert not any(scripted[name].any() for name in ("middle", "shadow", "shown"))
        assert (scripted["lead_short"] >= 0).all()
    for name in ("default", "champion-base", "champion-league", "champion"):
        assert not set(config_files.load(name).league.script_names) & set(HELD_OUT_STYLES)


def test_a_rollout_holds_choices_partial_views_and_labels_for_unseen_cards_only():
    config, rng = Config(), np.random.default_rng(1)
    arena = _league.new_round(config, 64, None, None, rng)
    rollout = _rollout.collect(
        arena, load_bot("champion"), _league.missing_parts(64, 0.5, rng), rng
    )
    assert (rollout.masks.sum(axis=1) > 1).all()
    parts = observation.split(rollout.observations)
    whole = parts["not_given"][:, 0] == 0
    assert 0.2 < whole.mean() < 0.8
    assert not parts["habits"][~whole].any()
    seen = parts["hand"] + parts["trick"] + parts["discards"] + parts["known"].sum(axis=1)
    np.testing.assert_array_equal(rollout.holders[whole] >= 0, seen[whole] == 0)


def test_a_run_starts_from_a_checkpoint_and_takes_its_size(tmp_path):
    frozen = {"init": "champion", "rules": "bhaabi", "ppo.learning_rate": 0, "steps": 100}
    folder = train(TINY, tmp_path / "run", overrides=frozen, quiet=True)
    champion = load_bot("champion").network.weights
    assert weights(folder) == {name: tensor.tobytes() for name, tensor in champion.items()}


def test_the_command_reports_every_script(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arguments = [
        "train",
        "--steps",
        "500",
        "--set",
        "ppo.games=16",
        "--games",
        "30",
        "--players",
        "3",
    ]
    assert main(arguments) == 0
    assert "against counter" in capsys.readouterr().out
    assert main([*arguments, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["out"].replace("\\", "/") == "runs/default-2"
    assert list(report["against"]) == ["random", "highest", "lowest", "tips", "counter"]
    assert report["against"]["tips"]["chance"] == pytest.approx(1 / 3)


def test_compiling_does_not_use_up_the_budget(tmp_path, monkeypatch):
    now = [0.0]

    def update(_learner, number, _progress):
        if number == 0:
            with event.trigger_event("numba:compile", {"dispatcher": numba.njit(lambda: 0)}):
                now[0] += 100
        now[0] += 1
        return 1, {}

    monkeypatch.setattr(PPO, "update", update)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(event, "timer", lambda: now[0])
    assert tally(train(TINY, tmp_path, overrides={"minutes": 0.05}, quiet=True))["updates"] == 3


def test_what_a_target_prints_stays_out_of_the_json(tmp_path, monkeypatch, capsys):
    source = "print('loaded')\ndef play(view):\n    print('hm')\n    return view.legal_moves[0]\n"
    (tmp_path / "chatty.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    small = ["--steps=1", "--set=ppo.games=4", "--set=eval_games=4", "--threads=1", "--json"]
    assert main(["exploit", "chatty:play", f"--out={tmp_path / 'a'}", "--games=4", *small]) == 0
    assert json.loads(capsys.readouterr().out)["games"] == 4
    small += ["--set=eval_against=chatty:play", "--games=0"]
    assert main(["train", f"--out={tmp_path / 'b'}", *small]) == 0
    assert json.loads(capsys.readouterr().out)["moves"] > 0


class Indifferent(torch.nn.Module):
    def forward(self, observations, masks):
        return 0 * masks


class ReadsViews(torch.nn.Module):
    def forward(self, view):
        return view.legal_moves[-1]


def test_a_module_plays_by_object_or_by_name_and_a_seed_repeats_it():
    batch = positions(Rules())

    def moves(spec, seed):
        return load_bot(spec, seed).choose_batch(batch).tolist()

    assert moves(Indifferent(), 1) == moves(f"{__name__}:Indifferent", 1) != moves(Indifferent(), 2)
    last = [batch.view(row).legal_moves[-1] for row in range(batch.size)]
    assert moves(ReadsViews(), 1) == moves(f"{__name__}:ReadsViews", 1) == last


@pytest.mark.parametrize("kind", ["network", "script"])
def test_exploit_trains_against_its_target(kind, tmp_path, capsys):
    target = "lowest" if kind == "script" else str(train(TINY, tmp_path / "weak", quiet=True))
    arguments = ["exploit", target, "--out", str(tmp_path / "response"), "--games", "600", "--json"]
    arguments += ["--steps", "500" if kind == "script" else "30000", "--threads", "1"]
    small = ("ppo.games=128", "ppo.minibatch=128", "ppo.learning_rate=0.004", "eval_games=0")
    assert main([*arguments, *(f"--set={setting}" for setting in small)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["init"] == ("champion" if kind == "script" else target)
    assert report["interval"][1] < report["chance"]
