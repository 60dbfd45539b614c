"""Serves the page and its figures, to those who may see them."""

import asyncio
import logging
import os
import socket
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from hmac import compare_digest
from importlib.resources import files
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

from ops.dashboard.view import Views
from ops.dashboard.watch import Watch
from schemas.refusal import Refusal

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    """By its spelling alone: any other name may be made to resolve to loopback by whoever owns it."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


class Site:
    def __init__(self, watch: Watch, token: str | None) -> None:
        self._watch, self._views, self._token = watch, Views(watch), token
        self._files = {file.name: file.read_bytes() for file in (files("ops.dashboard") / "static").iterdir()}

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard])
        application.add_routes([web.get("/state", self._state), web.get("/{name:[^/]*}", self._file)])
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """With a token any host name will do, since a browser sends it only to the origin that asked."""
        if self._token is None and not is_loopback(_host_name(request)):
            raise web.HTTPForbidden(text="Open this page as localhost, or set FRAUDGATE_DASHBOARD_TOKEN.\n")
        if self._token is not None and not compare_digest(_offered_token(request), os.fsencode(self._token)):
            raise web.HTTPUnauthorized(
                text="Give the access token as the password, with any user name.\n",
                headers={"WWW-Authenticate": 'Basic realm="fraudgate", charset="UTF-8"'},
            )
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    async def _state(self, request: web.Request) -> web.Response:
        status, view = self._watch.status().model_dump_json(), self._views.json(request.query.get("run"))
        return web.json_response(text=f'{{"status":{status},"view":{view}}}')

    async def _file(self, request: web.Request) -> web.Response:
        if (name := request.match_info["name"] or "index.html") not in self._files:
            raise web.HTTPNotFound
        kind = _TYPES[name.rpartition(".")[2]]
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8")


async def serve(watch: Watch, host: str, port: int, token: str | None, ready: Callable[[str], None]) -> None:
    """Until cancelled. `ready` gets the page's address."""
    # aiohttp's log would quote a malformed header, token and all; aiokafka's would repeat what the page says.
    for name in ("aiohttp", "aiokafka"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    runner = web.AppRunner(Site(watch, token).application(), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        site = web.SockSite(runner, _listen(host, port))
        await site.start()
        ready(site.name)
        await watch.run()
    finally:
        # aiokafka drops a connection that is cancelled as it opens, and then complains that it is unclosed.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        await runner.cleanup()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise Refusal(f"cannot listen on {host} port {port} ({cause}); change --host or --port") from None


def _host_name(request: web.Request) -> str:
    with suppress(ValueError):
        return request.url.host or ""
    return ""


def _offered_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return os.fsencode(credentials)
    with suppress(ValueError):
        return b64decode(credentials).partition(b":")[2]
    return b""
