"""Self-play with TorchRL's PPO: one policy plays every seat.

Install with  pip install ".[examples]"  and run  python examples/torchrl_self_play.py
"""

import torch
from card_scorer import CardScorer
from tensordict.nn import TensorDictModule
from torchrl.envs import PettingZooWrapper
from torchrl.modules import ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

from bhabhi_env import bhabhi_v0

UPDATES, GAMES, EPOCHS = 15, 16, 2


def play(env, actor):
    """One game's moves, each with the final reward of the seat that made it."""

    def policy(tensordict):
        actor(tensordict["seats"])
        return tensordict

    with torch.no_grad():
        game = env.rollout(1000, policy)
    moves = game["seats"]  # (moves, seats); `mask` marks the seat to move
    moves["advantage"] = game["next", "seats", "reward"][-1].expand(*moves.shape, 1)
    return moves[moves["mask"]]


def main():
    torch.manual_seed(0)
    table = bhabhi_v0.env(objective="rank", strict=True)  # places say more than who lost
    env = PettingZooWrapper(
        table, use_mask=True, group_map={"seats": table.possible_agents}, seed=0
    )
    scorer = CardScorer()
    actor = ProbabilisticActor(
        TensorDictModule(scorer, [("observation", "observation"), "action_mask"], ["logits"]),
        in_keys=["logits"],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
        default_interaction_type="random",
    )
    ppo = ClipPPOLoss(actor, None, entropy_bonus=False, critic_coeff=None)
    optimiser = torch.optim.Adam(scorer.parameters(), lr=0.1)
    for update in range(1, UPDATES + 1):
        moves = torch.cat([play(env, actor) for _ in range(GAMES)])
        for _ in range(EPOCHS):
            optimiser.zero_grad()
            ppo(moves)["loss_objective"].backward()
            optimiser.step()
        print(f"update {update} of {UPDATES}: {len(moves)} moves", flush=True)
    scorer.report()


if __name__ == "__main__":
    main()
