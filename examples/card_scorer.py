"""The policy of the Tianshou, TorchRL and RLlib examples: small enough to learn in a minute.

It scores each card from five facts, with one set of weights each for leading, following and
throwing a tochoo. Any module from `(observation, mask)` to 53 logits can take its place.
"""

import torch

from bhabhi_env import evaluate
from bhabhi_env.observation import split


class CardScorer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.zeros(3, 5))

    def forward(self, observation, mask):
        parts = split(torch.as_tensor(observation).float())
        hand, top = (parts[name].unflatten(-1, (4, 13)) for name in ("hand", "top_card"))
        facts = torch.broadcast_tensors(
            torch.linspace(-1, 1, 13),  # its rank
            top.cumsum(-1) - top,  # it beats the top card
            hand.sum(-1, keepdim=True) / 3,  # the length of its suit
            parts["voids"][..., 1:, :].amax(-2)[..., None],  # an opponent has shown a void in it
            parts["discards"].unflatten(-1, (4, 13)).sum(-1, keepdim=True) / 4,  # how many are gone
        )
        led = parts["led_suit"].sum(-1)
        following = (hand.amax(-1) * parts["led_suit"]).amax(-1).clamp(max=1)
        weights = torch.stack([1 - led, following, led - following], -1) @ self.weights
        scores = (torch.stack(facts, -1).flatten(-3, -2) * weights[..., None, :]).sum(-1)
        logits = torch.nn.functional.pad(scores, (0, 1))  # a take scores 0
        return logits.masked_fill(torch.as_tensor(mask) == 0, -1e9)

    @torch.no_grad()
    def choose_batch(self, batch):
        """This makes it a bot."""
        return self(batch.observations, batch.masks).argmax(-1)

    def report(self):
        result = evaluate(self, against="random", games=4_000)
        low, high = result.interval
        print(f"lost {result.loss_rate:.1%} against random ({low:.1%} to {high:.1%}; chance 25%)")
