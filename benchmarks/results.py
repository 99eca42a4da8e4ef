"""Measures the champion, and writes docs/results.md.

python benchmarks/results.py            what is missing, or was measured on another champion
python benchmarks/results.py tables     these sections, again

Figures are kept in docs/results.json, and the runs that they need in runs/results/. From nothing
it takes about 80 minutes on two cores.
"""

import argparse
import json
import os
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from report import ideas, page, strength, style, trained

from bhabhi_env._networks import checkpoint

DOCS = Path(__file__).resolve().parent.parent / "docs"
FIGURES = DOCS / "results.json"
WITHOUT_CHAMPION = {
    "default_runs": trained.default_runs,
    "control": trained.control,
    "ideas": ideas.measure,
}
WITH_CHAMPION = {
    "opponents": strength.opponents,
    "tables": strength.tables,
    "reading": strength.reading,
    "cost": strength.cost,
    "style": style.measure,
    "duels": strength.duels,
    "search": strength.search,
    "exploit": trained.exploit,
}
SECTIONS = WITHOUT_CHAMPION | WITH_CHAMPION


def stored():
    return json.loads(FIGURES.read_text(encoding="utf-8")) if FIGURES.exists() else {}


def subject(name):
    """What a section's figures belong to."""
    return trained.champion_id() if name in WITH_CHAMPION else None


def stale(figures):
    return [n for n in SECTIONS if n not in figures or figures[n]["champion"] != subject(n)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    names = parser.parse_args().sections
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"no section {unknown.pop()!r}: choose from {', '.join(SECTIONS)}")
    for name in names or stale(stored()):
        print(f"Measuring {name}", flush=True)
        section = {"champion": subject(name), "figures": SECTIONS[name]()}
        merged = stored() | {name: section}  # read late: sections may run side by side
        FIGURES.write_text(json.dumps(merged, indent=1, sort_keys=False) + "\n", encoding="utf-8")
    figures = stored()
    if stale(figures):
        print(f"The page still needs: {', '.join(stale(figures))}")
        return
    notes = checkpoint.load(checkpoint.champion_path())[1]
    page.write(DOCS, {name: section["figures"] for name, section in figures.items()}, notes)
    print(f"Wrote {DOCS / 'results.md'}")


if __name__ == "__main__":
    main()
