"""A network of one's own that reads the history with a GRU. From this folder:

bhabhi train history_network.toml --out runs/history
bhabhi eval history_network:HistoryNet@runs/history --against counter
bhabhi export history_network:HistoryNet@runs/history --out history.onnx
"""

import torch
from torch import nn

from bhabhi_env.observation import split


class HistoryNet(nn.Module):
    """Scores the cards of each suit with one set of weights, given the table and the last moves."""

    def __init__(self, width=64, recent=8):
        super().__init__()
        self.recent = recent
        self.seat, self.move = nn.Embedding(13, 16), nn.Embedding(54, 16)  # 0 is padding
        self.gru = nn.GRU(16, 32, batch_first=True)
        self.table = nn.Linear(32 + 4 * 2 + 2, width)
        self.suit = nn.Linear(13 * 7 + 4 * 2 + 3, width)
        self.mix, self.refine = nn.Linear(width, width), nn.Linear(width, width)
        self.policy, self.value = nn.Linear(width, 13), nn.Linear(width, 2)

    def forward(self, observations, masks, history, lengths):
        parts = split(observations)
        held = parts["counts"][:, :4] @ 2.0 ** torch.arange(7, device=masks.device)
        leading = 1 - parts["led_suit"].sum(1, keepdim=True)
        played = parts["trick"].sum(1, keepdim=True) / 3
        facts = [
            self.summary(history, lengths),
            held / 10,
            parts["in_game"][:, :4],
            leading,
            played,
        ]
        table = self.table(torch.cat(facts, dim=1))

        suits = torch.relu(self.suit(by_suit(parts)) + table[:, None])
        suits = suits + torch.relu(self.refine(suits) + self.mix(suits.mean(1))[:, None])
        value, take = self.value(suits.mean(1)).unbind(1)
        return torch.cat([self.policy(suits).flatten(1), take[:, None]], dim=1), value

    def summary(self, history, lengths):
        """The GRU's state after the last few moves."""
        places = lengths[:, None] + torch.arange(-self.recent, 0, device=lengths.device)
        last = history.gather(1, places.clamp(min=0)[:, :, None].expand(-1, -1, 2))
        last = (last + 1) * (places >= 0)[:, :, None]
        return self.gru(self.seat(last[:, :, 0]) + self.move(last[:, :, 1]))[1][0]


def by_suit(parts):
    """`(n, 4, features)`: what the observation says of each suit, for the next three seats."""
    hand, top, trick, gone = (
        parts[name].unflatten(1, (4, 13)) for name in ("hand", "top_card", "trick", "discards")
    )
    known = parts["known"][:, :4].unflatten(2, (4, 13)).transpose(1, 2)
    others = 1 - hand - trick - gone
    voids, shown = parts["voids"][:, :4].transpose(1, 2), known.sum(3).clamp(max=1)
    totals = [parts["led_suit"], hand.sum(2) / 4, others.sum(2) / 6]
    planes = [hand, top.cumsum(2), others, others.cumsum(2) / 6, known[:, :, 1:].flatten(2)]
    return torch.cat([*planes, voids * (1 - shown), shown, torch.stack(totals, dim=2)], dim=2)
