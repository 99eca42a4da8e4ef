"""The Tianshou and TorchRL examples run and learn. They need the `examples` extra."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize("library", ["tianshou", "torchrl"])
def test_the_example_learns(library, tmp_path):
    if importlib.util.find_spec(library) is None:
        pytest.skip(f'{library} comes with  pip install ".[examples]"')
    command = [sys.executable, EXAMPLES / f"{library}_self_play.py"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace"
    )
    assert done.returncode == 0, done.stderr
    print(done.stdout.splitlines()[-1])
    assert float(re.search(r"lost ([\d.]+)% against random", done.stdout)[1]) < 15


@pytest.mark.slow
def test_the_sweep_finishes_some_trials_and_prunes_others():
    command = [sys.executable, str(EXAMPLES / "optuna_sweep.py"), "6", "100000"]
    report = subprocess.check_output(command, text=True)
    assert re.fullmatch(r"best: [\d.]+% lost with .*; [1-4] trials pruned\n", report)
