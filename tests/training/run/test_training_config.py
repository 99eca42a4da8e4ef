"""Configs are checked on load, and any value can be overridden."""

import codecs
import sys

import pytest

from bhabhi_env import BhabhiError, Rules
from bhabhi_env._base.files import shipped
from bhabhi_env._cli import main
from bhabhi_training import Config
from bhabhi_training._run.config import defaults
from bhabhi_training._run.config_files import load, overridden, resumed
from places import ROOT

TEXT = 'minutes = 3\n\n[rules]\npreset = "thulla"\nplayers = 5\n\n[ppo]\nclip = 0.1\n'


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.replace("\n", "\r").encode("utf-16-be"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data, tmp_path):
    (tmp_path / "mine.toml").write_bytes(data)
    config = load(tmp_path / "mine.toml")
    assert (config.minutes, config.ppo.clip) == (3, 0.1)
    assert config.rules == Rules.preset("thulla", players=5)


def test_a_setting_may_be_given_by_its_full_name():
    dotted = Config(**{"ppo": {"games": 32}, "ppo.clip": 0.1, "options.rate": 2})
    assert dotted == Config(ppo={"games": 32, "clip": 0.1}, options={"rate": 2})


def test_a_config_of_format_2_keeps_its_network_and_may_be_given_a_users_module():
    config = Config.from_dict({"format": 2})
    assert (config.network.architecture, config.network.blocks) == ("suits", 2)
    assert (config.league.snapshots, config.ppo.belief_every) == (0.05, 4)
    assert overridden(config, {"network.factory": "mine:Net"}).network.factory == "mine:Net"


def test_windows_1252_is_refused(tmp_path):
    (tmp_path / "mine.toml").write_text('init = "café"', "cp1252")
    with pytest.raises(BhabhiError, match=r"mine\.toml is not text in UTF-8 .*byte 11"):
        load(tmp_path / "mine.toml")


@pytest.mark.parametrize("path", sorted(shipped("configs").glob("*.toml")), ids=lambda p: p.stem)
def test_named_configs_load_and_round_trip(path):
    config = load(path.stem)
    assert Config.from_dict(config.to_dict()) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("minuts = 3", "did you mean 'minutes'"),
        ("[ppo]\nlearning_rat = 1", "did you mean 'ppo.learning_rate'"),
        ("width = 32", "did you mean 'network.width'"),
        ("[ppo]\ngae_lambda = 2", "ppo.gae_lambda must be less than or equal to 1, not 2"),
        ("minutes = nan", "minutes must be a finite number"),
        ("minutes = 0", "minutes must be above 0"),
        ("seed = true", "seed must be a whole number"),
        ("ppo = 3", "ppo must be a table"),
        ("device = 3", "device must be text"),
        ('[league]\nscript_names = ["conter"]', "did you mean 'counter'"),
        ("[league]\nscripts = 0.8\nsnapshots = 0.8", "add up to more than 1"),
        ("[league]\nrivals = 0.1", "league.rival_bots is empty"),
        ('rules = "thula"', "did you mean 'thulla'"),
        ("format = 4", "upgrade the package"),
        ("\nminutes = = 2", "line 2"),
    ],
)
def test_a_bad_config_is_named(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(BhabhiError, match=r"bad\.toml") as caught:
        load(tmp_path / "bad.toml")
    assert message in str(caught.value)


def test_a_config_made_in_python_is_checked_too():
    with pytest.raises(BhabhiError, match=r"ppo\.games"):
        Config(ppo={"games": 0})


def test_editing_the_unused_minutes_keeps_a_runs_budget_in_steps():
    first, used = Config(steps=10), Config(steps=20)
    assert resumed(used, first, Config(steps=10, minutes=9), {}).steps == 20
    assert resumed(used, first, None, {"minutes": 9}).steps == 0


def test_running_out_of_memory_is_one_message(monkeypatch, capsys):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("bhabhi_training._train.launch.run_training", exhausted)
    assert main(["train"]) == 2
    assert capsys.readouterr().err == "bhabhi: out of memory.\n"


def test_overrides_reach_sections_and_rules():
    base = Config(steps=10, rules=Rules.preset("punjab", players=6, show_counts=False))
    changed = overridden(base, {"ppo.clip": 0.3, "rules": "thulla", "minutes": 5})
    assert (changed.ppo.clip, changed.minutes, changed.steps) == (0.3, 5, 0)
    assert changed.rules == Rules.preset("thulla", players=6, show_counts=False)
    assert overridden(Config(), {"players": 10}).rules == Rules(10)
    assert overridden(Config(), {"rules.take_hand": True}).rules.take_hand


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["defualt"], "did you mean 'default'"),
        (["gone.toml"], "no config file gone.toml"),
        (["--set", "take_hnd=true"], "did you mean 'take_hand'"),
        (["~nobody-at-all/x.toml"], "no config file"),
        (["--set", "clip"], "KEY=VALUE"),
        (["--minutes", "-1"], "minutes must be"),
        (["--steps", "0"], "--steps must be"),
        (["--players", "13"], "players must be"),
        (["--device", "abacus"], "cannot use the device 'abacus'"),
        (["--init", "counter"], "counter has no weights to start from"),
        (["--init", "champion", "--set", "network.width=8"], "network.width is 8"),
        (["--set", "eval_against=nobody"], "unknown bot 'nobody'"),
        (["--resume"], "--out"),
    ],
)
def test_a_mistake_exits_with_one_message_and_writes_nothing(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(["train", *arguments]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert len(error.splitlines()) == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("library", "user", "config"),
    [("torch", "_train.launch", "default"), ("sb3_contrib", "sb3._learner", "sb3")],
)
def test_a_missing_extra_gives_the_command_that_installs_it(
    library, user, config, monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"bhabhi_training.{user}", raising=False)
    assert main(["train", config]) == 2
    assert 'pip install ".[train]"' in capsys.readouterr().err


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    keys = [key for key in defaults() if not key.startswith("rules.")]
    assert [key for key in keys if f"`{key}`" not in manual] == []
