"""The `streams` architecture: a token for each suit, as in `suits`, and one for the table.

In a block the table reads the suits' mean and thinks on. Then it shifts and scales what each suit
works out. So what holds for the whole position, such as whether the lead can be lost or how these
opponents play, is worked out once, at a quarter of the cost, and bears on every layer.
"""

from bhabhi_env._kernels.features import GROUPS
from bhabhi_env._networks import heads
from bhabhi_env._networks.architecture import Architecture, Ops, Tensor
from bhabhi_env._networks.inputs import Features

GROUP_WIDTH = 32


def forward(ops: Ops, given: Features, width: int, blocks: int, beliefs: bool) -> list[Tensor]:
    linear, relu = ops.linear, ops.relu
    groups = relu(linear(given.groups, "group", GROUP_WIDTH)).reshape(-1, GROUPS * GROUP_WIDTH)
    table = relu(linear(ops.join([given.table, groups]), "table", width))
    suits = relu(linear(given.suits, "suit", width) + linear(table, "tell", width)[:, None])
    for block in range(blocks):
        thought = relu(linear(ops.join([table, suits.mean(1)]), f"think{block}", width))
        table = table + linear(thought, f"back{block}", width)
        shift, scale = (linear(table, f"{part}{block}", width) for part in ("shift", "scale"))
        hidden = relu(linear(suits, f"up{block}", width) + shift[:, None])
        suits = suits + linear(hidden + hidden * scale[:, None], f"down{block}", width)
    return heads.heads(ops, given, suits, ops.join([table, suits.mean(1)]), beliefs)


# Each block starts near the identity.
GAINS = {"tell": 0.7, "think": 0.7, "back": 0.3, "shift": 0.5, "scale": 0.2, "down": 0.3}
STREAMS = Architecture(forward, heads.GAINS | GAINS, input_version=0)
