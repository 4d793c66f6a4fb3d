"""Runs the demo: sets its daemon up, posts the stream to it, and tells what the daemon makes of it."""

import os
import threading
import time
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from pydantic import ValidationError
from rich.text import Text

from driftmon import times
from driftmon.cli import demo_stream
from driftmon.cli.report_text import print_entry, print_topics
from driftmon.cli.terminal import console, print_wrapped
from driftmon.daemon.service import Daemon
from driftmon.errors import ConfigError
from driftmon.monitor.snapshot import Snapshot
from driftmon.readers.media import ARROW
from driftmon.remote import RemoteError, call, monitor_path
from driftmon.web.pages.digest import Topic, headline, topics, whole
from driftmon.web.server import bind
from driftmon.web.settings import ServerSettings

_REFERENCE_ROWS = 60_000
_BATCH_SECONDS = 0.5


def prepare(folder: Path, listen: str) -> Path:
    """Write references and a configuration, and return the latter."""
    server = {"listen": listen, "token": os.environ.get("DRIFTMON_TOKEN") or None}
    _check(server)
    print_wrapped(
        console(stderr=True),
        "Starting. The first start ever compiles the kernels: about half a minute.",
        style="dim",
    )
    for name, table in demo_stream.tables(np.random.default_rng(0), _REFERENCE_ROWS).items():
        pq.write_table(table, folder / f"{name}.parquet")
    config = folder / "demo.yaml"
    token = {"token": "${DRIFTMON_TOKEN}"} if server["token"] else {}
    config.write_text(yaml.safe_dump({"listen": listen, **token, "monitors": demo_stream.MONITORS}))
    return config


def _check(server: dict[str, str | None]) -> None:
    """The daemon would find the same faults, but name them by keys of a file that the user never wrote."""
    try:
        bind(ServerSettings.model_validate(server).listen).close()
    except ValidationError as error:
        problem = error.errors()[0]
        name = {"listen": "--listen:", "token": "DRIFTMON_TOKEN"}[str(problem["loc"][0])]
        raise ConfigError(f"{name} {problem['msg'].removeprefix('Value error, ')}") from None
    except ConfigError as error:
        raise ConfigError(f"--{error}; choose another, such as --listen 127.0.0.1:17439") from None


class Show:
    def __init__(self) -> None:
        self._out = console()
        self._began = time.time()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._told: dict[str, list[Topic]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def start(self, daemon: Daemon) -> None:
        self._thread = threading.Thread(target=self._play, args=(daemon,), name="demo")
        self._thread.start()

    def _play(self, daemon: Daemon) -> None:
        url = daemon.url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        self._introduce(url)
        random, incident = np.random.default_rng(1), None
        # A slow start cuts the first quiet spell to a window, so that the first alert is not late as well.
        began = max(self._began, time.time() + demo_stream.WINDOW_SECONDS - demo_stream.FIRST_QUIET_SECONDS)
        sent = time.time()
        while not self._stopping.wait(_BATCH_SECONDS - time.time() % _BATCH_SECONDS):
            earlier, sent = sent, time.time()
            rows = round(min(abs(sent - earlier), demo_stream.WINDOW_SECONDS) * demo_stream.ROWS_A_SECOND)
            # Faults begin and end with a window, so that the first alert tells the whole story.
            window_start = sent - sent % demo_stream.WINDOW_SECONDS
            previous = incident
            if len(self._told) == len(demo_stream.MONITORS):  # Not before all were seen to be well.
                incident = demo_stream.incident_at(window_start - began)
            if incident != previous:
                self._announce(incident.story if incident else "The fault is mended.")
            for name, table in demo_stream.tables(random, rows, incident).items():
                self._post(url, name, table)
            for monitor in daemon.status().monitors.values():
                self._narrate(monitor.snapshot, url)

    def _introduce(self, url: str) -> None:
        self._out.print(Text.assemble("\nPages    ", (f"{url}/", "bold")), soft_wrap=True)
        self._out.print(f"Metrics  {url}/metrics", soft_wrap=True)
        if os.environ.get("DRIFTMON_TOKEN"):
            print_wrapped(self._out, "Sign in with any user name, and DRIFTMON_TOKEN as the password.")
        self._out.print("Ctrl-C stops the demo.", style="dim")
        self._announce("A shop sends orders and deliveries. All is well, for now.")

    def _announce(self, story: str) -> None:
        self._out.print()
        print_wrapped(
            self._out, Text.assemble((f"{times.to_datetime(times.now()):%H:%M:%S}  ", "dim"), story)
        )

    def _post(self, url: str, monitor: str, table: pa.Table) -> None:
        body = pa.BufferOutputStream()
        with pa.ipc.new_stream(body, table.schema) as writer:
            writer.write(table)
        try:
            call(
                url,
                "POST",
                monitor_path(monitor, "rows"),
                body.getvalue().to_pybytes(),
                {"Content-Type": ARROW},
            )
        except RemoteError as error:
            if error.status is not None:  # No answer at all means that the daemon is stopping.
                print_entry(self._out, "error", monitor, "", str(error))

    def _narrate(self, snapshot: Snapshot, url: str) -> None:
        if snapshot.report is None:
            return
        if snapshot.name not in self._told:
            print_entry(self._out, "ok", snapshot.name, headline(snapshot.report, snapshot.alerts))
        before = {whole(topic.lead.subject): topic for topic in self._told.get(snapshot.name, [])}
        self._told[snapshot.name] = found = topics(snapshot.alerts, snapshot.report)
        now = {whole(topic.lead.subject): topic for topic in found}
        if new := [topic for subject, topic in now.items() if subject not in before]:
            print_topics(self._out, new)
            self._out.print(f"          See {url}/monitors/{snapshot.name}", style="dim", soft_wrap=True)
        for subject in before.keys() - now.keys():
            print_entry(self._out, "resolved", before[subject].title, "")
