"""Other libraries' trainers run and learn. They need the `examples` and `rllib` extras."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "example", "extra"),
    [
        ("tianshou", "tianshou_self_play", "examples"),
        ("torchrl", "torchrl_self_play", "examples"),
        ("ray", "rllib_ppo", "rllib"),
    ],
)
def test_the_example_learns(library, example, extra, tmp_path):
    if importlib.util.find_spec(library) is None:
        pytest.skip(f'{library} comes with  pip install ".[{extra}]"')
    command = [sys.executable, EXAMPLES / f"{example}.py"]
    # Ray keeps to this machine: without that file it asks cloud providers which one it runs on.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    local = dict.fromkeys(("HOME", "USERPROFILE"), str(tmp_path))
    local |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | local,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    assert float(re.search(r"lost ([\d.]+)% against random", done.stdout)[1]) < 15


@pytest.mark.slow
def test_the_sweep_finishes_some_trials_and_prunes_others():
    command = [sys.executable, str(EXAMPLES / "optuna_sweep.py"), "6", "100000"]
    report = subprocess.check_output(command, text=True)
    assert re.fullmatch(r"best: [\d.]+% lost with .*; [1-4] trials pruned\n", report)
