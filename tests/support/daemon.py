"""A real daemon in a process of its own, on loopback."""

import signal
import socket
import subprocess
import sys
import time

import httpx
import pyarrow as pa
import yaml
from prometheus_client.parser import text_string_to_metric_families

ARROW = "application/vnd.apache.arrow.stream"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout=60, interval=0.05):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(interval)
    return result


def arrow_bytes(table, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def run_cli(*arguments, **options):
    command = [sys.executable, "-m", "driftmon", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


class Daemon:
    """Use as a context manager. `launcher` is a command to run it under, such as `prlimit`."""

    def __init__(self, folder, *monitors, launcher=(), **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.config = folder / "driftmon.yaml"
        self.state_dir = folder / "state"
        self.log_file = folder / "daemon.log"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.launcher = launcher
        self.configure(*monitors, **settings)

    def configure(self, *monitors, **settings):
        config = {"listen": f"127.0.0.1:{self.port}", "monitors": list(monitors), **settings}
        self.config.write_text(yaml.safe_dump(config))

    def start(self):
        command = [*self.launcher, sys.executable, "-m", "driftmon", "run", self.config]
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_for(self._ready, timeout=240)
        except BaseException:
            self.stop(signal.SIGKILL)
            raise
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    __enter__ = start

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        self.http.close()

    @property
    def log(self):
        return self.log_file.read_text()

    def post(self, monitor, body, content_type=ARROW, key=None, route="rows"):
        headers = {"Content-Type": content_type} | ({"Idempotency-Key": key} if key else {})
        content = body if isinstance(body, bytes | str) else arrow_bytes(body)
        return self.http.post(f"/api/v1/monitors/{monitor}/{route}", content=content, headers=headers)

    def monitor(self, name):
        return self.http.get(f"/api/v1/monitors/{name}").json()

    def samples(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        found = (sample for family in families for sample in family.samples if sample.name == name)
        return [sample for sample in found if labels.items() <= sample.labels.items()]

    def metric(self, name, **labels):
        """The value of the one series that matches, or None."""
        found = self.samples(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None
