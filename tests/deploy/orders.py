"""Generated orders that use every feature, and a way to send them to a daemon an hour's window at a time."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.daemon import wait_for

ODD_NAMES = [
    "a.b (c)*",
    'say "hi"',
    "back\\slash\\n",
    "two\nlines",
    "<b>&amp;</b>",
    "it's {{ .x }} $y",
    "größe 大小",
]
SCORING = {
    "columns": {"note": {"kind": "text"}},
    "segments": ["platform"],
    "pairs": [["country", "currency"]],
    "model": {"prediction": "p_fraud", "label": "is_fraud"},
    "alert": {"kl": 0.5, "entropy_change": 1, "null_ratio": 0.2},
}


def orders(seed, rows=3_000, *, faulty=False):
    """The fault is that one platform sends its amounts in cents, and that discounts double."""
    rng = np.random.default_rng(seed)
    platform = rng.choice(["web", "ios", "android"], rows)
    country = rng.integers(0, 3, rows)
    chance = rng.uniform(0.05, 0.6, rows)
    columns = {
        "amount": rng.lognormal(3, 0.5, rows) * np.where(faulty & (platform == "android"), 100, 1),
        "discount": rng.uniform(1, 5, rows) * (2 if faulty else 1),
        "platform": platform,
        "country": np.array(["DE", "JP", "US"])[country],
        "currency": np.array(["EUR", "JPY", "USD"])[country],
        "note": rng.choice(["leave at the door", "ring the bell", "gift wrap please"], rows),
        "p_fraud": chance,
        "is_fraud": rng.random(rows) < chance,
    }
    return pa.table(columns | {name: rng.standard_normal(rows) for name in ODD_NAMES})


def hourly_monitor(folder, name, reference, **settings):
    """A monitor on event time, so that a test decides which window its rows fall in."""
    pq.write_table(reference, folder / f"{name}.parquet")
    return {
        "name": name,
        "reference": {"type": "file", "path": f"{name}.parquet"},
        "time_column": "sent",
        "window": "1h",
        "idle_after": "200ms",
        **settings,
    }


class Windows:
    """Sends each table as the next hour of a monitor, and returns once that hour has been scored."""

    def __init__(self, daemon, monitor):
        self.daemon, self.monitor = daemon, monitor
        self.end = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=12)

    def send(self, table):
        self.end += timedelta(hours=1)
        times = pa.repeat(pa.scalar(self.end - timedelta(seconds=1)), table.num_rows)
        self.daemon.post(self.monitor, table.append_column("sent", times)).raise_for_status()
        return wait_for(self._report)

    def _report(self):
        report = self.daemon.monitor(self.monitor)["report"]
        return report if report and datetime.fromisoformat(report["window_end"]) == self.end else None
