"""Compiling the kernels of scoring ahead of their first use."""

from driftmon.drift.compare import compare
from driftmon.histograms import warm


def warm_up() -> None:
    """Compile every counting and scoring kernel, or load it from the cache."""
    warm.warm_up()
    # Each column leads to kernels of its own: repeated fractions, a density, and a change.
    table = {"name": ["a", "b"] * 100, "amount": [0.25, 0.75] * 100, "size": [n / 3 for n in range(200)]}
    pairs = [["name", "amount"], ["amount", "size"]]
    changed = {"name": ["c", "d"] * 100, "size": [50 + n / 3 for n in range(200)]}
    compare(table, table | changed, {"pairs": pairs}).to_dict()
