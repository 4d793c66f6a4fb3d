"""What the benchmarks share: the mixed table, timing, and peers in venvs of their own."""

import json
import os
import subprocess
import time
import venv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

ROOT = Path(__file__).parent.parent
PEERS = {
    "whylogs": ["whylogs[viz]", "numpy<2", "pyarrow<21", "pandas<3", "scipy"],
    "evidently": ["evidently", "pandas<3", "pyarrow"],
    "nannyml": ["nannyml", "pandas<3", "statsmodels", "pyarrow"],
}
NO_TELEMETRY = {"WHYLOGS_NO_ANALYTICS": "1", "NML_DISABLE_USAGE_LOGGING": "1", "DO_NOT_TRACK": "1"}


class Ratio(NamedTuple):
    """One line of the results. `goal` reads like ">= 2"; `detail` holds the figures behind the ratio."""

    name: str
    value: float
    goal: str
    detail: str


def mixed_table(rows, seed=0):
    """14 float, 2 integer and 4 string columns."""
    rng = np.random.default_rng(seed)
    shapes = [rng.standard_normal, rng.random, rng.standard_exponential, lambda n: rng.lognormal(3, 1, n)]
    columns = {f"float{i}": shapes[i % 4](rows) * (i + 1) for i in range(14)}
    columns |= {"int0": rng.integers(0, 100, rows), "int1": rng.integers(0, 1_000_000, rows)}
    for i, distinct in enumerate([5, 20, 200, 1_000]):
        names = pa.array([f"value_{n}" for n in range(distinct)])
        columns[f"string{i}"] = names.take(rng.integers(0, distinct, rows))
    return pa.table(columns)


def best_seconds(*jobs, repeats=5):
    """Each job's best time. Jobs take turns, so that a busy spell on the machine hits them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def peer_command(peer, *arguments):
    """The command that runs benchmarks/peers/with_<peer>.py, its venv built on first use."""
    folder = ROOT / ".peers" / peer
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[peer]], check=True)
        (folder / "ready").touch()
    return [python, ROOT / "benchmarks" / "peers" / f"with_{peer}.py", *map(str, arguments)]


def run_peer(peer, *arguments):
    """Run a peer's script and return the JSON on its last line."""
    command = peer_command(peer, *arguments)
    environment = os.environ | NO_TELEMETRY | {"PYTHONWARNINGS": "ignore"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(output.stdout.splitlines()[-1])
