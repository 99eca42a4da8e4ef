import io
import json
import re
import sys
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from bhabhi_env import BhabhiError, Bot, BotError, Game, Rules, evaluate, load_bot, read_records
from bhabhi_env._cli import main
from bhabhi_env._evaluation import match
from bhabhi_env._game.games import Games
from places import ROOT


def lowest(view):
    return min(view.legal_moves, key=lambda move: (move == 52, move % 13))


class Spy:
    """Plays its first legal card, and keeps the views of each call."""

    def __init__(self):
        self.calls = []

    def choose_batch(self, batch):
        self.calls.append([batch.view(row) for row in range(batch.size)])
        return batch.masks.argmax(axis=1)


class Closing(Bot):
    closed = 0

    def choose_batch(self, batch):
        return batch.masks.argmax(axis=1)

    def close(self):
        Closing.closed += 1


class Dice(Bot):
    def __init__(self, seed=None):
        self.rng = np.random.default_rng(seed)

    def choose_batch(self, batch):
        return (batch.masks * (1 + self.rng.random(batch.masks.shape))).argmax(axis=1)

    def _reseeded(self, seed):
        return Dice(seed)


def chatty(view):
    print("thinking")
    return view.legal_moves[0]


def recorded(tmp_path, *args, **options):
    path = tmp_path / "games.jsonl"
    result = evaluate(*args, record=path, overwrite=True, **options)
    return result, list(read_records(path))


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules(2),
        Rules.preset("bhaabi", players=5),
        Rules.preset("punjab", players=3),
        Rules.preset("thulla", players=12),
        Rules(max_moves=70),
    ],
)
def test_the_result_is_what_the_recorded_games_show(tmp_path, rules):
    players = rules.players
    result, records = recorded(tmp_path, "taker", "random", rules, 10 * players)
    games = [Game.replay(record) for record in records]
    places = [
        g.places.index(r["meta"]["bot_seat"]) + 1 for g, r in zip(games, records, strict=True)
    ]
    assert all(game.over and game.rules == rules for game in games)
    assert (result.games, result.chance) == (len(games), 1 / players)
    assert result.loss_rate == places.count(players) / len(games)
    assert result.first_rate == places.count(1) / len(games)
    assert result.mean_place == pytest.approx(np.mean(places))
    assert result.stopped == sum(game.stopped for game in games)
    assert result.stopped or rules.max_moves > 70
    assert 0 <= result.interval[0] <= result.loss_rate < result.interval[1] <= 1
    assert 1 <= result.place_interval[0] < result.mean_place < result.place_interval[1] <= players


def test_each_deal_is_played_from_every_seat(tmp_path):
    _, records = recorded(tmp_path, "counter", "random", games=40)
    assert [(r["meta"]["deal"], r["meta"]["bot_seat"]) for r in records] == [
        (deal, seat) for deal in range(10) for seat in range(4)
    ]
    assert all(
        record["hands"] == records[at - at % 4]["hands"] for at, record in enumerate(records)
    )
    assert list(Counter(str(record["hands"]) for record in records).values()) == [4] * 10


def test_a_list_sits_clockwise_and_meta_says_who_played(tmp_path):
    _, records = recorded(tmp_path, "tips", ["highest", "counter", "lowest"], games=8)
    assert records[1]["meta"]["seats"] == ["lowest", "tips", "highest", "counter"]
    for record in records:
        bots = [load_bot(name) for name in record["meta"]["seats"]]
        for game, move in zip(Game._stepped_through(record), record["moves"], strict=False):
            twin = game.copy()
            twin.play(move)
            assert bots[game.to_move].choose(game.view(game.to_move)) == twin._history[-1]


@pytest.mark.parametrize("preset", ["getaway", "bhaabi", "thulla", "punjab"])
def test_a_bot_against_itself_scores_exactly_chance(preset):
    result = evaluate("counter", "counter", Rules.preset(preset, players=5), 500)
    assert (result.loss_rate, result.first_rate, result.mean_place) == (0.2, 0.2, 3)
    assert result.interval[0] < 0.2 < result.interval[1]


@pytest.mark.parametrize(("asked", "played"), [(1, 3), (3, 3), (100, 102)])
def test_games_are_rounded_up_to_whole_deals(asked, played):
    assert evaluate("tips", rules=Rules(3), games=asked).games == played


def test_a_seed_repeats_also_with_used_bot_objects():
    bot, other = Dice(), load_bot("random")
    first = evaluate(bot, other, games=400, seed=5)
    assert (
        evaluate(bot, other, games=400, seed=5) == first == evaluate(Dice(), "random", None, 400, 5)
    )
    assert evaluate(bot, other, games=400, seed=6).mean_place != first.mean_place


def test_no_seed_picks_one_that_repeats_the_result():
    result = evaluate("random", games=400, seed=None)
    assert evaluate("random", games=400, seed=result.seed) == result
    assert evaluate("random", games=4, seed=None).seed != result.seed


def test_deals_do_not_depend_on_the_count_the_blocks_or_the_bots(tmp_path, monkeypatch):
    _, few = recorded(tmp_path, "random", "random", games=20)
    _, slow = recorded(tmp_path, lowest, "tips", games=20)
    monkeypatch.setattr(match, "_BLOCK", 2)
    _, more = recorded(tmp_path, "random", "random", games=40)
    assert more[:20] == few
    assert [record["hands"] for record in slow] == [record["hands"] for record in few]


def test_deals_are_not_those_of_a_batch_or_a_nearby_seed(tmp_path):
    def first_hands(seed):
        return {str(r["hands"][0]) for r in recorded(tmp_path, "tips", games=200, seed=seed)[1]}

    batch = Games([Rules()] * 200, 0)
    batch.deal(batch.rows)
    texts = [rank + suit for suit in "SHDC" for rank in "23456789TJQKA"]
    theirs = {str([texts[card] for card in batch.view(row, 0).hand]) for row in range(200)}
    assert str(Game(seed=0).record()["hands"][0]) in theirs
    assert len(first_hands(0) | first_hands(1) | theirs) == 300


def test_a_callable_and_an_object_play_as_the_script_does():
    class Chooser:
        choose = staticmethod(lowest)

    results = [evaluate(bot, "random", games=160) for bot in ("lowest", lowest, Chooser())]
    assert len({(result.loss_rate, result.mean_place) for result in results}) == 1


def test_a_bot_sees_only_its_own_seat_and_one_hand_of_a_deal_at_a_time(tmp_path):
    spy = Spy()
    _, records = recorded(tmp_path, spy, "random", games=80)
    assert max(map(len, spy.calls)) == 20
    assert all(len({view.seat for view in views}) == 1 for views in spy.calls)
    own = Counter(
        game.view(game.to_move)
        for record in records
        for game in Game._stepped_through(record)
        if game.to_move == record["meta"]["bot_seat"]
    )
    assert Counter(view for views in spy.calls for view in views) == own


def test_a_subclass_of_bot_gets_whole_batches():
    class Mine(Spy, Bot):
        choose = staticmethod(lowest)

    bot = Mine()
    evaluate(bot, games=200)
    assert max(map(len, bot.calls)) == 50


def test_one_object_in_both_roles_is_asked_for_each_apart():
    both, alone, others = Spy(), Spy(), Spy()
    assert evaluate(both, both, games=12) == evaluate(alone, others, games=12)
    assert Counter(map(tuple, both.calls)) == Counter(map(tuple, alone.calls + others.calls))


def test_only_bots_loaded_here_are_closed_even_after_an_error(monkeypatch):
    monkeypatch.setattr(Closing, "closed", 0)
    spec = f"{__name__}:Closing"
    evaluate(Closing(), Closing(), games=4)
    assert Closing.closed == 0
    evaluate(spec, [spec, "tips", spec], games=4)
    assert Closing.closed == 2
    with pytest.raises(BotError):
        evaluate(spec, lambda view: 1 / 0, games=4)
    with pytest.raises(BhabhiError, match="unknown bot"):
        evaluate(spec, "nobody", games=4)
    assert Closing.closed == 4


def test_memory_does_not_grow_with_the_games(monkeypatch):
    monkeypatch.setattr(match, "_BLOCK", 128)

    def peak(games):
        tracemalloc.start()
        evaluate("highest", "lowest", games=games)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(4)
    # It keeps a byte for each deal, and Python's own caches vary by tens of kilobytes. A number
    # kept for each game would add 300,000 bytes.
    assert peak(40_000) < peak(2_000) + 120_000


def test_a_huge_move_limit_needs_no_huge_arena():
    assert evaluate("tips", rules=Rules(max_moves=1_000_000), games=80).games == 80


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    import tqdm

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    class Eager(tqdm.tqdm):
        def __init__(self, **options):
            super().__init__(**options | {"delay": 0, "mininterval": 0})

    monkeypatch.setattr(tqdm, "tqdm", Eager)
    evaluate("tips", games=40)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys, "stderr", Terminal())
    evaluate("tips", games=40, progress=False)
    assert sys.stderr.getvalue() == ""
    evaluate("tips", games=40)
    assert "40/40" in sys.stderr.getvalue()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"games": 0}, "games must be a whole number of at least 1, not 0"),
        ({"games": 1e4}, "games must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"rules": "thula"}, "did you mean 'thulla'"),
        ({"bot": "countr"}, "did you mean 'counter'"),
        ({"bot": 7}, "7 is not a bot"),
        ({"against": ["tips", "tips"]}, "a list of 3, clockwise from the bot; this list has 2"),
        ({"against": lambda view: 52}, "bot '<lambda>' made an illegal move: .*cannot take"),
        ({"against": lambda view: {}["x"]}, "bot '<lambda>' raised KeyError"),
        ({"record": True}, "expected the name of a file"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(BhabhiError, match=message):
        evaluate(**{"bot": "tips", "games": 4} | options)


def test_a_record_replaces_a_file_only_when_told_and_only_when_whole(tmp_path):
    path = tmp_path / "games.jsonl"
    path.write_text("mine")
    with pytest.raises(BhabhiError, match="already exists"):
        evaluate(lambda view: 1 / 0, record=path)  # refused before any game
    with pytest.raises(BotError):
        evaluate(lambda view: 1 / 0, record=path, overwrite=True)
    with pytest.raises(BhabhiError, match="it is a folder"):
        evaluate("tips", record=tmp_path, overwrite=True)
    with pytest.raises(BhabhiError, match="there is no folder"):
        evaluate("tips", record=tmp_path / "absent" / "games.jsonl")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "mine")


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "games.jsonl"
    with pytest.raises(BhabhiError, match="already exists"):
        evaluate(lambda view: path.write_text("mine") and lowest(view), games=4, record=path)
    assert path.read_text() == "mine"


def test_the_command_gives_the_result_of_evaluate(tmp_path, capsys):
    command = "eval tips --against random --against lowest --players 3 --rules thulla --games 30"
    extra = ["--set", "take_hand=true", "--record", str(tmp_path / "games.jsonl")]
    rules = Rules.preset("thulla", players=3, take_hand=True)
    result = evaluate("tips", ["random", "lowest"], rules, 30)
    assert main([*command.split(), *extra, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report == result.to_dict()
    assert {"games", "loss_rate", "interval", "chance", "first_rate", "mean_place"} < set(report)
    assert main([*command.split(), *extra]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main([*command.split(), *extra, "--overwrite"]) == 0
    text = capsys.readouterr().out
    assert f"lost        {result.loss_rate:.2%}" in text
    assert "thulla, 3 players, take_hand=true; 30 games, seed 0" in text


def test_what_a_bot_prints_stays_out_of_the_json(capsys):
    assert main(["eval", f"{__name__}:chatty", "--games", "4", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["games"] == 4
    assert "thinking" in err


@pytest.mark.parametrize("page", ["evaluation", "comparing"])
def test_the_manuals_examples_run(page, tmp_path, monkeypatch, capsys):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    command, shown = re.search(r"```console\n\$ bhabhi (.*?)\n(.*?)```", text, re.S).groups()
    assert main(command.split()) == 0
    assert capsys.readouterr().out == shown
    for example in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(example, {})
        assert capsys.readouterr().out
