"""The parts of `+search`: budgets, sampled deals, look-ahead and duels."""
