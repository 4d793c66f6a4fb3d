"""Compiles ahead of time, so that no request or evaluation waits for the compiler."""

from driftmon.drift.compare import compare
from driftmon.histograms import warm


def warm_up() -> None:
    """Compile every counting and scoring kernel, or load it from the cache."""
    warm.warm_up()
    # Each column leads to kernels of its own: repeated fractions, a density, and a change.
    table = {"name": ["a", "b"] * 10, "amount": [0.25, 0.75] * 10, "size": [step / 3 for step in range(20)]}
    compare(table, {**table, "name": ["c", "d"] * 10}, {"pairs": [["name", "amount"]]}).to_dict()
