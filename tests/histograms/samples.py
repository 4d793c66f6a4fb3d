"""Tables with awkward values, and short ways to count them."""

import numpy as np
import pyarrow as pa

from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings

EVERYTHING = CountingSettings(
    columns={"note": {"kind": "text"}, "zip": {"kind": "category"}, "secret": {"ignore": True}},
    segments=["country", "shop"],
    pairs=[["country", "amount"], ["amount", "latitude"], ["id", "zip"]],
    model={"prediction": "score", "label": "fraud"},
)

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few": lambda rng, n: rng.choice([-2.5, -0.0, 0.0, 0.1, 0.7, 1e300, np.inf, -np.inf, np.nan], n),
    "counts": lambda rng, n: rng.poisson(3, n),
    "wide integers": lambda rng, n: rng.integers(-(2**62), 2**62, n),
    "counter": lambda rng, n: np.arange(n) + 4_000_000_000,
    "sorted": lambda rng, n: np.sort(rng.lognormal(size=n)),
    "constant": lambda rng, n: np.full(n, 3.3),
    "sentinel": lambda rng, n: np.where(rng.random(n) < 0.1, -999, rng.normal(40.75, 0.03, n)),
    "probabilities": lambda rng, n: 1 / (1 + np.exp(-rng.normal(10, 8, n))),
    "any bits": lambda rng, n: rng.integers(-(2**63), 2**63, n).view(np.float64),
    "narrow": lambda rng, n: 1.7e9 + rng.random(n) * 1e-3,
    "float32": lambda rng, n: rng.normal(size=n).astype(np.float32),
}


def profile_of(data, settings=None, **options):
    profile = Profile(CountingSettings(**settings) if isinstance(settings, dict) else settings, **options)
    profile.update(data)
    return profile


def column_of(values, **rule):
    return profile_of({"x": values}, {"columns": {"x": rule}}).columns["x"]


def named_counts(histogram):
    return {
        histogram.names[key]: count
        for key, count in zip(histogram.keys.tolist(), histogram.counts.tolist(), strict=True)
    }


def valued_counts(histogram):
    assert histogram.shift == 0
    return dict(zip(histogram.bounds[0].tolist(), histogram.counts.tolist(), strict=True))


def orders(rows, seed=0):
    """A table for `EVERYTHING`. From some thousands of rows on, it passes every budget and cap."""
    rng = np.random.default_rng(seed)

    def with_nulls(values):
        return pa.array(values, mask=rng.random(rows) < 0.05)

    words = rng.zipf(1.15, (rows, 6))
    return pa.table(
        {
            "amount": with_nulls(rng.lognormal(3, 1, rows)),
            "latitude": SHAPES["sentinel"](rng, rows),
            "number": np.arange(rows),
            "score": with_nulls(rng.random(rows)),
            "fraud": with_nulls(rng.random(rows) < 0.3),
            "id": [f"order-{number:x}" for number in rng.integers(0, 2**60, rows)],
            "country": with_nulls(rng.choice(["DE", "FR", "JP", ""], rows)).dictionary_encode(),
            "shop": with_nulls(rng.integers(0, 300, rows)),
            "zip": rng.integers(0, 5_000, rows),
            "note": with_nulls([" ".join(f"w{word}" for word in row) for row in words]),
            "tags": [list("abc"[:size]) or None for size in rng.integers(0, 4, rows)],
            "secret": rng.random(rows),
            "at": pa.array(np.arange(rows), pa.timestamp("s")),
        }
    )
