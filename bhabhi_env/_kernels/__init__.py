"""Compiled code: the rules, the encoder, the scripted bots and the network's features."""
