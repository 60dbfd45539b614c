"""Serves metrics and health over HTTP. It runs in the worker's own loop, so an answer shows that it turns."""

import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from schemas.refusal import Refusal
from stream.health import Health
from stream.metrics import Metrics


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise Refusal(f"--metrics-host {host} is no address; give one such as 127.0.0.1 or 0.0.0.0") from None
    except OSError as error:
        raise Refusal(
            f"cannot serve metrics on {host} port {port} ({os.strerror(error.errno or 0)}); "
            "choose another --metrics-port or --metrics-host"
        ) from None


@asynccontextmanager
async def serve(listener: socket.socket, health: Health, metrics: Metrics) -> AsyncIterator[None]:
    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(metrics), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    app.router.add_get("/livez", _probe(health.liveness))
    app.router.add_get("/readyz", _probe(health.readiness))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()


def _probe(check: Callable[[], list[str]]) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        faults = check()
        return web.Response(status=503 if faults else 200, text="\n".join(faults or ["ok"]) + "\n")

    return answer
