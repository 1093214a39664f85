"""Who may ask the service, and how much.

Without a token the service listens on loopback, where the danger is another site's page in the
user's browser. That page cannot name our host and come from our origin at once, nor send JSON
without a preflight that we never grant. With a token, it cannot know the token.
"""

import ipaddress
import os
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from forewarn.core import limits
from forewarn.core.errors import ForewarnError

TOKEN_VARIABLE = "FOREWARN_TOKEN"
_SHORTEST_TOKEN = 16
_PUBLIC = ("/", "/healthz")  # they hold no data
_TOO_LARGE = f"A request may have {limits.REQUEST_BYTES:,} bytes. Send the readings in parts."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def token_for(host: str) -> str | None:
    """The token in the environment, which is required unless only this computer can connect."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not _is_loopback(host) and len(token) < _SHORTEST_TOKEN:
        raise ForewarnError(
            f"Others can reach {host}, so the service needs a token. Set {TOKEN_VARIABLE} to a "
            f"secret of at least {_SHORTEST_TOKEN} characters."
        )
    return token or None


def _is_loopback(host: str) -> bool:
    """Whether only this computer can reach that name or address."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """ASGI middleware that refuses a request before anything of it is parsed."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        received = 0

        async def within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limits.REQUEST_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["method"], scope["path"], Headers(scope=scope))
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, within_limit, with_headers)

    def _refusal(self, method: str, path: str, headers: Headers) -> tuple[int, str] | None:
        if not self._token:
            if refusal := _from_another_site(path, headers):
                return 403, refusal
        elif path not in _PUBLIC:
            given, wanted = headers.get("authorization", ""), f"Bearer {self._token}"
            if not secrets.compare_digest(given.encode("latin-1"), wanted.encode()):
                return 401, "Send the service's token, as the header Authorization: Bearer TOKEN."
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if method == "POST" and kind != "application/json":
            return 415, "Send JSON, with the header Content-Type: application/json."
        if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            return 413, _TOO_LARGE
        return None


def _from_another_site(path: str, headers: Headers) -> str | None:
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not _is_loopback(name):
        return f"To reach the service under another name than localhost, set {TOKEN_VARIABLE}."
    is_foreign = headers.get("origin", f"http://{host}") != f"http://{host}"
    is_fetched = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign or (is_fetched and path != "/"):  # a link in a notification may lead to the page
        return "Another site's page may not use the service."
    return None
