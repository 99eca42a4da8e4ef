"""The table's routes."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse

from bhabhi_env._bots.base import Bot
from bhabhi_env._rules import Rules
from bhabhi_env._table.limits import Limits


def add_routes(app: FastAPI, bot: Bot, rules: Rules, seed: int | None, limits: Limits) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(Path(__file__).parent / "static" / "index.html")
