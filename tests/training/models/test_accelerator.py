"""A module gets the kernels without asking, but only while they give what torch would."""

import pytest
import torch
from torch import nn

from bhabhi_env import Rules
from bhabhi_training import Config, Model, Network
from own_code import Net
from plain_modules import positions

SCALE = 1.0


class Deeper(Network):
    def __init__(self):
        super().__init__(width=16, blocks=1)
        self.more = nn.Linear(16, 16)

    def body(self, features):
        suits, table = super().body(features)
        return suits + self.more(suits).relu(), table


class Scaled(Net):
    scale = 1.0

    def heads(self, hidden):
        return super().heads(hidden * self.scale * SCALE)


class Squashed(Net):
    def heads(self, hidden):
        return super().heads(torch.tanh(hidden))


class Stashing(Net):
    def heads(self, hidden):
        self.hidden = hidden
        return super().heads(hidden)


class Moody(Net):
    def heads(self, hidden):
        return super().heads(hidden * (2.0 if self.training else 1.0))


class Reverse(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x * 1.0)
    backward = staticmethod(lambda context, gradient: -gradient)


class Reversing(Net):
    def heads(self, hidden):
        return super().heads(Reverse.apply(hidden))


def model_of(kind, **settings):
    settings = {"factory": "mine:Net", "bfloat16": False} | settings
    return Model(Config(network=settings), kind, torch.device("cpu"))


@pytest.mark.parametrize("kind", [Net, Network, Deeper, Scaled])
def test_a_module_that_they_can_run_gets_them_unless_they_are_switched_off(kind):
    assert model_of(kind).runs_in == "the compiled kernels"
    assert model_of(kind, compile=False).runs_in == "torch: network.compile is false"


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (Squashed, "cannot run tanh (test_accelerator.py, line"),
        (Stashing, "a forward pass that changes the module"),
        (Moody, "other results than torch"),
        (Reversing, "other results than torch"),
    ],
)
def test_any_other_runs_in_torch_and_says_why(kind, reason):
    assert reason in model_of(kind).runs_in


class Believing(Network):
    def heads(self, features, suits, table):
        logits, values, beliefs = super().heads(features, suits, table)
        return logits, values + beliefs[:, 0, 1], beliefs


@pytest.mark.parametrize(("kind", "passes"), [(Deeper, 1), (Believing, 3)])
def test_in_torch_the_beliefs_are_computed_only_where_they_are_used(kind, passes):
    model, calls = model_of(kind, compile=False), []
    model.module.belief.register_forward_hook(lambda *_: calls.append(1))
    inputs = model.encode(positions(Rules(), 4))
    model.player()(inputs)
    model(inputs)
    assert model(inputs, beliefs=True)[0].beliefs.shape == (4, 52, 12)
    assert len(calls) == passes


@pytest.mark.parametrize("change", ["attribute", "hook", "global"])
def test_a_later_change_to_the_module_is_never_ignored(change, monkeypatch):
    model = model_of(Scaled)
    inputs = model.encode(positions(Rules(), 4))
    if change == "attribute":
        model.module.scale = 0.0
    elif change == "hook":
        model.module.body.register_forward_hook(lambda _layer, _given, output: 0 * output)
    else:
        monkeypatch.setitem(globals(), "SCALE", 0.0)
        model.player()  # as each rollout begins
    assert model(inputs)[0].values.tolist() == [model.module.value.bias.item()] * 4
    assert model.runs_in.startswith("torch: ")
