"""Files of format 1, which every release must open unchanged. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np

from bhabhi_env import Game, encode, load_bot, read_records
from bhabhi_training import train
from bhabhi_training._run import config_files
from runs import tally

STORED = Path(__file__).parent / "data" / "format1"
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))


def test_records_replay_and_a_checkpoint_gives_the_same_outputs():
    bot, records = load_bot(STORED / "model.safetensors"), read_records(STORED / "games.jsonl")
    for record, expected in zip(records, EXPECTED, strict=True):
        assert Game.replay(record).places == expected["places"]
        game = Game.replay(record | {"moves": record["moves"][: expected["after"]]})
        observation, mask = encode(game.view(game.to_move))
        logits, values = bot.predict(observation[None], mask[None])
        np.testing.assert_allclose(logits[0, mask > 0], expected["logits"], atol=1e-4)
        np.testing.assert_allclose(values[0], expected["value"], atol=1e-4)


def test_a_config_reads_the_same():
    config = config_files.load(STORED / "config.toml")
    assert (config.network.width, config.rules.take_hand, config.ppo.games) == (8, True, 24)


def test_a_runs_state_resumes(tmp_path):
    shutil.copy(STORED / "state.safetensors", tmp_path)
    before = tally(tmp_path)
    train(None, tmp_path, resume=True, overrides={"steps": before["moves"] + 1}, quiet=True)
    assert tally(tmp_path)["updates"] == before["updates"] + 1
