"""Learning: the league, its rollouts, and the algorithms."""
