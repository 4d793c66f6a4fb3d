"""False alarms and faults caught on real data, by driftmon and its peers, each with its defaults.

Needs DRIFTMON_TEST_DATA to name the folder that holds bike-sharing/hour.csv.
docs/comparison.md has the method.
"""

import os
import tempfile
import time
from collections import Counter
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import PEERS, Ratio, run_peer
from driftmon.config import MonitorConfig
from driftmon.loading import count_files, reader_for
from driftmon.monitor.replay import Replay
from driftmon.times import to_datetime

MEASURED = ["temp", "atemp", "hum", "windspeed", "casual", "registered", "cnt"]
CODED = "weathersit"
REFERENCE_DAYS = 28
# Another seed plants other faults; an odd one also samples the days that an even one passes over.
SEED = int(os.environ.get("DRIFTMON_BENCH_SEED", 0))
FIRST_DAY, LAST_DAY = date(2011, 2, 15 + SEED % 2), date(2012, 12, 31)
HURRICANE = [date(2012, 10, 29), date(2012, 10, 30)]
# Neither is a multiple of 7, so that every weekday has its turn.
DAYS_BETWEEN_SAMPLES = 2
DAYS_BETWEEN_FAULTS = 12

# Each takes a day's values, the reference's values and a uniform draw for each row.
NUMBER_FAULTS = {
    "another unit (x 10)": lambda day, usual, draw: day * 10,
    "stuck at the first value": lambda day, usual, draw: np.full_like(day, day[0]),
    "up by 2 deviations": lambda day, usual, draw: day + 2 * usual.std(),
    "half imputed with the mean": lambda day, usual, draw: np.where(draw < 0.5, usual.mean(), day),
    "half missing": lambda day, usual, draw: np.where(draw < 0.5, np.nan, day),
    "a quarter -999": lambda day, usual, draw: np.where(draw < 0.25, -999, day),
    "a quarter x 1,000": lambda day, usual, draw: np.where(draw < 0.25, day * 1_000, day),
}
CODE_FAULT = "a new code in half"
FAULTS = NUMBER_FAULTS | {CODE_FAULT: lambda day, usual, draw: np.where(draw < 0.5, 9, day)}


class Fault(NamedTuple):
    day: date
    column: str
    kind: str


REAL_FAULTS = [Fault(date(2011, 3, 10), "hum", "real"), Fault(date(2012, 8, 17), "atemp", "real")]


def read_rentals():
    table = pa.csv.read_csv(Path(os.environ["DRIFTMON_TEST_DATA"]) / "bike-sharing" / "hour.csv")
    times = table["dteday"].to_numpy().astype("datetime64[us]") + table["hr"].to_numpy().astype(
        "timedelta64[h]"
    )
    measured = {column: table[column].to_numpy().astype(float) for column in MEASURED}
    return {"time": times, **measured, CODED: table[CODED].to_numpy()}


def ordinary_days():
    unusual = {*HURRICANE, *(fault.day for fault in REAL_FAULTS)}
    offsets = range(0, (LAST_DAY - FIRST_DAY).days + 1, DAYS_BETWEEN_SAMPLES)
    return [day for offset in offsets if (day := FIRST_DAY + timedelta(offset)) not in unusual]


def plan_faults(rng):
    """Every kind once in every column. Columns take turns, so no fault lies in the reference of another."""
    kinds = {column: rng.permutation(list(NUMBER_FAULTS)).tolist() for column in MEASURED}
    kinds[CODED] = [CODE_FAULT] * len(NUMBER_FAULTS)
    turns = enumerate(product(range(len(NUMBER_FAULTS)), kinds), start=1)
    return [
        Fault(FIRST_DAY + timedelta(turn * DAYS_BETWEEN_FAULTS), column, kinds[column][lap])
        for turn, (lap, column) in turns
    ]


def inject(rentals, faults, rng):
    broken = {column: values.copy() for column, values in rentals.items()}
    for day, column, kind in faults:
        age = (np.datetime64(day) - rentals["time"].astype("datetime64[D]")).astype(int)
        values = rentals[column][age == 0]
        usual = rentals[column][(age > 0) & (age <= REFERENCE_DAYS)]
        broken[column][age == 0] = FAULTS[kind](values, usual, rng.random(len(values)))
    return broken


def write_streams(folder):
    """The data as it is, the data with faults injected, and those faults."""
    rng = np.random.default_rng(SEED)
    rentals, faults = read_rentals(), plan_faults(rng)
    clean, broken = folder / "clean.parquet", folder / "broken.parquet"
    pa.parquet.write_table(pa.table(rentals), clean)
    pa.parquet.write_table(pa.table(inject(rentals, faults, rng)), broken)
    return clean, broken, faults


def ask_peer(peer, file, days):
    return run_peer(peer, "windows", file, REFERENCE_DAYS, *days)


def ask_driftmon(file):
    """Every alert that stands after each day counts, also those that peers do not have, such as volume."""
    reference = {"type": "sliding", "span": f"{REFERENCE_DAYS}d"}
    monitor = MonitorConfig(name="rentals", time_column="time", window="1d", reference=reference)
    start = time.perf_counter()
    counted = count_files([str(file)], monitor, reader_for(monitor), paned=True)
    flagged = {}
    for step in Replay(counted, monitor):
        step.report.to_dict()  # The peers are timed with their reports too.
        day = to_datetime(step.report.window_start).date()
        flagged[str(day)] = [alert.subject.column or alert.subject.measure for alert in step.alerts]
    return {"flagged": flagged, "seconds": time.perf_counter() - start}


class Verdict(NamedTuple):
    false_alarms: int
    caught: Counter


def judge(on_clean, on_broken, faults):
    false_alarms = sum(bool(on_clean["flagged"][str(day)]) for day in ordinary_days())
    caught = Counter(
        fault.kind
        for answer, planted in [(on_clean, REAL_FAULTS), (on_broken, faults)]
        for fault in planted
        if fault.column in answer["flagged"][str(fault.day)]
    )
    return Verdict(false_alarms, caught)


def print_table(verdicts, faults):
    def print_row(heading, cells):
        print("  | " + " | ".join([heading, *map(str, cells)]) + " |")

    days, planted = len(ordinary_days()), Counter(fault.kind for fault in REAL_FAULTS + faults)
    print_row("", verdicts)
    print_row(f"false alarms, of {days} days", (each.false_alarms for each in verdicts.values()))
    print_row(f"faults caught, of {planted.total()}", (each.caught.total() for each in verdicts.values()))
    for kind in ["real", *FAULTS]:
        print_row(f"{kind}, of {planted[kind]}", (each.caught[kind] for each in verdicts.values()))


def has_data():
    if "DRIFTMON_TEST_DATA" not in os.environ:
        print("  skipped: DRIFTMON_TEST_DATA does not name the folder of public data sets")
    return "DRIFTMON_TEST_DATA" in os.environ


def run():
    if not has_data():
        return
    with tempfile.TemporaryDirectory() as folder:
        clean, broken, faults = write_streams(Path(folder))
        ours = judge(ask_driftmon(clean), ask_driftmon(broken), faults)
        clean_days = ordinary_days() + [fault.day for fault in REAL_FAULTS]
        broken_days = [fault.day for fault in faults]
        peers = {
            peer: judge(ask_peer(peer, clean, clean_days), ask_peer(peer, broken, broken_days), faults)
            for peer in PEERS
        }
    print_table({"driftmon": ours, **peers}, faults)
    name = min(peers, key=lambda peer: peers[peer].false_alarms)
    best = peers[name]
    yield Ratio(
        f"false alarms against {name}, the quietest peer",
        ours.false_alarms / best.false_alarms,
        "<= 0.5",
        f"{ours.false_alarms} against {best.false_alarms}",
    )
    yield Ratio(
        f"faults caught against {name}",
        ours.caught.total() / best.caught.total(),
        ">= 1",
        f"{ours.caught.total()} against {best.caught.total()}",
    )
