"""`driftmon compare` on two Parquet files against each peer, as whole processes: time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from benchmarks.harness import NO_TELEMETRY, PEERS, Ratio, mixed_table, peer_command

# A child's peak memory starts at its parent's, so a fresh, small interpreter stands between the two.
WATCHER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
PEAK_UNITS_IN_A_MEBIBYTE = 1 << 20 if sys.platform == "darwin" else 1 << 10


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def measure(command):
    start = time.perf_counter()
    watched = [sys.executable, "-S", "-c", WATCHER, *command]
    # pip compiled the peers' bytecode; an editable driftmon has to write its own.
    peak = subprocess.check_output(watched, env=os.environ | NO_TELEMETRY | {"PYTHONDONTWRITEBYTECODE": ""})
    return Cost(time.perf_counter() - start, int(peak) / PEAK_UNITS_IN_A_MEBIBYTE)


def best_costs(commands):
    """Each tool once; then ours and the fastest peer take turns, and keep their best of four."""
    costs = {tool: measure(command) for tool, command in commands.items()}
    for tool in ["driftmon", min(PEERS, key=costs.get)] * 3:
        costs[tool] = min(costs[tool], measure(commands[tool]))
    return costs


def run(rows=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / "reference.parquet", Path(folder) / "current.parquet"]
        for seed, file in enumerate(files):
            pq.write_table(mixed_table(rows, seed), file)
        commands = {"driftmon": [sys.executable, "-m", "driftmon", "compare", *files]}
        costs = best_costs(commands | {peer: peer_command(peer, "compare", *files) for peer in PEERS})
    ours, fastest = costs["driftmon"], min(PEERS, key=costs.get)
    yield Ratio(
        f"compare, whole process: speed against {fastest}, the fastest peer",
        costs[fastest].seconds / ours.seconds,
        ">= 8",
        ", ".join(f"{tool} {cost.seconds:.2f} s" for tool, cost in costs.items()),
    )
    yield Ratio(
        f"compare, whole process: peak memory against {fastest}",
        ours.mebibytes / costs[fastest].mebibytes,
        "<= 0.5",
        ", ".join(f"{tool} {cost.mebibytes:.0f} MiB" for tool, cost in costs.items()),
    )
