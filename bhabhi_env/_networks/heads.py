"""The outputs of an architecture that has a vector for each suit and one for the position."""

from bhabhi_env._kernels.features import CARD_FEATURES, GROUPS
from bhabhi_env._networks.architecture import Ops, Tensor
from bhabhi_env._networks.inputs import Features

GAINS = {"policy": 0.02, "value": 0.05, "belief": 0.05}  # so the policy starts near uniform


def heads(ops: Ops, given: Features, suits: Tensor, whole: Tensor, beliefs: bool) -> list[Tensor]:
    """A card's logit is a score for its place among the live cards, plus its features, weighed."""
    linear, width = ops.linear, suits.shape[-1]
    policy = linear(suits, "policy", 13 + CARD_FEATURES)
    by_slot = ops.gather(policy[:, :, :13].reshape(-1, 52), given.slots)
    by_card = (policy[:, :, 13:, None] * given.cards).sum(2).reshape(-1, 52)
    value = linear(ops.relu(linear(whole, "summary", width)), "value", 2)  # and a take's logit
    outputs = [ops.join([by_slot + by_card, value[:, 1:]]), value[:, 0]]
    if beliefs:
        by_group = linear(suits, "belief", 13 * GROUPS).reshape(-1, 52, GROUPS)
        by_seat = ops.gather(ops.gather(by_group, given.slots).swapaxes(1, 2), given.seat_groups)
        outputs.append((by_seat + given.seat_odds[:, :, None]).swapaxes(1, 2))
    return outputs
