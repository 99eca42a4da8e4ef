"""What every HTTP reply of the web app has in common."""

from fastapi.responses import JSONResponse

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(status: int, reason: str) -> JSONResponse:
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, status, HEADERS)
