"""A real Prometheus and Alertmanager, and a webhook for them to notify, all on loopback."""

import json
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import yaml

from tests.support.daemon import free_port, wait_for
from tests.support.needs import need_program

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus" / "rules.yml"


def run_tool(name, *arguments, **options):
    """What a program prints, once it has succeeded."""
    command = [need_program(name), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@contextmanager
def _serving(program, folder, config, *options):
    folder.mkdir()
    config_file, log_file = folder / "config.yml", folder / "log"
    config_file.write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [program, f"--config.file={config_file}", f"--web.listen-address={address}", *options]
    with (
        log_file.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
        httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False) as http,
    ):

        def ready():
            assert process.poll() is None, log_file.read_text()
            with suppress(httpx.TransportError):
                return http.get("/-/ready").is_success

        try:
            wait_for(ready)
            yield http
        finally:
            process.kill()


class Prometheus:
    def __init__(self, http):
        self.http = http

    def ask(self, route, **parameters):
        answer = self.http.get(f"/api/v1/{route}", params=parameters).json()
        assert answer["status"] == "success", (answer, parameters)
        return answer["data"]

    def query(self, expression):
        """Each series' labels and value."""
        found = self.ask("query", query=expression)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def query_range(self, expression, seconds):
        end = time.time()
        return self.ask("query_range", query=expression, start=end - seconds, end=end, step=1)["result"]


def _targets(address):
    return [{"targets": [address]}]


@contextmanager
def prometheus(folder, port, alertmanager_address=None):
    """Scrapes a daemon's port and evaluates the shipped rules."""
    job = {"job_name": "driftmon", "static_configs": _targets(f"127.0.0.1:{port}")}
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [job],
    }
    if alertmanager_address:
        config["alerting"] = {"alertmanagers": [{"static_configs": _targets(alertmanager_address)}]}
    home = folder / "prometheus"
    with _serving(need_program("prometheus"), home, config, f"--storage.tsdb.path={home / 'data'}") as http:
        server = Prometheus(http)
        wait_for(lambda: server.query("up == 1"))
        if alertmanager_address:
            wait_for(lambda: server.ask("alertmanagers")["activeAlertmanagers"])
        yield server


@contextmanager
def alertmanager(folder, webhook_url):
    """Runs the shipped route, sped up and with every receiver calling the webhook. Yields its address."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "alertmanager.yml").read_text())
    config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
    for receiver in config["receivers"]:
        receiver["webhook_configs"] = [{"url": webhook_url}]
    program, home = need_program("prometheus-alertmanager", "alertmanager"), folder / "alertmanager"
    with _serving(
        program, home, config, f"--storage.path={home / 'data'}", "--cluster.listen-address="
    ) as http:
        yield http.base_url.netloc.decode()


@contextmanager
def webhook():
    """Yields its URL and the list of notifications that it has received."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()
