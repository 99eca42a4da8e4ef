"""Two nodes under torchrun, on loopback."""

import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import tomli_w
from torch import distributed

from bhabhi_training._run.ranks import fresh_store
from runs import TINY, free_port, kill, running, tally, train_command, wait_for_update, weights

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="names the loopback interface")


@contextlib.contextmanager
def two_nodes(config, out, ranks=(0, 1)):
    """Only the first node can see the run's folder."""
    launch = ["-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    with (
        running(
            [*launch, f"--node-rank={ranks[0]}", *train_command(config, out, "--resume")]
        ) as first,
        running(
            [*launch, f"--node-rank={ranks[1]}", *train_command(config, f"{out}-1", "--resume")]
        ) as second,
    ):
        yield first, second


def finish(nodes):
    for node in nodes:
        output = node.communicate(timeout=240)[0]
        assert node.returncode == 0, output


@pytest.mark.parametrize("compare", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_two_nodes_go_on_after_one_is_killed(compare, tmp_path):
    config, out = tmp_path / "tiny.toml", tmp_path / "run"
    config.write_text(tomli_w.dumps(TINY | {"steps": 40_000}))
    with two_nodes(config, out) as (first, second):
        wait_for_update(out, 2, first)
        kill(second)
        assert "lost contact" in first.communicate(timeout=120)[0]
    reached = tally(out)["moves"]
    assert 0 < reached < 40_000

    with two_nodes(config, out, ranks=(1, 0)) as nodes:  # as an elastic rendezvous may number them
        finish(nodes)  # every checkpoint also checks that the ranks' weights are equal
    launches = tally(out)["launches"]
    assert [(launch["processes"], launch["from_moves"]) for launch in launches] == [
        (2, 0),
        (2, reached),
    ]
    assert tally(out)["moves"] >= 40_000
    assert not (tmp_path / "run-1").exists()
    if compare:
        with two_nodes(config, tmp_path / "whole") as nodes:
            finish(nodes)
        assert weights(out) == weights(tmp_path / "whole")


@pytest.mark.slow
def test_ranks_start_without_torchrun_or_libuv_as_on_windows(tmp_path):
    config, out = tmp_path / "tiny.toml", tmp_path / "run"
    config.write_text(tomli_w.dumps(TINY))
    variables = {"USE_LIBUV": "0", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}
    variables["MASTER_PORT"] = str(free_port())
    with (
        running(train_command(config, out, "--resume"), RANK="0", **variables) as first,
        running(train_command(config, out, "--resume"), RANK="1", **variables) as second,
    ):
        finish([first, second])
    assert tally(out)["launches"][0]["processes"] == 2


def test_each_launch_meets_in_a_part_of_the_store_that_is_empty():
    shared = distributed.HashStore()
    shared.add("bhabhi/tickets", 1)  # of a worker that died while it waited
    for size in (3, 2, 3):
        with ThreadPoolExecutor(size) as ranks:
            stores = list(ranks.map(fresh_store, [shared] * size, range(size), [size] * size))
        assert [store.add("met", 1) for store in stores] == list(range(1, size + 1))
