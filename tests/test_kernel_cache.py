"""The disk cache, tried on a copy of the `kernel` decorator and two tiny kernels."""

import os
import shutil
import subprocess
import sys

import pytest

from bhabhi_env._kernels import jit

INNER = """
from bhabhi_env._kernels.jit import inner_kernel
@inner_kernel
def number(): return {}
"""
OUTER = """
from bhabhi_env._kernels.inner import number
from bhabhi_env._kernels.jit import kernel
@kernel
def double(): return 2 * number()
"""
MAIN = """
import pathlib, platformdirs
platformdirs.user_cache_path = lambda name: pathlib.Path("home", name).absolute()
from bhabhi_env._kernels.outer import double
print(double())
"""
NOTICE = "bhabhi: compiling the game's kernels; later runs reuse them."


@pytest.fixture
def kernels(tmp_path):
    folder = tmp_path / "bhabhi_env" / "_kernels"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    shutil.copy(jit.__file__, folder)
    (folder / "inner.py").write_text(INNER.format(1))
    (folder / "outer.py").write_text(OUTER)
    return folder


def run(folder, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-c", MAIN]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout.strip(), done.stderr.strip()


def make_unwritable(path):
    """A file where the folder should be. Unlike permissions, it also stops root and Windows."""
    path.touch()


def test_the_cache_is_reused_until_a_called_kernel_changes(tmp_path, kernels):
    assert run(tmp_path) == ("2", NOTICE)
    assert run(tmp_path) == ("2", "")
    (kernels / "inner.py").write_text(INNER.format(21))
    assert run(tmp_path) == ("42", NOTICE)
    assert not list(tmp_path.glob("home"))


def test_a_read_only_package_uses_the_users_cache(tmp_path, kernels):
    make_unwritable(kernels / "__pycache__")
    assert run(tmp_path) == ("2", NOTICE)
    assert list(tmp_path.glob("home/bhabhi/**/*.nbi"))


def test_with_nowhere_to_write_it_still_runs(tmp_path, kernels):
    make_unwritable(kernels / "__pycache__")
    make_unwritable(tmp_path / "home")
    result, notice = run(tmp_path)
    assert result == "2"
    assert notice.endswith("set NUMBA_CACHE_DIR to keep them.")


def test_numba_cache_dir_comes_first(tmp_path, kernels):
    assert run(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "chosen")) == ("2", NOTICE)
    assert [path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.nbi")] == ["chosen"]
