"""Compiles ahead of time, so that no request or evaluation waits for the compiler."""

from driftmon.drift.compare import compare
from driftmon.histograms import warm


def warm_up() -> None:
    """Compile every counting and scoring kernel, or load it from the cache."""
    warm.warm_up()
    table = {"name": ["a", "b"] * 10, "amount": [0.25, 0.75] * 10}
    compare(table, table, {"pairs": [["name", "amount"]]}).to_dict()
