"""Who gets in: the token or, without one, this machine alone; and no other web site."""

import hmac
from base64 import b64decode
from collections.abc import Collection, Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

_DOCS = ("/docs", "/openapi.json")
_PROXY_HEADERS = (
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
)
_ADMITTED = "threadquery.admitted"
_CALLER = "threadquery.caller"
_FOR_NAMED_TOKENS = ("/agents/", "/mcp", *_DOCS)
_NOT_LOCAL = (
    "Without a token I answer only at localhost, and not through a proxy or a tunnel. "
    "Set THREADQUERY_API_TOKEN where the server runs."
)
_OTHER_SITE = "Other web sites cannot call this API from a browser. Call it from their server."
_NO_TOKEN = "The token is missing or wrong. Send THREADQUERY_API_TOKEN as Authorization: Bearer."


class AuthMiddleware:
    """Middleware, so that a new route is closed unless it is listed, and no body is read first."""

    def __init__(
        self,
        app: ASGIApp,
        token: SecretStr | None,
        named_tokens: Mapping[str, SecretStr],
        open_paths: Collection[str],
        page_paths: Collection[str],
    ) -> None:
        self._app = app
        every = {**({"": token} if token else {}), **named_tokens}
        self._tokens = {name: each.get_secret_value().encode() for name, each in every.items()}
        self._open_paths = open_paths
        self._page_paths = page_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        scope[_ADMITTED] = refusal is None
        if refusal is None or scope["path"] in self._open_paths:
            await self._app(scope, receive, send)
        else:
            await refusal(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        if not self._tokens and not _is_local(headers, scope["http_version"]):
            return _refuse(403, _NOT_LOCAL)
        if path in self._page_paths:
            return None
        # A link from elsewhere may lead to /docs, which holds no data.
        if path not in _DOCS and _is_from_other_site(headers):
            return _refuse(403, _OTHER_SITE)
        sent = _presented(headers, path)
        names = [name for name, token in self._tokens.items() if hmac.compare_digest(sent, token)]
        scope[_CALLER] = "".join(names)
        if scope[_CALLER] and not path.startswith(_FOR_NAMED_TOKENS):
            return _refuse(403, "A named token opens only /agents and /mcp.")
        if self._tokens and not names:
            scheme = 'Basic realm="The token is the password"' if path in _DOCS else "Bearer"
            return _refuse(401, _NO_TOKEN, {"WWW-Authenticate": scheme})
        if scope["method"] == "POST" and not _is_json(headers):
            return _refuse(415, "Send the body as JSON, with Content-Type: application/json.")
        return None


def is_admitted(request: Request) -> bool:
    """Whether a request for an open path would have been let into the others."""
    return bool(request.scope[_ADMITTED])


def token_name(request: Request) -> str:
    """Empty for the single token, and where there is none."""
    return str(request.scope.get(_CALLER, ""))


def _refuse(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def _is_local(headers: Headers, http_version: str) -> bool:
    # nginx, as it comes, names its upstream as the host and adds no header, but speaks HTTP/1.0.
    if http_version == "1.0" or any(name in headers for name in _PROXY_HEADERS):
        return False
    try:
        # A site that has pointed its own name at 127.0.0.1 still sends that name.
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _is_from_other_site(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only to HTTPS and to localhost.
    if (origin := headers.get("origin")) is None:
        return False
    return origin.partition("://")[2] not in (headers.get("host"), headers.get("x-forwarded-host"))


def _presented(headers: Headers, path: str) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    # Headers are read as Latin-1, so this gives back the bytes that were sent.
    sent = credentials.strip(" ").encode("latin-1")
    if scheme.casefold() == "bearer":
        return sent
    # A browser's address bar can send nothing else. It then sends it unasked, so it opens no more.
    if scheme.casefold() == "basic" and path in _DOCS:
        try:
            return b64decode(sent).partition(b":")[2]
        except ValueError:
            return b""
    return b""


def _is_json(headers: Headers) -> bool:
    """A page can send this type to another site only with that site's consent."""
    return headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
