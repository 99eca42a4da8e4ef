"""A run that cannot fit is refused at once, and one that runs out says what to lower."""

import re
import sys
import time

import numpy as np
import psutil
import pytest
import tomli_w
import torch

from bhabhi_env import BhabhiError
from bhabhi_env._cli import main
from bhabhi_training import Config, train
from bhabhi_training._run.config_files import overridden
from bhabhi_training._run.ranks import Ranks
from bhabhi_training._train import memory, processes
from own_code import Net
from places import SUPPORT
from runs import TINY, running, train_command

CPU = torch.device("cpu")


@pytest.fixture
def laptop(monkeypatch):
    monkeypatch.setattr(memory, "room", lambda: 8e9)
    monkeypatch.setattr(processes.Team, "started", lambda *_: pytest.fail("it began"))


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"ppo.games": 100_000}, "ppo.games"),
        ({"ppo.games": 100_000, "ppo.horizon": 0}, "ppo.games"),
        ({"trainer": "dmc", "dmc.games": 100_000}, "dmc.games"),
        ({"trainer": "own_code:Reinforce", "ppo.games": 100_000}, "ppo.games"),
        ({"ppo.horizon": 10_000}, "ppo.horizon"),
        ({"ppo.games": 30_000, "ppo.minibatch": 10**9}, "ppo.minibatch"),
        ({"network.width": 2048, "network.blocks": 16}, "network.width"),
        ({"threads": 256}, "threads"),
        ({"ppo.games": 100_000, "threads": 256}, "threads ppo.games"),
        ({"ppo.games": 4096, "max_moves": 1_000_000}, "rules.max_moves"),
    ],
)
def test_too_much_is_refused_at_once_with_the_settings_to_lower(given, named, laptop, tmp_path):
    given = {"device": "cpu", "threads": 1} | given
    with pytest.raises(BhabhiError, match=r"GB of memory, and there is 8\.0 GB") as refusal:
        train(None, tmp_path / "run", overrides=given)
    assert not (tmp_path / "run").exists()
    assert set(re.findall(r"lower ([\w.]+), which is", str(refusal.value))) >= set(named.split())


def test_the_command_refuses_in_one_line(laptop, tmp_path, capsys):
    assert main(["train", "--out", str(tmp_path), "--set", "ppo.games=100000"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "lower ppo.games, which is 100000" in line


def test_a_resume_on_a_smaller_machine_is_told_how_to_go_on(monkeypatch, tmp_path):
    config = overridden(Config(**TINY), {"steps": 1, "ppo.games": 128, "network.width": 72})
    run = train(config, tmp_path / "run", quiet=True)
    monkeypatch.setattr(memory, "_PROCESS", 0)
    needed = memory.MemoryEstimate(config, CPU, 1).bytes
    monkeypatch.setattr(memory, "room", lambda: 0.9 * needed)
    with pytest.raises(BhabhiError, match=r"lower ppo\..*begin anew with init="):
        train(None, run, resume=True)


def test_trained_weights_are_never_told_to_shrink():
    given = {"network.width": 1024, "ppo.games": 8192, "league.snapshots": 0}
    fresh, trained = (
        memory.MemoryEstimate(overridden(Config(), given | {"init": init}), CPU, 1).refusal()
        for init in ("", "runs/wide")
    )
    assert "lower network.width" in fresh
    assert "lower ppo." in trained
    assert "network.width" not in trained


def test_many_cores_and_little_memory_get_fewer_processes(monkeypatch):
    monkeypatch.setattr(processes, "cores", lambda: 64)
    sizes, config = [], Config(ppo={"games": 160})
    for room in (64e9, 2e9, 1000):
        monkeypatch.setattr(memory, "room", lambda room=room: room)
        sizes.append(processes._team_size(config, Ranks(alone=True), CPU))
    assert sizes[0] == 10 > sizes[1] > sizes[2] == 1
    # The estimate may be as low as 0.7 of the truth.
    assert memory.MemoryEstimate(config, CPU, sizes[1]).bytes < 0.7 * 2e9
    large = Config(ppo={"games": 90_000})
    monkeypatch.setattr(memory, "room", lambda: 13e9)
    assert memory.MemoryEstimate(large, CPU, 1).bytes > 0.6 * 13e9
    assert 4 < processes._team_size(large, Ranks(alone=True), CPU) < 64


def raising(error):
    raise error


FAILURES = {
    "numpy": lambda: np.empty(2**60, np.int8),
    "torch": lambda: torch.empty(2**60, dtype=torch.int8),
    "cuda": lambda: raising(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate")),
    "mps": lambda: raising(RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")),
}


@pytest.mark.parametrize(
    ("failure", "given", "named"),
    [
        ("numpy", {"ppo.games": 3000}, "out of memory: lower ppo.games, which is 3000"),
        ("numpy", {"ppo.horizon": 2000}, "lower ppo.horizon"),
        ("torch", {"network.width": 1024}, "lower network.width"),
        ("torch", {"trainer": "dmc", "dmc.games": 5000}, "out of memory: lower dmc.games,"),
        ("numpy", {}, "close other programs"),
        ("cuda", {"ppo.games": 3000}, "memory of cuda: lower ppo.minibatch,"),
        ("mps", {"network.width": 1024}, "memory of mps: lower network.width,"),
    ],
)
def test_running_out_names_the_setting_that_matters(failure, given, named):
    device = torch.device(failure if failure in ("cuda", "mps") else "cpu")
    demand = memory.MemoryEstimate(overridden(Config(), given), device, 1)
    with pytest.raises(BhabhiError, match=named) as caught, demand.explaining():
        FAILURES[failure]()
    assert isinstance(caught.value, MemoryError)
    with pytest.raises(RuntimeError, match="shapes"), demand.explaining():
        torch.ones(2, 3) @ torch.ones(2, 3)


class Greedy(Net):
    def forward(self, observations, masks):
        in_worker = sys.argv[0].endswith("worker.py")
        if self.training and in_worker == self.in_worker:
            FAILURES["torch"]()
        return super().forward(observations, masks)


@pytest.mark.parametrize("threads", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_users_network_that_runs_out_gives_no_torch_error(threads, tmp_path):
    network = type("Greedy", (Greedy,), {"in_worker": threads > 1, "__module__": "__main__"})
    config = TINY | {"network": {}, "threads": threads}
    with pytest.raises(MemoryError) as caught:
        train(config, tmp_path, network=network, quiet=True)
    assert str(caught.value).startswith(
        "training ran out of memory: lower ppo.minibatch, which is 256, or make __main__:Greedy "
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads each process's share of memory")
@pytest.mark.parametrize(
    "given",
    [
        {"threads": 2},
        {"ppo.games": 2000},
        {"trainer": "dmc", "dmc.games": 3000},
        {"trainer": "sb3", "ppo.games": 3000},
        {"trainer": "sb3", "ppo.games": 700, "ppo.minibatch": 8192, "network.width": 192},
        {"ppo.games": 1000, "ppo.minibatch": 10**6},
        {"network.width": 1024, "network.blocks": 3, "ppo.games": 8, "ppo.optimiser": "adam"},
        {"network.factory": "own_code:Net", "ppo.games": 4000},
    ],
    ids=str,
)
def test_the_estimate_is_near_what_a_run_takes(given, tmp_path, monkeypatch):
    monkeypatch.chdir(SUPPORT)  # where `own_code` is
    usual = {"threads": 1, "device": "cpu", "eval_games": 0, "eval_against": [], "steps": 1}
    config = overridden(Config(), usual | given)
    (tmp_path / "config.toml").write_text(tomli_w.dumps(config.to_dict()))
    train(TINY, tmp_path / "compiles", quiet=True)
    with running(train_command(tmp_path / "config.toml", tmp_path / "run")) as process:
        hub, peak = psutil.Process(process.pid), 0
        while process.poll() is None:
            peak = max(peak, sum(map(own_memory, [hub, *hub.children()])))
            time.sleep(0.05)
        assert process.returncode == 0, process.stdout.read()
    assert 0.7 < memory.MemoryEstimate(config, CPU, config.threads).bytes / peak < 1.15


def own_memory(process):
    """What is not backed by a file, and so cannot be given up or shared."""
    try:
        found = process.memory_info()
    except psutil.Error:
        return 0
    return found.rss - found.shared
