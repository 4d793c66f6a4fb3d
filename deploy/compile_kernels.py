"""Compiles every kernel into numba's cache, by counting and scoring a little of each kind of column."""

import numpy as np
import pyarrow as pa

import driftmon
from driftmon.histograms.warm import warm_up

ROWS = 10_000
SETTINGS = {
    "columns": {"note": {"kind": "text"}, "variant": {"expect": {"a": 0.5}}},
    "segments": ["variant"],
    "pairs": [["variant", "amount"]],
    "model": {"prediction": "chance", "label": "outcome"},
}


def table(seed: int) -> pa.Table:
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "amount": random.normal(seed, 1, ROWS),
            "narrow": random.random(ROWS, np.float32),
            "count": random.integers(0, 5, ROWS),
            "variant": random.choice(["a", "b"], ROWS),
            "customer": random.zipf(1.1, ROWS).astype(str),
            "note": random.choice(["leave it outside", "ring the bell"], ROWS),
            "chance": random.random(ROWS),
            "outcome": random.random(ROWS) < 0.5,
        }
    )


if __name__ == "__main__":
    warm_up()
    driftmon.compare(table(0), table(1), SETTINGS).to_dict()
