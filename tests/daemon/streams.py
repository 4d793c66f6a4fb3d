import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def orders(rows=2_000, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    amount = (rng.normal(size=rows) + shift).round(4)
    return pa.table({"amount": amount, "country": rng.choice(["DE", "FR", "IT"], rows)})


def against_file(folder, name="orders", **settings):
    """A monitor with one-second windows and a file of ordinary orders as its reference."""
    pq.write_table(orders(20_000, seed=99), folder / "reference.parquet")
    reference = {"type": "file", "path": "reference.parquet"}
    return {"name": name, "window": "1s", "reference": reference, **settings}


def firing(daemon, monitor="orders"):
    alerts = daemon.monitor(monitor)["alerts"]
    return [alert["column"] for alert in alerts if alert["state"] == "firing" and alert["measure"] == "js"]
