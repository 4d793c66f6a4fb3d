"""The listening socket and the uvicorn server."""

import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from driftmon.errors import ConfigError
from driftmon.web.settings import Address, TlsSettings


def bind(address: Address) -> socket.socket:
    """Take the port without listening yet, so that a taken one is reported before the slow start."""
    listener = socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise ConfigError(f"listen: cannot use {address}: {error.strerror}") from None
    return listener


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, tls: TlsSettings | None, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # Past a minute, so that a scraper or sender keeps its connection.
            timeout_graceful_shutdown=20,
            ssl_certfile=tls.certificate if tls else None,
            ssl_keyfile=tls.key if tls else None,
        )
        config.load()
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_ready()
