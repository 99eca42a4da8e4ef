"""The table's routes: the page and its files, the WebSocket, and reviews."""

import asyncio
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response, WebSocket
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from bhabhi_env._base.errors import BhabhiError, whole_number
from bhabhi_env._bots.base import Bot
from bhabhi_env._game.rules import Rules
from bhabhi_env._web.table import settings, viewer
from bhabhi_env._web.table.hall import Hall
from bhabhi_env._web.table.house import House
from bhabhi_env._web.table.limits import Limits
from bhabhi_env._web.table.messages import Refusal
from bhabhi_env._web.table.rulebook import plainly
from bhabhi_env._web.table.visit import visit

_STATIC = Path(__file__).parent / "static"
# Named here, because the registry of Windows may call JavaScript plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def add_routes(app: FastAPI, bot: Bot, rules: Rules, seed: int | None, limits: Limits) -> None:
    house = House(bot, limits)
    seed = None if seed is None else whole_number("seed", seed, 0)
    hall = app.state.table = Hall(house, settings.Settings(rules), seed)
    files = {
        path.name: (path.read_bytes(), _MEDIA_TYPES[path.suffix])
        for path in _STATIC.iterdir()
        if path.suffix in _MEDIA_TYPES
    }
    router = APIRouter(include_in_schema=False)

    @router.get("/table/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            return _refusal(404, "there is no such file")
        return Response(files[name][0], headers=_HEADERS, media_type=files[name][1])

    @router.api_route("/", methods=["GET", "HEAD"])
    async def page() -> Response:
        return await static("index.html")

    @router.get("/table/menu")
    async def menu() -> Response:
        about = {
            "bot": house.title,
            "name_length": limits.name_length,
            "silence": limits.silence_seconds,
        }
        return JSONResponse(settings.menu() | about, headers=_HEADERS)

    @router.get("/table/room")
    async def room(id: str = "") -> Response:
        try:
            return JSONResponse({"id": hall.find(id).id}, headers=_HEADERS)
        except Refusal as refusal:
            return JSONResponse({"code": refusal.code, "text": str(refusal)}, 404, _HEADERS)

    @router.websocket("/table/socket")
    async def socket(socket: WebSocket) -> None:
        await visit(socket, hall)

    router.add_api_route("/table/review", _Reviews(house).respond, methods=["POST"])
    app.include_router(router)


class _Reviews:
    def __init__(self, house: House) -> None:
        self._house, self._places = house, asyncio.Semaphore(house.limits.reviews)

    async def respond(self, request: Request, seat: int | None = None) -> Response:
        limits, body = self._house.limits, bytearray()
        # Another site's page cannot send this type without asking first.
        if not request.headers.get("content-type", "").startswith("application/json"):
            return _refusal(415, "send the record as application/json")
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.record_bytes:
                    return _refusal(413, f"a record may have {limits.record_bytes:,} bytes at most")
            record, replay = await asyncio.to_thread(viewer.opened, bytes(body), limits, seat)
        except ClientDisconnect:
            return _refusal(400, "the record did not arrive whole")
        except BhabhiError as error:
            return _refusal(422, plainly(str(error)))
        if self._places.locked():
            return _refusal(503, "the server is busy with other reviews: try again in a minute")
        lines = viewer.review_lines(self._house, record, replay)
        response = _CountedStream(lines, headers=_HEADERS, media_type="application/x-ndjson")
        response.places = self._places
        return response


class _CountedStream(StreamingResponse):
    """Holds one of `places` for as long as it is being sent."""

    places: asyncio.Semaphore

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self.places:
            await super().__call__(scope, receive, send)


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, status, _HEADERS)
