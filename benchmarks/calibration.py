"""False alarms on healthy windows and catches of injected faults, by simulation.

`python -m benchmarks calibration` is a short form; `python -m benchmarks.calibration` prints full tables.
"""

from collections.abc import Iterator
from itertools import cycle, islice, product

import numpy as np
import pyarrow as pa

from benchmarks.harness import Ratio
from driftmon import Profile
from driftmon.drift.score import score
from driftmon.drift.settings import ScoringSettings

DEFAULTS = ScoringSettings()
_NAMES = pa.array([f"value {index}" for index in range(3_000)])


def _categories(weights):
    cumulative = np.cumsum(weights) / np.sum(weights)
    return lambda rng, rows: _NAMES.take(np.searchsorted(cumulative, rng.random(rows)))


NUMBERS = {
    "normal": lambda rng, rows: rng.normal(50, 10, rows),
    "skewed": lambda rng, rows: rng.lognormal(3, 1, rows),
    "heavy-tailed": lambda rng, rows: 20 + rng.standard_t(3, rows),
    "zero-inflated": lambda rng, rows: rng.exponential(30, rows) * (rng.random(rows) < 0.3),
    "discrete": lambda rng, rows: rng.poisson(4, rows),
    "rounded": lambda rng, rows: rng.normal(20, 2, rows).round(1),
}
CATEGORIES = {
    "5 categories": _categories([50, 30, 15, 4, 1]),
    "rare flag": _categories([998, 2]),
    "3,000 skewed categories": _categories(1 / np.arange(1, 3_001)),
    "3,000 even categories": _categories(np.ones(3_000)),
}
SHAPES = NUMBERS | CATEGORIES | {"few nulls": lambda rng, rows: _nulled(rng, rng.random(rows), 0.005)}


def _nulled(rng, values, share):
    return pa.array(np.asarray(values), mask=rng.random(len(values)) < share)


def _replaced(rng, values, share, other):
    return np.where(rng.random(len(values)) < share, other, values)


FAULTS = {
    "shift of 0.4 deviations": (NUMBERS, lambda rng, values: values + 0.4 * values.std()),
    "15% in another unit": (NUMBERS, lambda rng, values: _replaced(rng, values, 0.15, values * 100)),
    "15% imputed with the mean": (NUMBERS, lambda rng, values: _replaced(rng, values, 0.15, values.mean())),
    "15% more nulls": (NUMBERS | CATEGORIES, lambda rng, values: _nulled(rng, values, 0.15)),
    "a new category at 6%": (CATEGORIES, lambda rng, values: _replaced(rng, np.asarray(values), 0.06, "new")),
    "top 5% times 1,000": (NUMBERS, lambda rng, x: np.where(x >= np.quantile(x, 0.95), x * 1_000, x)),
    "5% of a sentinel": (NUMBERS, lambda rng, values: _replaced(rng, values, 0.05, -999)),
}


def orders(rng, rows, mix=(0.3, 0.26, 0.3, 0.1, 0.04)):
    country = rng.choice(5, rows, p=mix)
    currencies = np.array(["EUR", "EUR", "USD", "GBP", "JPY"])
    return {
        "country": np.array(["DE", "FR", "US", "GB", "JP"])[country],
        "currency": currencies[np.where(rng.random(rows) < 0.97, country, rng.integers(0, 5, rows))],
        "device": rng.choice(["phone", "desk", "tablet"], rows),
        "amount": rng.normal(50 + 5 * country, 10),
    }


def predictions(rng, rows, skill=1.0):
    signal = rng.normal(0, 2, rows)
    label = rng.random(rows) < 1 / (1 + np.exp(-signal * skill))
    # A few predictions are certain whatever the label, which gives the loss a long tail.
    p = np.where(rng.random(rows) < 0.001, 0, 1 / (1 + np.exp(-signal)))
    return {"p": p, "label": label, "signal": signal, "noise": rng.normal(size=rows)}


def logs(rng, rows):
    """A few templates, whose words all come and go together."""
    templates = [
        " ".join(f"t{kind}w{word}" for word in range(size)) for kind, size in enumerate([4, 9, 6, 12, 60])
    ]
    kinds = rng.choice(5, rows, p=[0.5, 0.3, 0.1, 0.08, 0.02])
    return {"line": [f"{templates[kind]} user{rng.integers(500)}" for kind in kinds]}


FEATURES = {
    "pairs": (orders, {"pairs": [["country", "currency"], ["amount", "country"], ["amount", "device"]]}),
    "segments": (orders, {"segments": ["country"]}),
    "text": (logs, {"columns": {"line": {"kind": "text"}}}),
    "model": (predictions, {"model": {"prediction": "p", "label": "label"}}),
}


def profile_of(columns, settings=None):
    profile = Profile(settings)
    profile.update(pa.table(columns))
    return profile


def alarms(reference, current, settings=DEFAULTS):
    return sum(check.severity is not None for check in score(reference, current, settings).checks)


def alarm_rate(make_reference, make_window, samples, settings=DEFAULTS):
    """The share of windows that alert, with each of `samples` windows scored against as many references."""
    references = [profile_of(make_reference(), settings) for _ in range(samples)]
    windows = [profile_of(make_window(), settings) for _ in range(samples)]
    return np.mean([alarms(*sides, settings) > 0 for sides in product(references, windows)])


def healthy_rate(shapes, columns, reference_rows, rows, samples, settings=DEFAULTS):
    rng = np.random.default_rng([columns, reference_rows, rows])

    def table(size):
        return {f"c{index}": shape(rng, size) for index, shape in enumerate(islice(cycle(shapes), columns))}

    return alarm_rate(lambda: table(reference_rows), lambda: table(rows), samples, settings)


def feature_rate(feature, reference_rows, rows, samples, alert=DEFAULTS.alert):
    """False alarms of a monitor that uses one of the `FEATURES`."""
    rng = np.random.default_rng([reference_rows, rows])
    make, keys = FEATURES[feature]
    settings = ScoringSettings(**keys, alert=alert)
    return alarm_rate(lambda: make(rng, reference_rows), lambda: make(rng, rows), samples, settings)


def catch_rate(shape, fault, samples, reference_rows=2_000):
    """At 2,000 rows, with the share of the false-alarm rate that one of 20 columns gets."""
    rng = np.random.default_rng(0)
    one_of_twenty = ScoringSettings(alert={"false_alarm_rate": DEFAULTS.alert.false_alarm_rate / 20})
    return alarm_rate(
        lambda: {"x": shape(rng, reference_rows)},
        lambda: {"x": fault(rng, shape(rng, 2_000))},
        samples,
        one_of_twenty,
    )


def run() -> Iterator[Ratio]:
    for columns, reference_rows, rows, samples in [
        (11, 30, 30, 100),
        (11, 10_000, 30, 100),
        (11, 2_000, 200, 100),
    ]:
        rate = healthy_rate(SHAPES.values(), columns, reference_rows, rows, samples)
        name = f"false alarms over the stated rate, {rows} rows against {reference_rows}"
        yield Ratio(name, rate / DEFAULTS.alert.false_alarm_rate, "<= 2", f"{samples**2} windows")
    for name, (shapes, fault) in FAULTS.items():
        rates = [catch_rate(shape, fault, 20) for shape in shapes.values()]
        yield Ratio(f"caught: {name}", min(rates), ">= 0.98", f"the worst of {len(shapes)} shapes")


def print_catches():
    print("| Fault | Shapes | Caught, worst shape |\n|---|--:|--:|")
    for name, (shapes, fault) in FAULTS.items():
        rates = [catch_rate(shape, fault, 20, rows) for shape in shapes.values() for rows in (2_000, 20_000)]
        print(f"| {name} | {len(shapes)} | {min(rates):.1%} |", flush=True)


def print_feature_alarms():
    print("| With | 30 against 30 rows | 60 against 3,000 | 1,000 against 1,000 |\n|---|--:|--:|--:|")
    for feature in FEATURES:
        rates = [feature_rate(feature, *sizes, 45) for sizes in [(30, 30), (3_000, 60), (1_000, 1_000)]]
        print(f"| {feature} |", *(f"{rate:.4f} |" for rate in rates), flush=True)


def print_column_alarms(cases):
    print("| Columns | Reference rows | Window rows | Windows | Alerting |\n|--:|--:|--:|--:|--:|")
    for columns, reference_rows, rows, samples in cases:
        monitors = [[shape] for shape in SHAPES.values()] if columns == 1 else [SHAPES.values()]
        rate = np.mean([healthy_rate(shapes, columns, reference_rows, rows, samples) for shapes in monitors])
        windows = samples**2 * len(monitors)
        print(f"| {columns} | {reference_rows:,} | {rows:,} | {windows:,} | {rate:.4f} |", flush=True)


CASES = [
    (1, 30, 30, 60),
    (1, 10_000, 30, 60),
    (1, 30, 10_000, 60),
    (1, 1_000, 100, 60),
    (1, 2_000, 2_000, 60),
    (11, 30, 30, 70),
    (11, 10_000, 30, 70),
    (11, 20_000, 2_000, 50),
    (11, 1_000_000, 1_000_000, 10),
    (500, 30, 30, 25),
    (500, 1_000, 100, 25),
]

if __name__ == "__main__":
    print_catches()
    print_feature_alarms()
    print_column_alarms(CASES)
