"""The manual's examples run, its pictures are current, and its links lead somewhere."""

import importlib
import re
import runpy
import shlex
import sys
import tomllib
import types

import gymnasium
import numpy as np
import pytest
from PIL import Image

from bhabhi_env import cards, evaluate
from bhabhi_env._cli import main
from bhabhi_env._drawing.picture import draw
from bhabhi_training import Config, Network
from places import ROOT

PAGES = [
    *sorted(ROOT.glob("*.md")),
    ROOT / "checkpoints/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
# Pages whose Python is run beside the tests of their subject, and by which file.
RUN_ELSEWHERE = {
    "test_engine_docs.py": ("rules", "environment", "observation", "python", "search", "openspiel"),
    "test_evaluate.py": ("evaluation", "comparing"),
    "test_front_end_guide.py": ("front-ends",),
    "test_jax.py": ("jax",),
    "test_learners.py": ("own-algorithm",),
}
NEED_SETTING_UP = ("gymnasium", "onnx", "stable-baselines3")  # each has a test below


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(p) and p.stem not in sum(RUN_ELSEWHERE.values(), NEED_SETTING_UP)],
    ids=name_of,
)
def test_the_python_examples_run(page, capsys, monkeypatch):
    for block in blocks(page):
        monkeypatch.setitem(sys.modules, "__main__", script := types.ModuleType("__main__"))
        exec(block, vars(script))
        assert capsys.readouterr().out or "\nprint(" not in block


def test_the_gymnasium_examples_run(capsys):
    for block in blocks("docs/gymnasium.md"):
        exec(block, {"env": gymnasium.make("Bhabhi-v0"), "model": Network()})
    assert capsys.readouterr().out


@pytest.mark.slow
def test_the_onnx_examples_run(tmp_path):
    assert main(["export", "champion", "--out", "champion.onnx"]) == 0
    for block in blocks("docs/onnx.md"):
        exec(block, {"__name__": "__main__"})
    assert (tmp_path / "vectors.json").exists()


def test_the_stable_baselines3_examples_run():
    """The second and the last example of the page are run by test_model_advice.py."""
    from stable_baselines3.common.vec_env import VecNormalize

    training, _, loading, _ = blocks("docs/stable-baselines3.md")
    training = training.replace("VecEnv(256", "VecEnv(16").replace("100_000", "512")
    exec(training.replace('against="counter"', "games=8"), trained := {})
    VecNormalize(trained["envs"], norm_obs=False).save("statistics.pkl")
    exec(loading, loaded := {})
    assert evaluate(loaded["model"], games=8).games == 8


def test_the_config_on_the_page_on_training_is_valid():
    [text] = blocks("docs/training.md", "toml")
    assert Config.from_dict(tomllib.loads(text)).rules.players == 5


def test_every_command_is_understood(monkeypatch):
    """Most take minutes, so this stops once the command line has been read."""
    shell = "\n".join(block for page in PAGES for block in blocks(page, "(?:sh|console)"))
    commands = re.findall(r"^[ $]*bhabhi ([^|<>&\n]+)", shell.replace("\\\n", " "), re.MULTILINE)
    understood = []
    for command in commands:
        arguments = shlex.split(command.replace("$seed", "1"), comments=True)
        module = importlib.import_module(f"bhabhi_env._cli.{arguments[0]}")
        monkeypatch.setattr(module, "run", understood.append)
        assert main(arguments) == 0, command
    assert len(understood) == len(commands) > 30


def test_the_pictures_of_the_example_game_are_current():
    script = runpy.run_path(str(ROOT / "scripts" / "draw_example_game.py"))
    scenes, page = script["scenes"](), (ROOT / "docs" / "how-to-play.md").read_text("utf-8")
    captions = {name: text for text, name in re.findall(r"!\[(.*)\]\(.*/(.*)\)", page)}
    assert set(scenes) == set(captions) == {path.name for path in script["FOLDER"].iterdir()}
    for name, scene in scenes.items():
        with Image.open(script["FOLDER"] / name) as stored:
            assert stored.text["scene"] == repr(scene), "run scripts/draw_example_game.py"
            # Pillow's versions draw letters a little differently.
            changed = np.abs(np.asarray(stored, int) - draw(scene)).max(axis=2) > 32
        assert changed.mean() < 0.01, "run scripts/draw_example_game.py"
        if scene.trick:
            played = [f"{scene.seats[seat].name} {symbol(card)}" for seat, card in scene.trick]
            assert captions[name] == ", ".join(played)


def symbol(card):
    return cards.RANKS[card % 13].replace("T", "10") + "♠♥♦♣"[card // 13]


def test_the_command_behind_the_facts_about_the_game_runs(capsys):
    runpy.run_path(str(ROOT / "benchmarks" / "game_facts.py"))["main"](games=5)
    printed, page = capsys.readouterr().out, (ROOT / "docs" / "why-bhabhi.md").read_text("utf-8")
    for certain in (
        "| Hearts, random | 52.0 ± 0.0 | 52 to 52 |",
        "| 0% | 39.0 ± 0.0 | 39.0 ± 0.0 |",
    ):
        assert certain in printed
        assert certain in page


def test_the_readmes_figures_are_those_of_the_results_and_the_baselines():
    figures = (ROOT / "README.md").read_text("utf-8").partition("## Figures")[2]
    results, baselines = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("results.md", "baselines.md")
    )
    scores = re.findall(r"(-?[\d.]+) \((-?[\d.]+ to -?[\d.]+)\) \|", figures)
    rates = re.findall(r"[\d.]+% \([\d.-]+\)", figures)
    ratios = re.findall(r"([\d.]+)\s+times", figures)
    assert (len(scores), len(rates), len(ratios)) == (5, 2, 2)
    for value, interval in scores:
        assert f"| **{value}** | {interval} |" in baselines
    for figure in (*rates, *(f"| {ratio} (" for ratio in ratios)):
        assert figure in results


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if target.name != "reference.md":  # whose headings the site's build makes, and checks
            assert not anchor or anchor in anchors(target), link
