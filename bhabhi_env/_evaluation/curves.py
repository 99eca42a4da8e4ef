"""Learning curves from runs' folders."""

import contextlib
import itertools
import os
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env._base import migrations, plots, run_files
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, require, spelled, unknown
from bhabhi_env._base.tables import flattened
from bhabhi_env._base.text import decoded, printable
from bhabhi_env._networks import checkpoint

# Settings that do not change what a run learns, or whose effect is that of another seed.
_INCIDENTAL = ("seed", *run_files.LOGGING, "format")
_RATE = "loss_rate/"
_MOST_POINTS = 400
_LONGEST_LABEL = 70
_SAME_BUDGET = 0.97  # runs end together if the shortest has this share of the longest
# In a picture's metadata, by which a later plot knows that it may replace it.
_MAKER = "bhabhi plot"
_COLOURS = ("blue", "orange", "green", "red", "purple", "brown", "pink", "gray", "olive", "cyan")
_DASHES = ("solid", "dashed", "dotted", "dashdot")

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Runs = Folders | Mapping[str, Folders]


class Logged(NamedTuple):
    name: str
    settings: dict[str, Any]
    rows: list[run_files.Row]

    def curve(self, name: str, by: str) -> Array:
        """`(points, 2)`: the moves or the seconds, and the scalar, wherever it has a value."""
        points = np.array([(row.get(by, np.nan), row.get(name, np.nan)) for row in self.rows])
        return points[np.isfinite(points).all(axis=1)] if self.rows else np.empty((0, 2))


def plot(
    runs: Runs,
    out: str | os.PathLike[str] | None = None,
    *,
    metrics: str | Sequence[str] = (),
    by: str = "moves",
    log: bool = False,
    overwrite: bool = False,
) -> Any:
    """Draw the learning curves of training runs. It needs the `plot` extra, and no torch.

    Several runs on one line are drawn as their mean, in a band from the lowest to the highest.

    Args:
        runs: A run's folder, or a list of them. Runs that differ only in their seed share a line.
            To choose the lines yourself, give a dict from each line's label to its runs.
        out: A .png, .svg or .pdf file to write as well. An earlier plot there is replaced.
        metrics: Columns of metrics.csv, with a panel for each. The default is every loss rate.
        by: What the horizontal axis counts: `moves` or `seconds`.
        log: Draw the values on a logarithmic axis, which spreads out the end of a falling curve.
        overwrite: Allow it to replace any other file too.

    Returns:
        A matplotlib figure.
    """
    if by not in ("moves", "seconds"):
        raise BhabhiError(unknown("axis", by, ("moves", "seconds")))
    path = None if out is None else plots.checked_plot(out, overwrite, _MAKER)
    labelled = isinstance(runs, Mapping)
    given = runs if isinstance(runs, Mapping) else {"": runs}
    groups = {str(label): _read_all(folders) for label, folders in given.items()}
    every = [run for group in groups.values() for run in group]
    names = _columns(every, [metrics] if isinstance(metrics, str) else metrics)
    empty = [run.name for run in every if not any(len(run.curve(name, by)) for name in names)]
    if len(empty) == len(every):
        raise BhabhiError(f"these runs have no finite value of {', '.join(names)} to draw")
    for name in empty:
        print(f"Left out {printable(name)}, which has logged nothing to draw.", file=sys.stderr)
    groups = {
        label: [run for run in group if run.name not in empty] for label, group in groups.items()
    }
    groups = (
        {label: group for label, group in groups.items() if group}
        if labelled
        else grouped(groups[""])
    )
    figure = plots.new_figure((max(4.6 * len(names), 7), 3.8 + 0.22 * len(groups)))
    _draw(figure, groups, names, by, log)
    if path is not None:
        plots.save(figure, path, _MAKER)
    return figure


def _columns(runs: Sequence[Logged], wanted: Sequence[str]) -> Sequence[str]:
    logged = list(dict.fromkeys(key for run in runs for row in run.rows for key in row))
    if not logged:
        raise BhabhiError("these runs have logged nothing yet, so there is nothing to draw")
    for name in wanted:
        if name not in logged:
            raise BhabhiError(unknown("metric", name, logged))
    if not (names := wanted or [name for name in logged if name.startswith(_RATE)]):
        option = spelled("--metric", "metrics=")
        raise BhabhiError(
            f"these runs have no loss rate yet: name a column of metrics.csv with {option}"
        )
    return names


def grouped(runs: Sequence[Logged]) -> dict[str, list[Logged]]:
    """The runs that differ only in seed, under the settings that tell them from the others."""
    keys = dict.fromkeys(key for run in runs for key in run.settings if key not in _INCIDENTAL)
    differing = [
        key
        for key in keys
        if any(run.settings.get(key) != runs[0].settings.get(key) for run in runs)
    ]
    alike = defaultdict(list)
    for run in runs:
        named = [key for key in differing if run.settings.get(key, "") not in ("", {}, [])]
        alike[", ".join(f"{key} = {run.settings[key]}" for key in named)].append(run)
    return {
        label if 0 < len(label) <= _LONGEST_LABEL else group[0].name: group
        for label, group in alike.items()
    }


def aligned(group: Sequence[Logged], name: str, by: str) -> tuple[Array, Array]:
    """Points that span all the runs, and the values there, as `(runs, points)`.

    A run has NaN before its first value and after its last. A run with no value has no row.
    """
    curves = [curve for run in group if len(curve := run.curve(name, by))]
    if not curves:
        return np.empty(0), np.empty((0, 0))
    x = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
    x = x[np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int)]
    x = np.union1d(x, [curve[[0, -1], 0] for curve in curves])
    if (shortest := min(curve[-1, 0] for curve in curves)) >= _SAME_BUDGET * x[-1]:
        x = x[x <= shortest]  # runs of one budget overshoot it by different parts of an update
    values = [np.interp(x, curve[:, 0], curve[:, 1], left=np.nan, right=np.nan) for curve in curves]
    return x, np.array(values)


def line_style(index: int) -> dict[str, Any]:
    """A different look for each line: by colour, then by dashes, and then by a numeral on it."""
    rounds, colour = divmod(index, len(_COLOURS))
    numeral, dashes = divmod(rounds, len(_DASHES))
    marker = {"marker": f"${numeral}$", "markevery": 0.15} if numeral else {}
    return {"color": f"tab:{_COLOURS[colour]}", "linestyle": _DASHES[dashes]} | marker


def _draw(
    figure: Any, groups: dict[str, list[Logged]], names: Sequence[str], by: str, log: bool
) -> None:
    panels = dict(zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True))
    lines, labels, uneven = [], [], False
    for index, (label, group) in enumerate(groups.items()):
        counts = set()
        for name, axes in panels.items():
            x, curves = aligned(group, name, by)
            if len(curves):
                line = _draw_line(axes, x / 1e6 if by == "moves" else x, curves, line_style(index))
                counts.add(len(curves))
                uneven |= bool(np.isnan(curves).any())
        lines.append(line)
        runs = " to ".join(map(str, sorted({min(counts), max(counts)})))
        labels.append(printable(label) + f" ({runs} runs)" * (max(counts) > 1))
    seats = {run.settings.get("rules.players") for group in groups.values() for run in group}
    players = seats.pop() if len(seats) == 1 else None
    for name, axes in panels.items():
        if name.startswith(_RATE) and isinstance(players, int):
            _mark_chance(axes, players)
        _label(axes, printable(name), by, log)
    legend = figure.legend(lines, labels, loc="outside lower center", frameon=False, handlelength=3)
    if uneven:
        legend.set_title("A line is thin where only some of its runs reach.", {"size": "small"})
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_line(axes: Any, x: Array, curves: Array, style: dict[str, Any]) -> Any:
    """The runs' mean in a band from the lowest to the highest. Gives the line for the legend.

    Each stretch that has the same runs is drawn apart, since the step in the mean where a run
    ends is nothing that was learned.
    """
    present = ~np.isnan(curves)
    between = present[:, :-1] & present[:, 1:]  # the runs that go from each point to the next
    edges = [0, *np.flatnonzero(np.diff(between).any(axis=0)) + 1, len(x) - 1]
    for first, last in itertools.pairwise(edges if len(x) > 1 else []):
        runs, span = between[:, first], slice(first, last + 1)
        if runs.any():
            values = curves[runs, span]
            axes.plot(x[span], values.mean(axis=0), linewidth=2 if runs.all() else 0.9, **style)
            band = values.min(axis=0), values.max(axis=0)
            axes.fill_between(x[span], *band, color=style["color"], alpha=0.2, linewidth=0)
    # A run with one value has no stretch, and is a dot.
    rows, columns = np.nonzero(present & (present.sum(axis=1, keepdims=True) == 1))
    axes.plot(x[columns], curves[rows, columns], "o", color=style["color"], markersize=4)
    return axes.plot([], [], linewidth=2, **style)[0]


def _read_all(folders: Any) -> list[Logged]:
    """Each run once."""
    several = isinstance(folders, Iterable) and not isinstance(folders, str)
    listed = list(folders) if several else [folders]
    if not listed or not all(isinstance(folder, str | os.PathLike) for folder in listed):
        raise BhabhiError(f"plot takes the folders of one run or more, not {folders!r}")
    distinct = {Path(os.path.expanduser(folder)).resolve(): os.fspath(folder) for folder in listed}
    return [_read(folder, name) for folder, name in distinct.items()]


def _read(folder: Path, name: str) -> Logged:
    config, metrics = folder / run_files.CONFIG_FILE, folder / run_files.METRICS_FILE
    if not config.is_file():
        raise BhabhiError(f"{name} is not a run's folder: it has no {config.name}")
    try:
        settings = flattened(tomllib.loads(decoded(config.read_bytes())))
    except ValueError as error:
        raise BhabhiError(f"{config}: {error}") from None
    rows = run_files.read_metrics(metrics) if metrics.exists() else []
    with contextlib.suppress(BhabhiError):  # a copy of the folder may lack its state
        rows = migrations.metrics(rows, checkpoint.load(folder / run_files.STATE_FILE)[1])
    return Logged(name, settings, rows)


def _mark_chance(axes: Any, players: int) -> None:
    """The loss rate of a bot that is as good as its opponents."""
    axes.hlines(1 / players, 0, 1, "0.4", "dotted", transform=axes.get_yaxis_transform(), lw=1)
    where = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    axes.annotate("chance", (0, 1 / players), (3, 3), color="0.4", fontsize="small", **where)


def _label(axes: Any, name: str, by: str, log: bool) -> None:
    is_rate = name.startswith(_RATE)
    label = f"Games lost against {name.removeprefix(_RATE)} (%)" if is_rate else name
    axes.set_ylabel(label, parse_math=False)
    axes.set_xlabel("Training moves (millions)" if by == "moves" else "Training time (seconds)")
    axes.set_xlim(left=0)
    if log:
        axes.set_yscale("log")
    if is_rate:
        ticker = require("matplotlib.ticker", "plot")
        if log:
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
            axes.yaxis.set_minor_locator(ticker.NullLocator())
        else:
            axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.3g}")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
