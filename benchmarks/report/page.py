"""The results page, from the stored figures. The champion's part has its own file."""

from report import champion_text
from report.layout import Sections, section, table
from report.rates import GAMES, SEED, worded


def write(docs, stored, notes):
    champion_text.plot(docs / "images" / "learning-curve.png", notes)
    found = Sections(stored)
    parts = (_head, _training, _others, *champion_text.SECTIONS, _speed, _front_ends)
    text = "\n\n".join(part(found) for part in parts)
    (docs / "results.md").write_text(text + "\n", encoding="utf-8", newline="\n")


def _head(found):
    return f"""# Results

This page has the project's figures on strength and speed, and [Baselines](baselines.md) has its
scores. `make results` measures the figures and writes this page, whose text is in
`benchmarks/report/`.

A rate is the share of games lost by one seat against copies of the opponent. Unless a section says
otherwise there are 4 players under `getaway`, where chance is 25%, and {GAMES:,} games, rounded up
so that [each deal is played from every seat](evaluation.md). The deals (seed {SEED}) played no part
in training or in choosing a checkpoint. Brackets hold 95% intervals: over deals for a rate, and
over rounds for a ratio of speeds.

The figures were measured on {"; and on ".join(found.machines)}.
A virtual machine's speed varies from minute to minute, so go by the ratios."""


@section("Training")
def _training(found):
    return f"""\
`bhabhi train` with its defaults. The budget leaves out starting
Python, torch and the worker, which the whole command includes. Memory is the peak of all processes.

{found.printed("training")}

### A second core

{found.printed("scaling")}"""


@section("Other networks and algorithms")
def _others(found):
    rows = [
        (
            title,
            f"{run['seconds'] / 60:.0f}",
            f"{run['moves'] / 1e6:.1f}M",
            *map(worded, run["rates"].values()),
        )
        for title, run in (
            ('our network, by `trainer = "dmc"`', found["dmc"]),
            ("the GRU of `examples/history_network.py`, by PPO", found["history"]),
        )
    ]
    head = ["run", "minutes", "moves", "against `champion-v0`", "against `counter`"]
    return f"""\
One run each, on both cores. PPO's two-minute runs are [above](#training).

{table(head, rows)}

### A user's module

{found.printed("own_module")}

### Other libraries

Our trainer beside a plain PPO loop in the style of CleanRL (`benchmarks/plain_ppo.py`), with the
same network and the same `Batch`, on one core each. The loop's settings are the best of a small
search. The rates are against `champion-v0`, and the bands in the picture span the seeds.

{found.printed("trainers")}

![Games lost against seconds of training, for both trainers](images/trainers.png)

A stock `MaskablePPO("MlpPolicy")` with 16 environments, against `random`:

{found.printed("sb3_stock", first=-1)}

The short examples, each trained by self-play. The last two are measured over 4,000 games.

{found.printed("own_algorithm")}

{found.printed("tianshou")}

{found.printed("torchrl", first=-1)}"""


@section("Speed")
def _speed(found):
    return f"""\
### The environments

Each loop runs on one core, and includes dealing, observations and choosing random legal moves. Ours
play `getaway` with 4 players. The games differ, so a ratio compares the cost of a step, not of
equal work.

- **`Batch` against Pgx** is like against like: 1,024 games in one compiled call. Its two pokers
  have a handful of cards and moves, and far smaller observations than ours.
- **`Batch` against OpenSpiel** sets a batch against one game stepped from Python, which is how that
  library is used.
- **AEC** is our PettingZoo environment, against other single games stepped from Python.

{found.printed("speed")}

A step of the Gymnasium environments is one move of the learner and the replies of three `counter`,
in 256 games at once. The peer is again one game stepped from Python.

{found.printed("vector")}

With `threads=0`, beside one thread. Only the steps are timed.

{found.printed("threads")}

`bhabhi_env.jax` in a jitted `scan` of 1,024 games, beside Pgx's Leduc hold'em in the same loop, on
every core. Leduc hold'em is always dealt again by Pgx's wrapper.

{found.printed("jax")}

### Evaluation

Against `counter`, on one core. The plain loop plays the same bots through `Game` and `choose`, and
`mlp` is a user's numpy network with `choose_batch`.

{found.printed("evaluation")}

### Sampling

The cost of dealing games that fit a view, as a multiple of other work:

{found.printed("sampling")}

The short search that is built on it, with `counter` in its rollouts:

{found.printed("determinised")}"""


@section("Front ends")
def _front_ends(found):
    return f"""\
### What each field buys

The champion against `counter` when [a request](protocol.md) leaves parts out.
The opponents always see all that a seat may.

{found.printed("snapshots")}

When five seats get ten cards each, two cards are not dealt, and nobody knows which.

{found.printed("equal_hands")}

### Levels

The champion at [each level](protocol.md#levels), against `tips`, in 10,000 games. Its times are
shares of `expert`'s.

A level's *peer* is the champion playing a random card on a share of its moves, which is chosen so
that the two lose equally often. The second table gives the share of unforced moves that
[the review](search.md#hints-and-reviews) calls blunders, in 300 games of each.

{found.printed("levels")}

### Exports

Against the Python bot, on positions from every preset and table size.

{found.printed("javascript")}

{found.printed("onnx")}

### The server

32 clients on the same machine, with a tenth of the requests malformed and every reply checked:

{found.printed("serve")}

200 rooms of the [web app](table.md) at once:

{found.printed("rooms")}"""
