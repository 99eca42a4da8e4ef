"""`bhabhi plot` groups runs by seed, and draws what they logged."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from bhabhi_env._cli import main
from bhabhi_training import train
from bhabhi_training._run.plot import Logged, aligned
from runs import TINY


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    config, folder = (
        TINY | {"steps": 2000, "eval_games": 4, "eval_steps": 600},
        tmp_path_factory.mktemp("runs"),
    )
    changes = [{"seed": 1}, {"seed": 2, "keep_steps": 999}, {"ppo.clip": 0.3}]
    return [
        str(train(config, folder / str(i), overrides=c, quiet=True)) for i, c in enumerate(changes)
    ]


def test_runs_that_differ_only_in_seed_share_a_line_and_torch_is_not_needed(runs, tmp_path):
    code = "import sys; sys.modules['torch'] = None; import bhabhi_env._cli as c; exit(c.main())"
    subprocess.run(
        [sys.executable, "-c", code, "plot", *runs, runs[0], "--out", tmp_path / "a.svg"],
        check=True,
    )
    picture = (tmp_path / "a.svg").read_text("utf-8")
    for text in ("ppo.clip = 0.2 (2 runs)", "ppo.clip = 0.3", "Games lost against counter"):
        assert f"<!-- {text} -->" in picture


def test_a_band_spans_only_where_every_run_has_values():
    points = [[(1, 0.0), (3, 2.0), (5, 4.0)], [(2, 9.0), (4, 5.0)]]
    group = [Logged("", {}, [{"moves": x, "y": y} for x, y in each]) for each in points]
    x, curves = aligned(group, "y", "moves")
    np.testing.assert_allclose([x, *curves], [[2, 3, 4], [1, 2, 3], [9, 7, 5]])


def test_a_run_without_metrics_has_its_loss_rates_drawn(runs, tmp_path):
    shutil.copytree(runs[0], tmp_path / "old", ignore=shutil.ignore_patterns("metrics.csv"))
    assert main(["plot", str(tmp_path / "old"), "--by=seconds", f"--out={tmp_path / 'a.png'}"]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metric=policy/entropi"], "did you mean 'policy/entropy'"),
        (["nowhere"], "nowhere is not a run's folder"),
        (["--out=a.txt"], "ends in .png"),
    ],
)
def test_a_mistake_is_named(runs, arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["plot", "--out=a.png", *runs, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
