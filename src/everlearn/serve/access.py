"""Who may ask, and how much: checked before a request reaches its route."""

import hmac
import ipaddress
import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..limits import MAX_BODY_BYTES
from .refusals import RefusalError, answer_for

_ANSWER_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"


def _without_port(host: str) -> str:
    return re.sub(r":\d*$", "", host.lower())


@dataclass(frozen=True)
class Access:
    token: str | None = None
    hosts: tuple[str, ...] = ()  # the names that it answers to, beside loopback; "*" is any

    def check(self, path: str, headers: Headers) -> None:
        host, allowed = headers.get("host", "").lower(), set(map(_without_port, self.hosts))
        # Another site can point its own name at 127.0.0.1, and is then its own origin.
        if not (is_loopback(name := _without_port(host)) or allowed & {name, "*"}):
            message = f"this server does not answer to the name {name[:80]!r}; see --allow-host"
            raise RefusalError(403, "forbidden_host", message)
        private = path.startswith(("/v1", "/metrics"))
        origin = headers.get("origin", f"//{host}").lower().partition("//")[2]
        foreign = private and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or origin != host:
            raise RefusalError(
                403, "forbidden_origin", "pages of other sites may not use this server"
            )
        if self.token and private:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.strip().encode("latin-1"), self.token.encode())
            if not (right and scheme.lower() == "bearer"):
                message = "send the server's token as `Authorization: Bearer TOKEN`"
                raise RefusalError(401, "unauthorized", message)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        message = f"the body is over the limit of {MAX_BODY_BYTES:,} bytes; send smaller batches"
        raise RefusalError(413, "body_too_large", message)


class Gate:
    def __init__(self, app: ASGIApp, access: Access):
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ANSWER_HEADERS]
            await send(message)

        app = self._app
        try:
            self._access.check(scope["path"], headers)
            _check_size(int(headers.get("content-length", 0)))
        except RefusalError as error:
            app = answer_for(error)
        await app(scope, receive_within_limit, send_with_headers)
