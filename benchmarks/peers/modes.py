"""The command line that the peers' scripts share. They run in their own venvs, without driftmon.

A script gives `drifted(reference, current)`, which takes two pandas frames and names the columns that its
tool flags. The result is printed as JSON on the last line.
"""

import json
import sys
import time
from functools import partial

import pandas as pd

TIME = "time"


def timed(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def compare(drifted, reference_file, current_file):
    return {"drifted": drifted(pd.read_parquet(reference_file), pd.read_parquet(current_file))}


def windows(drifted, file, reference_days, *days):
    """Hold each of those days against the days before it."""
    frame = pd.read_parquet(file)
    flagged = {}
    started = time.perf_counter()
    for day in days:
        age = (pd.Timestamp(day) - frame[TIME].dt.floor("D")).dt.days
        flagged[day] = drifted(frame[age.between(1, int(reference_days))], frame[age == 0])
    return {"flagged": flagged, "seconds": time.perf_counter() - started}


def main(drifted, **own_modes):
    modes = {"compare": partial(compare, drifted), "windows": partial(windows, drifted), **own_modes}
    mode, *arguments = sys.argv[1:]
    print(json.dumps(modes[mode](*arguments)))
