"""From observations to a network's answers in one call, since one position takes microseconds."""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._kernels.features import WORK_FLOATS, derive
from bhabhi_env._kernels.jit import kernel
from bhabhi_env._kernels.linear import TILE
from bhabhi_env._kernels.program import misalignment, run_tile

ILLEGAL = -1e9  # the logit of a move that the mask forbids


@kernel
def forward(
    steps: Array, weights: Array, seen: Array, memory: Array, row: int, out: Array, kept: Array
) -> None:
    """`program.forward` from observations, whose features go straight into the tile's memory."""
    tile = memory[misalignment(memory) :]
    for start in range(0, len(seen), TILE):
        end = start + TILE
        derive(seen[start:end], tile, row, tile[-WORK_FLOATS:])
        run_tile(steps, weights, tile, row, out[start:end], kept[start:end])


@kernel
def mask(out: Array, masks: Array) -> None:
    """Each row of `out` starts with logits. A legal move will outrank any other, however low."""
    for index in range(len(out)):
        for move in range(MOVES):
            out[index, move] = max(out[index, move], ILLEGAL / 2) if masks[index, move] else ILLEGAL
