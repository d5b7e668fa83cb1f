"""Who may ask, and how much: checked before a request reaches its route."""

import asyncio
import hmac
import ipaddress
import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .. import limits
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


class Gate:
    def __init__(self, app: ASGIApp, access: Access):
        self._app, self._access = app, access
        self._requests = self._bytes = 0  # in flight

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0

        async def receive_within_limits() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(limits.MAX_SILENT_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise RefusalError(408, "request_timeout", "the body stopped coming") from None
            received += (size := len(message.get("body", b"")))
            self._bytes += size
            self._check_room(received, 0, 0)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ANSWER_HEADERS]
            await send(message)

        try:
            self._access.check(scope["path"], headers)
            if scope["path"] != "/healthz":  # a busy server is alive
                stated = int(headers.get("content-length", 0))
                self._check_room(stated, stated, self._requests + 1)
        except RefusalError as error:
            return await answer_for(error)(scope, receive, send_with_headers)
        self._requests += 1
        try:
            await self._app(scope, receive_within_limits, send_with_headers)
        finally:
            self._requests, self._bytes = self._requests - 1, self._bytes - received

    def _check_room(self, body: int, more_bytes: int, requests: int) -> None:
        if body > (most := limits.MAX_BODY_BYTES):
            message = f"the body is over the limit of {most:,} bytes; send smaller batches"
            raise RefusalError(413, "body_too_large", message)
        too_many = requests > limits.MAX_REQUESTS_IN_FLIGHT
        if too_many or self._bytes + more_bytes > limits.MAX_BYTES_IN_FLIGHT:
            raise RefusalError(503, "busy", "too many requests are in flight; try again shortly")
