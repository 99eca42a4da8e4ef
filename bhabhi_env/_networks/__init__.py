"""Networks without torch: their interface, their architectures and their checkpoints."""
