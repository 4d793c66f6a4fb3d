"""The made-up shop that `driftmon demo` watches: its rows, its monitors, and what goes wrong when."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]

WINDOW_SECONDS = 3
ROWS_A_SECOND = 1_600
FIRST_QUIET_SECONDS = 12
# Long enough for Prometheus to scrape each state and for Alertmanager to tell of it.
INCIDENT_SECONDS = 120
RECOVERY_SECONDS = 60

_COUNTRIES = {"US": 0.34, "DE": 0.2, "GB": 0.16, "FR": 0.13, "JP": 0.1, "BR": 0.07}
_CURRENCIES = {"US": "USD", "DE": "EUR", "GB": "GBP", "FR": "EUR", "JP": "JPY", "BR": "BRL"}
_PLATFORMS = {"web": 0.5, "ios": 0.32, "android": 0.18}
_METHODS = {"card": 0.58, "wallet": 0.24, "transfer": 0.11, "invoice": 0.05, "voucher": 0.02}
_REQUESTS = ["leave it", "please deliver", "drop the parcel", "gift wrap and leave", "call first then leave"]
_PLACES = ["at the door", "with a neighbour", "at reception", "in the garage", "after six", "before noon"]
_COMPLAINTS = ["total is wrong", "wrong price shown", "overcharged please refund", "refund the wrong total"]


def _pick(random: np.random.Generator, shares: dict[str, float], rows: int) -> NDArray[np.object_]:
    return random.choice(np.array(list(shares), dtype=object), rows, p=list(shares.values()))


def _fraud_chance(orders: Columns) -> NDArray[np.float64]:
    log_odds = -5.2 + 0.9 * np.log(orders["amount"]) - 0.35 * np.log1p(orders["account_age_days"])
    chance: NDArray[np.float64] = 1 / (1 + np.exp(-log_odds))
    return chance


def _draw_orders(random: np.random.Generator, rows: int) -> Columns:
    country = _pick(random, _COUNTRIES, rows)
    items = 1 + random.poisson(1.3, rows)
    notes = zip(random.choice(_REQUESTS, rows), random.choice(_PLACES, rows), strict=True)
    orders: Columns = {
        "amount": np.round(items**0.7 * random.lognormal(3.1, 0.6, rows), 2),
        "items": items,
        "platform": _pick(random, _PLATFORMS, rows),
        "country": country,
        "currency": np.array([_CURRENCIES[code] for code in country]),
        "payment_method": _pick(random, _METHODS, rows),
        "account_age_days": np.round(random.gamma(1.2, 320, rows)),
        "checkout_seconds": np.round(random.lognormal(3.8, 0.45, rows), 1),
        "note": np.array([f"{request} {place}" for request, place in notes], dtype=object),
    }
    return orders | {"is_fraud": random.random(rows) < _fraud_chance(orders)}


def _send_cents(random: np.random.Generator, orders: Columns) -> None:
    android = orders["platform"] == "android"
    orders["amount"][android] = np.round(orders["amount"][android] * 100)
    complaining = android & (random.random(len(android)) < 0.5)
    orders["note"][complaining] = random.choice(_COMPLAINTS, complaining.sum())


def _shuffle_currencies(random: np.random.Generator, orders: Columns) -> None:
    random.shuffle(orders["currency"])


def _lose_account_ages(random: np.random.Generator, orders: Columns) -> None:
    orders["account_age_days"][orders["country"] == "JP"] = np.nan


class Incident(NamedTuple):
    story: str
    spoil: Callable[[np.random.Generator, Columns], None]


INCIDENTS = (
    Incident("The Android app starts to send amounts in cents.", _send_cents),
    Incident("A bad join gives orders the currencies of other orders.", _shuffle_currencies),
    Incident("The account service stops answering for Japan.", _lose_account_ages),
)


def incident_at(seconds: float) -> Incident | None:
    """What is wrong that long after the demo began."""
    turn, elapsed = divmod(seconds - FIRST_QUIET_SECONDS, INCIDENT_SECONDS + RECOVERY_SECONDS)
    return INCIDENTS[int(turn) % len(INCIDENTS)] if turn >= 0 and elapsed < INCIDENT_SECONDS else None


def checkout(random: np.random.Generator, rows: int, incident: Incident | None = None) -> pa.Table:
    orders = _draw_orders(random, rows)
    if incident:
        incident.spoil(random, orders)
    # The model sees the spoilt columns, with 400 days for an unknown age; the labels tell the truth.
    seen = orders | {"account_age_days": np.nan_to_num(orders["account_age_days"], nan=400)}
    return pa.table(orders | {"fraud_score": np.round(_fraud_chance(seen), 4)})


def deliveries(random: np.random.Generator, rows: int) -> pa.Table:
    distance = random.gamma(2.2, 3.5, rows)
    return pa.table(
        {
            "distance_km": np.round(distance, 1),
            "minutes": np.round(12 + 2.4 * distance + random.gamma(2, 4, rows)),
            "weight_kg": np.round(random.lognormal(0.4, 0.8, rows), 2),
            "vehicle": _pick(random, {"van": 0.55, "bike": 0.3, "car": 0.15}, rows),
        }
    )


def tables(random: np.random.Generator, rows: int, incident: Incident | None = None) -> dict[str, pa.Table]:
    """Fresh rows for each monitor, by its name."""
    return {"checkout": checkout(random, rows, incident), "deliveries": deliveries(random, rows // 2)}


def _monitor(name: str, **settings: object) -> dict[str, object]:
    reference = {"type": "file", "path": f"{name}.parquet"}
    return {
        "name": name,
        "window": f"{WINDOW_SECONDS}s",
        "lateness": "0s",
        "reference": reference,
        **settings,
    }


MONITORS = [
    _monitor(
        "checkout",
        labels={"team": "payments"},
        columns={"note": {"kind": "text"}},
        segments=["platform", "country"],
        pairs=[["country", "currency"]],
        model={"prediction": "fraud_score", "label": "is_fraud"},
    ),
    _monitor("deliveries", labels={"team": "logistics"}),
]
