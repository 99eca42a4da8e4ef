"""From observations to a network's answers in one call, since one position takes microseconds."""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._kernels.features import derive
from bhabhi_env._kernels.jit import kernel
from bhabhi_env._kernels.linear import TILE
from bhabhi_env._kernels.program import forward, misalignment

ILLEGAL = -1e9  # the logit of a move that the mask forbids


@kernel
def predict(
    steps: Array,
    weights: Array,
    row: int,
    observations: Array,
    masks: Array,
    scratch: tuple[Array, Array, Array],
    memory: Array,
    out: Array,
) -> None:
    """Fill `out` with the results, which start with the logits, and mask those.

    `scratch` is a tile of features, as a matrix and as records, and their working space.
    """
    matrix, records, work = scratch
    aligned = memory[misalignment(memory) :]
    for start in range(0, len(out), TILE):
        end = min(start + TILE, len(out))
        derive(observations[start:end], matrix, records, work)
        forward(steps, weights, matrix[: end - start], aligned, row, out[start:end], out[:0])
        for index in range(start, end):
            for move in range(MOVES):
                out[index, move] = (
                    max(out[index, move], ILLEGAL / 2) if masks[index, move] else ILLEGAL
                )
