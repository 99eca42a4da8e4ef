"""The PettingZoo and Gymnasium environments. They adapt the engine and hold no rules."""
