"""The champion's part of the results page, and its picture."""

from matplotlib.figure import Figure

from bhabhi_env._bots.scripted import HELD_OUT_STYLES
from report.layout import section, table
from report.rates import worded


@section("The champions against each opponent")
def _opponents(figures):
    found, others = figures["opponents"], figures["yardsticks"]
    notes = dict.fromkeys(HELD_OUT_STYLES, ", kept out of training") | {
        "taker": ", with `take_hand`"
    }
    rows = [
        (
            f"`{name}`{notes.get(name, '')}",
            worded(result),
            *(worded(o[name]) for o in others.values()),
        )
        for name, result in found.items()
    ]
    rows += [
        (name, worded(result), worded(figures["hard_cases_v0"][name]), "")
        for name, result in figures["hard_cases"].items()
    ]
    head = ["copies of", *(f"`{name}` loses" for name in ("champion", *others))]
    return f"""\
`champion` is `champion-v1`. [The cards](../checkpoints/README.md) say how each was trained. A bare
snapshot has only the counts and the trick.

{table(head, rows)}"""


def _by_size(found):
    """A row for each size of table, and a column for each set of rules."""
    rows = [
        (
            size,
            f"{ranked['chance']:.1%}",
            *(worded(column[size]) if size in column else "" for column in found.values()),
            "{:.2f} ({:.2f}-{:.2f})".format(ranked["mean_place"], *ranked["place_interval"]),
        )
        for size, ranked in found["bhaabi"].items()
    ]
    return table(["players", "chance", *found, "mean place in bhaabi"], rows)


@section("The champion against the first one")
def _succession(figures):
    return f"""\
One seat of `champion` among copies of `champion-v0`, which it never met in training. `bhaabi` pays
by place, so there a bot plays for a good place, not only to avoid the last. By chance alone, its
mean place would be the middle one.

{_by_size(figures["succession"])}"""


@section("At each table")
def _tables(figures):
    found = figures["tables"]
    results = [result for column in found.values() for result in column.values()]
    stopped, games = (sum(result[key] for result in results) for key in ("stopped", "games"))
    return f"""\
`champion` against `counter`. Tables of 10 and 12 use two decks.

{_by_size(found)}

`max_moves` stopped {stopped:,} of these {games:,} games."""


@section("With search")
def _search(figures):
    return f"""\
`+search` has 100 ms for a move, on one core, and [Search](search.md) has the method. The same deals
are played with search and without. Times are the processor's.

{figures.printed("search")}

{figures.printed("search_planner")}

`bhaabi` pays by place, so there the search plays for a good place.

{figures.printed("search_tables")}

Many positions in one call of `search`, with the network of a default run:

{figures.printed("search_batch")}

Duels of up to 24 cards, under `last_card=escapes`:

{figures.printed("duels")}"""


@section("How exploitable it is")
def _exploit(figures):
    rows = [
        (f"`{name}`", f"{figures[section]['moves'] / 1e6:.1f}M", worded(figures[section]))
        for name, section in (("champion", "exploit"), ("champion-v0", "exploit_v0"))
    ]
    return f"""\
A *best response* is a network trained to beat one bot, here by `bhabhi exploit BOT --threads 1`
from that bot's own weights. A copy of the target would lose 25%, so the nearer to that, the less
was found. More moves or other settings may find more.

{table(["target", "moves", "the best response loses"], rows)}"""


def _growth(figures):
    rows = [
        (
            "`{}`, {}, {}".format(*run["network"]),
            f"{run['weights']:,}",
            run["network"][3],
            f"{run['moves'] / 1e6:.0f}M",
            f"{run['seconds'] / 60:.1f}",
            *map(worded, run["rates"].values()),
        )
        for run in figures["growth"]
    ]
    head = ["architecture, width, blocks", "weights", "learning rate", "moves", "minutes"]
    return f"""### More moves, or a larger network

Each row is one run of `bhabhi train --steps MOVES --threads 1`, with the default network or with
one of the champion's size. Minutes are the processor's, and are rough, since the other core was
busy.

{table([*head, "against `champion-v0`", "against `counter`"], rows)}

For a few minutes of one core, keep the default. With ten minutes or more, or as many moves on more
cores, take the large one. The curve above shows how it goes on. Nothing larger was trained for
long."""


@section("Learning")
def _learning(figures):
    whole = figures["opponents"]
    reading = [
        (f"`{n}`", worded(whole[n]), worded(blind)) for n, blind in figures["reading"].items()
    ]
    return f"""\
![The champion's loss rate against the moves that it has learned from](images/learning-curve.png)

Each point is 3,000 games on deals of the trainer's own. The dotted lines part
[the stages](../checkpoints/README.md#how-they-were-trained). The champion's weights lie halfway
between those at the two ends of the last. Against these two opponents, nearly all of the gain comes
in the first stage. The later ones mostly buy strength against weak players and from bare snapshots.

{_growth(figures)}

### What the history is worth

The champion with the history, which says how each opponent has played, and without it. Where the
intervals overlap, no gain from it is shown.

{table(["against", "with the history", "without"], reading)}"""


@section("What the champion does that the beginner's tips do not")
def _style(figures):
    style = figures["style"]
    rows = [
        (h["when"], h["does"], f"{h['champion']:.0%}", f"{h['tips']:.0%}", f"{h['positions']:,}")
        for h in style["habits"]
    ]
    words = {"nothing": "nothing", "all": "every move"}
    coached = [
        (words.get(kind, f"the {kind}"), worded(result))
        for kind, result in style["coached"].items()
    ]
    best = min(set(style["coached"]) - set(words), key=lambda k: style["coached"][k]["loss_rate"])
    return f"""\
Both were asked in the same positions, from the champion's games against `counter`.

{table(["when", "how often it", "`champion`", "`tips`", "positions"], rows)}

This is `tips` against `counter`, with the champion making one kind of move for it. Of the three
kinds, the **{best}** gain most.

{table(["the champion chooses", "games lost"], coached)}"""


def plot(path, notes):
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes, before, lines = figure.subplots(), 0, {}
    for stage in (*notes["earlier_training"], notes["training"]):
        if before:
            axes.axvline(before / 1e6, color="grey", linestyle=":")
        for point in stage["curve"]:
            for name, lost in point["loss_rates"].items():
                lines.setdefault(name, []).append(((before + point["moves"]) / 1e6, 100 * lost))
        before += stage["moves"]
    for name, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker=".", label=f"against {name}")
    axes.set(xlabel="millions of moves", ylabel="games lost, %", xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="center right")
    figure.savefig(path, dpi=110, metadata={"Software": None})


SECTIONS = (_opponents, _succession, _tables, _search, _exploit, _learning, _style)
