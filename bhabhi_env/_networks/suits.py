"""The `suits` architecture.

Each suit is a token. A block mixes the four through their mean and refines each with the same
weights, so the network treats all suits alike. One encoder serves every group of opponents.
"""

from bhabhi_env._kernels.features import CARD_FEATURES, GROUPS
from bhabhi_env._networks.architecture import Architecture, Ops, Tensor
from bhabhi_env._networks.inputs import Features

GROUP_WIDTH = 24


def forward(ops: Ops, given: Features, width: int, blocks: int, beliefs: bool) -> list[Tensor]:
    linear, relu = ops.linear, ops.relu
    groups = relu(linear(given.groups, "group", GROUP_WIDTH)).reshape(-1, GROUPS * GROUP_WIDTH)
    table = linear(ops.join([given.table, groups]), "table", width)
    suits = relu(linear(given.suits, "suit", width) + table[:, None])
    for block in range(blocks):
        mixed = linear(suits.mean(1), f"mix{block}", width)
        hidden = relu(linear(suits, f"up{block}", width) + mixed[:, None])
        suits = suits + linear(hidden, f"down{block}", width)

    policy = linear(suits, "policy", 13 + CARD_FEATURES)
    by_slot = ops.gather(policy[:, :, :13].reshape(-1, 52), given.slots)
    by_card = (policy[:, :, 13:, None] * given.cards).sum(2).reshape(-1, 52)
    value = linear(relu(linear(suits.mean(1), "summary", width)), "value", 2)  # and a take's logit
    outputs = [ops.join([by_slot + by_card, value[:, 1:]]), value[:, 0]]
    if beliefs:
        by_group = linear(suits, "belief", 13 * GROUPS).reshape(-1, 52, GROUPS)
        by_seat = ops.gather(ops.gather(by_group, given.slots).swapaxes(1, 2), given.seat_groups)
        outputs.append((by_seat + given.seat_odds[:, :, None]).swapaxes(1, 2))
    return outputs


# Small first outputs: the policy starts near uniform, and each block near the identity.
GAINS = {"policy": 0.02, "value": 0.05, "belief": 0.05, "down": 0.3, "mix": 0.7, "table": 0.7}
SUITS = Architecture(forward, GAINS, input_version=0)
