"""False alarms and faults caught on real data, by driftmon and its peers, each with its defaults.

Needs DRIFTMON_TEST_DATA to name the folder that holds bike-sharing/hour.csv.
docs/comparison.md has the method.
"""

import os
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import run_peer

MEASURED = ["temp", "atemp", "hum", "windspeed", "casual", "registered", "cnt"]
CODED = "weathersit"
REFERENCE_DAYS = 28
FIRST_DAY, LAST_DAY = date(2011, 2, 15), date(2012, 12, 31)
HURRICANE = [date(2012, 10, 29), date(2012, 10, 30)]
# Both are prime to 7, so that every weekday has its turn.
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
    rng = np.random.default_rng(0)
    rentals, faults = read_rentals(), plan_faults(rng)
    clean, broken = folder / "clean.parquet", folder / "broken.parquet"
    pa.parquet.write_table(pa.table(rentals), clean)
    pa.parquet.write_table(pa.table(inject(rentals, faults, rng)), broken)
    return clean, broken, faults


def ask_peer(peer, file, days):
    return run_peer(peer, "windows", file, REFERENCE_DAYS, *days)
