"""What an algorithm is built from: the learner, the league, its rollouts and an optimiser."""
