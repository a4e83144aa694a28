"""Who may talk to the server."""

import html
import secrets
from ipaddress import ip_address
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unmurk.web.refusals import answer

HEALTH_PATH = "/api/health"

_ROUTES_WITH_FILES = ("/api/enhance", "/api/jobs", "/uploads")
_OPEN_PATHS = (
    HEALTH_PATH,
    "/static/base.css",
    "/static/icon.svg",
)  # The last two dress the page that asks for a token.
_MOST_JSON_BYTES = 2 * 10**6  # A download names each of its files, with their options.
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Middleware that turns away other sites' requests and, if there is a token, those without it."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        handler = None
        if scope["type"] == "http":
            handler = self._check_client(Request(scope)) or _check_size(Request(scope))
        await (handler or self._app)(scope, receive, send_with_headers)

    def _check_client(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        # A site can point its own name at this machine. It then passes as same-origin, but it has no token.
        if not self._token and not is_loopback(_host_name(headers.get("host", ""))):
            reason = "this server answers only to localhost; start it with --token to use another name"
            if _wants_the_page(request):
                return _refusal_page(403, "Open this page as localhost", f"{reason.capitalize()}.")
            return answer(403, reason)
        if _is_from_another_site(request):
            return answer(403, "requests from other sites are refused")
        if not self._token or path in _OPEN_PATHS:
            return None
        cookie = f"unmurk_token_{request.scope['server'][1]}"  # Servers on one host share their cookies.
        if path == "/" and self._is_token(request.query_params.get("token", "").strip()):
            response = RedirectResponse(".", 303)  # So that the token leaves the address bar.
            secure = request.scope["scheme"] == "https"
            response.set_cookie(cookie, self._token, httponly=True, samesite="lax", secure=secure)
            return response
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if self._is_token(bearer.strip() if scheme.lower() == "bearer" else request.cookies.get(cookie, "")):
            return None
        if _wants_the_page(request):
            heading = "That token is wrong" if "token" in request.query_params else "This server needs its token"
            return _refusal_page(401, heading, "Open the address that unmurk serve printed, or paste its token here.")
        reason = "this server needs its token: open the address that it printed, or send Authorization: Bearer TOKEN"
        return answer(401, reason, _CHALLENGE)

    def _is_token(self, offered: str) -> bool:
        return self._token is not None and secrets.compare_digest(offered.encode(), self._token.encode())


def _wants_the_page(request: Request) -> bool:
    return request.scope["path"] == "/" and "text/html" in request.headers.get("accept", "")


def _refusal_page(status: int, heading: str, advice: str) -> HTMLResponse:
    template, asks = Template(Path(__file__).with_name("refused.html").read_text("utf-8")), status == 401
    text = template.substitute(heading=html.escape(heading), advice=html.escape(advice), form="" if asks else "hidden")
    return HTMLResponse(text, status, _CHALLENGE if asks else None)


def _check_size(request: Request) -> Response | None:
    """The routes that take a file count its bytes themselves. The others read their body whole."""
    if request.scope["path"] in _ROUTES_WITH_FILES:
        return None
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _MOST_JSON_BYTES:
        return answer(413, f"this route takes a body of known length, up to {_MOST_JSON_BYTES} bytes")
    return None


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(request: Request) -> bool:
    headers = request.headers
    if "origin" in headers:
        return headers["origin"].partition("://")[2].lower() != headers.get("host", "").lower()
    follows_a_link = request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_a_link
