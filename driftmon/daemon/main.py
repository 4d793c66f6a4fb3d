"""The daemon's life: start, serve, reload on SIGHUP, and stop on SIGTERM."""

import gc
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from driftmon.config import load_config
from driftmon.daemon.logs import log
from driftmon.daemon.reloader import Reloader
from driftmon.daemon.service import Daemon
from driftmon.store.database import Store
from driftmon.web.access import Guard
from driftmon.web.api import build_app
from driftmon.web.server import Server, bind
from driftmon.web.settings import Address


def run(config_file: Path, on_ready: Callable[[Daemon], None] | None = None) -> None:
    """Serve until SIGTERM or SIGINT."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    reloader = Reloader(config_file)
    signal.signal(signal.SIGHUP, lambda *_: reloader.request())
    config = load_config(config_file)
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(Path(config.state_dir))))
        listener = stack.enter_context(bind(config.listen))
        url = (
            f"{'https' if config.tls else 'http'}://{Address(config.listen.host, listener.getsockname()[1])}"
        )
        daemon = stack.enter_context(closing(Daemon(store, url)))
        log.info("loading state and references; a first start also compiles the kernels")
        daemon.apply(config)
        guard = Guard(build_app(daemon, daemon.exporter), config)
        stack.enter_context(reloader.watching(daemon, config, guard))

        def announce() -> None:
            tune_interpreter()
            log.info("listening on %s, watching %s", url, ", ".join(daemon.runners))
            if on_ready:
                on_ready(daemon)

        # uvicorn finishes the requests under way, then raises the signal again for the handler found here.
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: log.info("stopping"))
        Server(guard, config.tls, announce).run([listener])
    log.info("stopped")


def tune_interpreter() -> None:
    """For once the kernels are loaded."""
    gc.freeze()  # The compiler's objects live for ever, and walking them would stall every request.
    gc.set_threshold(10_000)
    sys.setswitchinterval(0.0005)  # A scrape waits this long for the GIL at each system call.
