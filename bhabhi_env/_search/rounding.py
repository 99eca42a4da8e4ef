"""A faster copy of a built-in network, for rollouts against the clock."""

import weakref

from bhabhi_env._networks import compiled
from bhabhi_env._networks.builtin import BuiltinNetwork
from bhabhi_env._networks.interface import InferenceNetwork

_COPIES: "weakref.WeakKeyDictionary[InferenceNetwork, BuiltinNetwork]" = weakref.WeakKeyDictionary()


def fastest(network: InferenceNetwork) -> InferenceNetwork:
    """`network` rounded, if it can be and this processor gains by that; or else itself."""
    if not (isinstance(network, BuiltinNetwork) and compiled.ROUNDING_PAYS):
        return network
    if network not in _COPIES:
        _COPIES[network] = BuiltinNetwork(network.blueprint, network.weights, rounded=True)
    return _COPIES[network]
