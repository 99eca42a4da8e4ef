"""Tunes PPO with Optuna, and prunes poor trials through the callback. Needs `pip install optuna`.

python examples/optuna_sweep.py [TRIALS] [MOVES]
"""

import sys
import tempfile

import optuna

from bhabhi_training import train

TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 20
MOVES = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
CHECKS = 4


def objective(trial):
    """The share of games lost against `counter` at the end of a short run."""
    settings = {
        "ppo.learning_rate": trial.suggest_float("learning_rate", 1e-3, 3e-2, log=True),
        "ppo.minibatch": trial.suggest_categorical("minibatch", [1024, 2048, 4096]),
        "ppo.gae_lambda": trial.suggest_float("gae_lambda", 0.4, 0.95),
        "league.scripts": trial.suggest_float("scripts", 0.2, 0.9),
        # Evaluating by moves makes the trials comparable, however fast each one runs.
        "steps": MOVES,
        "eval_steps": MOVES // CHECKS,
        "eval_against": ["counter"],
        "eval_games": 2000,
    }
    rates = []

    def check(report):
        if "loss_rate/counter" in report.scalars:
            rates.append(report.scalars["loss_rate/counter"])
            trial.report(rates[-1], len(rates))
            if report.progress < 1 and trial.should_prune():
                trial.set_user_attr("pruned", True)
                return False  # which stops the run
        return True

    with tempfile.TemporaryDirectory() as folder:
        train(out=folder, overrides=settings, callback=check, quiet=True)
    if trial.user_attrs.get("pruned"):
        raise optuna.TrialPruned
    return rates[-1]


if __name__ == "__main__":
    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(2)
    study = optuna.create_study(direction="minimize", sampler=sampler, pruner=pruner)
    study.optimize(objective, TRIALS)
    pruned = len(study.get_trials(states=[optuna.trial.TrialState.PRUNED]))
    print(f"best: {study.best_value:.1%} lost with {study.best_params}; {pruned} trials pruned")
