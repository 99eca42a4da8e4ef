"""The results page and its picture, from the stored figures."""

from matplotlib.figure import Figure

from bhabhi_env._bots.scripted import HELD_OUT_STYLES
from report.rates import GAMES, SEED

HARDWARE = "two cores of an AMD EPYC (Zen 3), Linux, Python 3.11"


def write(docs, figures, notes):
    _plot(docs / "images" / "learning-curve.png", notes)
    sections = (_opponents, _tables, _search, _exploit, _default_runs, _learning, _style)
    text = "\n\n".join([_HEAD, *(section(figures) for section in sections)])
    (docs / "results.md").write_text(text + "\n", encoding="utf-8", newline="\n")


_HEAD = f"""# Results

`make results` measures these figures and writes this page; `benchmarks/report/page.py` holds its
text. A rate is the share of games lost by one seat against copies of the opponent, with its 95%
interval. Unless a section says otherwise there are 4 players under `getaway`, where chance is 25%,
and {GAMES:,} games, rounded up so that [each deal is played from every seat](evaluation.md). The
deals (seed {SEED}) played no part in training or in choosing a checkpoint. Times are from
{HARDWARE}."""


def _rate(result):
    low, high = result["interval"]
    digits = 2 if high < 0.02 else 1
    return f"{result['loss_rate']:.{digits}%} ({100 * low:.{digits}f}-{100 * high:.{digits}f})"


def _table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _opponents(figures):
    found, cost = figures["opponents"], figures["cost"]
    notes = dict.fromkeys(HELD_OUT_STYLES, ", kept out of training") | {
        "taker": ", with `take_hand`"
    }
    rows = [
        (f"`{name}`{notes.get(name, '')}", _rate(result), _rate(found["counter"][name]))
        for name, result in found["champion"].items()
    ]
    rows.append(("the two-minute network (seed 0)", _rate(found["two_minute"]), ""))
    return f"""## Against each opponent

{_table(["three copies of", "`champion` loses", "`counter` loses"], rows)}

One `champion` move from a view takes {cost["median_ms"]:.2f} ms (median of {cost["moves"]:,} moves;
99th percentile {cost["p99_ms"]:.2f} ms), in a process of {cost["mb"]:.0f} MB without torch."""


def _tables(figures):
    found = figures["tables"]
    rows = [
        (
            size,
            f"{ranked['chance']:.1%}",
            *(_rate(column[size]) if size in column else "" for column in found.values()),
            "{:.2f} ({:.2f}-{:.2f})".format(ranked["mean_place"], *ranked["place_interval"]),
        )
        for size, ranked in found["bhaabi"].items()
    ]
    results = [result for column in found.values() for result in column.values()]
    stopped, games = (sum(result[key] for result in results) for key in ("stopped", "games"))
    return f"""## At each table

`champion` against `counter`. Tables of 10 and 12 use two decks. `bhaabi` pays by place, so there
the champion plays for a good place, not only to avoid the last. Chance is the middle place.

{_table(["players", "chance", *found, "mean place in bhaabi"], rows)}

`max_moves` stopped {stopped:,} of these {games:,} games."""


def _search(figures):
    lines = "\n".join(f"- {line}" for line in (*figures["search"], *figures["duels"]))
    return f"""## With search

At 100 ms a move on one core, by `benchmarks/search.py`; duels of up to 24 cards under
`last_card=escapes`, by `benchmarks/duels.py`. [Search](search.md) has the method.

{lines}"""


def _exploit(figures):
    rows = [
        (name, f"{found['seconds'] / 60:.0f}", f"{found['moves'] / 1e6:.1f}M", _rate(found))
        for name, found in (
            ("`champion`", figures["exploit"]),
            ("the two-minute network", figures["control"]),
        )
    ]
    return f"""## How exploitable it is

`bhabhi exploit BOT --threads 1` trains a best response from the target's own weights. A copy of the
target would lose 25%. The second row shows what the same budget finds in a weaker network. A larger
budget, or a second thread, may find more.

{_table(["target", "minutes", "moves", "the best response loses"], rows)}"""


def _default_runs(figures):
    rows = [
        (
            run["seed"],
            f"{run['moves'] / 1e6:.1f}M",
            _rate(run),
            "{:.0f} MB, {:.0f} MB".format(*run["peak_mb"]),
        )
        for run in figures["default_runs"]
    ]
    head = ["seed", "moves", "against `counter`", "peak memory in each half of the run"]
    return f"## The two-minute run\n\n`bhabhi train --seed N`\n\n{_table(head, rows)}"


def _learning(figures):
    ideas, whole = figures["ideas"], figures["opponents"]["champion"]
    columns = list(next(iter(ideas["rows"].values())))
    rows = [(idea, *map(_rate, row.values())) for idea, row in ideas["rows"].items()]
    reading = [(f"`{n}`", _rate(whole[n]), _rate(blind)) for n, blind in figures["reading"].items()]
    return f"""## Learning

![The champion's loss rate against the moves that it has learned from](images/learning-curve.png)

Each point is 2,000 games on deals of the trainer's own. Dotted lines part the stages.

### What each idea is worth

Each row is one short run of the champion's first stage: {ideas["moves"]:,} moves, with the default
network size, optimiser and thinning. The intervals cover the deals only. The first two rows show
how much a seed changes, so read smaller differences as noise.

{_table(["run", *columns], rows)}

The champion reads its opponents from how they have played. This is the same network with the
history withheld:

{_table(["against", "with the history", "without"], reading)}"""


def _style(figures):
    style = figures["style"]
    rows = [
        (h["when"], h["does"], f"{h['champion']:.0%}", f"{h['tips']:.0%}", f"{h['positions']:,}")
        for h in style["habits"]
    ]
    words = {"nothing": "nothing", "all": "every move"}
    coached = [
        (words.get(kind, f"the {kind}"), _rate(result)) for kind, result in style["coached"].items()
    ]
    best = min(set(style["coached"]) - set(words), key=lambda k: style["coached"][k]["loss_rate"])
    return f"""## What the champion does that the beginner's tips do not

Both were asked in the same positions, from the champion's games against `counter`.

{_table(["when", "how often it", "`champion`", "`tips`", "positions"], rows)}

A player who follows the tips gains most by changing their **{best}**. This is `tips` against
`counter`, with the champion making one kind of move for it. The habits work together, so one alone
can do harm.

{_table(["the champion chooses", "games lost"], coached)}"""


def _plot(path, notes):
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes, before, lines = figure.subplots(), 0, {}
    for stage in (*notes["earlier_training"], notes["training"]):
        if before:
            axes.axvline(
                before / 1e6,
                color="grey",
                linestyle=":",
            )
        for point in stage["curve"]:
            for name, lost in point["loss_rates"].items():
                lines.setdefault(name, []).append(((before + point["moves"]) / 1e6, 100 * lost))
        before += stage["moves"]
    for name, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker=".", label=f"against {name}")
    axes.set(xlabel="millions of moves", ylabel="games lost, %", xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110, metadata={"Software": None})
