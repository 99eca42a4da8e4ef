"""Learning curves from runs' folders. It needs no torch."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env import BhabhiError
from bhabhi_env._for_training import Array, checkpoint, plots, unknown
from bhabhi_training._run import config_files, metrics
from bhabhi_training._run.config import flattened

# Settings that do not change what a run learns, or whose effect is that of another seed.
_INCIDENTAL = ("seed", *config_files.LOGGING)
_RATE = "loss_rate/"
_MOST_POINTS = 400
_LONGEST_LABEL = 70


class Logged(NamedTuple):
    name: str
    settings: dict[str, Any]
    rows: list[metrics.Row]


def plot_runs(folders: Sequence[str], out: str, names: Sequence[str], by: str) -> Path:
    """A panel for each scalar in `names`, or else each loss rate, against moves or seconds."""
    path = plots.checked_plot(out, overwrite=True)
    distinct = {Path(os.path.expanduser(folder)).resolve(): folder for folder in folders}
    runs = [_read(folder, name) for folder, name in distinct.items()]
    logged = list(dict.fromkeys(key for run in runs for row in run.rows for key in row))
    for name in names:
        if name not in logged:
            raise BhabhiError(unknown("metric", name, logged))
    names = names or [name for name in logged if name.startswith(_RATE)]
    if not names:
        raise BhabhiError("these runs have no loss rate yet: name a --metric from metrics.csv")
    groups = grouped(runs)
    size = max(4.6 * len(names), 7), 3.6 + 0.22 * len(groups)
    with plots.drawing(path, size) as figure:
        lines = {}
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            for index, (label, group) in enumerate(groups.items()):
                x, curves = aligned(group, name, by)
                if len(x):
                    x = x / 1e6 if by == "moves" else x
                    style = {"color": f"C{index}", "marker": "." if len(x) < 40 else ""}
                    (lines[label],) = axes.plot(x, curves.mean(axis=0), **style)
                    axes.fill_between(
                        x,
                        curves.min(axis=0),
                        curves.max(axis=0),
                        color=f"C{index}",
                        alpha=0.2,
                        linewidth=0,
                    )
            _label(axes, name, by)
        legend = figure.legend(lines.values(), lines, loc="outside lower center", frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return path


def grouped(runs: Sequence[Logged]) -> dict[str, list[Logged]]:
    """The runs that differ only in seed, under the settings that tell them from the others."""
    keys = [key for key in runs[0].settings if key not in _INCIDENTAL]
    differing = [
        key for key in keys if any(run.settings[key] != runs[0].settings[key] for run in runs)
    ]
    alike = defaultdict(list)
    for run in runs:
        named = [key for key in differing if run.settings[key] not in ("", {}, ())]
        alike[", ".join(f"{key} = {run.settings[key]}" for key in named)].append(run)
    labelled = {}
    for label, group in alike.items():
        if not label or len(label) > _LONGEST_LABEL:
            label = group[0].name
        labelled[label + f" ({len(group)} runs)" * (len(group) > 1)] = group
    return labelled


def aligned(group: Sequence[Logged], name: str, by: str) -> tuple[Array, Array]:
    """Points that all the runs span, and each run's values there, as `(runs, points)`."""
    curves = [np.array([(row[by], row[name]) for row in run.rows if name in row]) for run in group]
    curves = [curve for curve in curves if len(curve)]
    if not curves:
        return np.empty(0), np.empty((0, 0))
    first, last = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    x = np.unique(np.clip(max(curves, key=len)[:, 0], min(first, last), last))
    x = x[np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int))]
    return x, np.array([np.interp(x, *curve.T) for curve in curves])


def _read(folder: Path, name: str) -> Logged:
    if not (folder / "config.toml").is_file():
        raise BhabhiError(f"{name} is not a run's folder: it has no config.toml")
    settings = flattened(config_files.load(folder / "config.toml").to_dict())
    rows = metrics.read(folder / metrics.FILE) if (folder / metrics.FILE).exists() else []
    with contextlib.suppress(BhabhiError):  # the first release kept only loss rates, in its state
        start = rows[0]["moves"] if rows else float("inf")
        curve = checkpoint.load(folder / "state.safetensors")[1]["run"]["curve"]
        rows[:0] = [
            {key: point[key] for key in ("moves", "seconds")}
            | {_RATE + opponent: rate for opponent, rate in point["loss_rates"].items()}
            for point in curve
            if point["moves"] < start
        ]
    return Logged(name, settings, rows)


def _label(axes: Any, name: str, by: str) -> None:
    is_rate = name.startswith(_RATE)
    axes.set_title(
        f"Games lost against {name.removeprefix(_RATE)}" if is_rate else name,
        fontsize=11,
        parse_math=False,
    )
    axes.set_xlabel("millions of moves" if by == "moves" else "seconds")
    if is_rate:
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.3g}%")
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
