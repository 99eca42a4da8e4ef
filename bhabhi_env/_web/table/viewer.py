"""What the review page is sent: a record's positions with every hand open, then its grades."""

import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

from bhabhi_env import cards
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._game.game import Game
from bhabhi_env._game.record import GameRecord
from bhabhi_env._search.review import costliest, seat_names
from bhabhi_env._web.table.events import events_between, is_waived, trick_as_json
from bhabhi_env._web.table.house import House
from bhabhi_env._web.table.limits import Limits
from bhabhi_env._web.table.rulebook import rules_in_words, rules_title
from bhabhi_env._web.table.words import arranged


def opened(body: bytes, limits: Limits) -> tuple[Mapping[str, Any], dict[str, Any]]:
    """The record in `body`, and its replay: a step before each move, and one at the end."""
    try:
        record = json.loads(body)
    except (ValueError, RecursionError):
        raise BhabhiError("a record is JSON, and this is not") from None
    parsed = GameRecord.from_json(record)
    if len(parsed.moves) > limits.record_moves:
        raise BhabhiError(
            f"the record has {len(parsed.moves):,} moves, and the viewer takes "
            f"{limits.record_moves:,}: use `bhabhi review`"
        )
    names, steps, before = seat_names(record), list[dict[str, Any]](), None
    for game in Game._positions(record):
        view = game.view(0)
        if before is not None:
            told = events_between(before, view, names, personal=False)
            steps[-1]["move"] = cards.text(parsed.moves[len(steps) - 1])
            steps[-1]["text"] = " ".join(event["text"] for event in told)
        hands = [list(map(cards.text, arranged(game.hand(seat)))) for seat in range(len(names))]
        steps.append(
            {
                "hands": hands,
                "trick": trick_as_json(view.trick, is_waived(view)),
                "places": view.places,
                "seat": game.to_move,
                "choices": len(game.legal_moves()),
            }
        )
        before = view
    rules = {"title": rules_title(parsed.rules), "lines": rules_in_words(parsed.rules)}
    return record, {"type": "replay", "names": names, "rules": rules, "steps": steps}


async def review_lines(
    house: House, record: Mapping[str, Any], replay: Mapping[str, Any]
) -> AsyncIterator[str]:
    """JSON Lines: the replay at once, each grade as it is found, and last the costliest moves."""
    yield json.dumps(replay) + "\n"
    grades = []
    async for grade in house.grades(record):
        grades.append(grade)
        yield json.dumps({"type": "grade", **grade.to_json()}) + "\n"
    worst = {
        "all": [grade.number for grade in costliest(grades)],
        "by_seat": [
            [grade.number for grade in costliest(one for one in grades if one.seat == seat)]
            for seat in range(len(replay["names"]))
        ],
    }
    yield json.dumps({"type": "costliest", **worst}) + "\n"
