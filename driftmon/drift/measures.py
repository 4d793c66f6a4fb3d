"""The measures of two sides' bins, worked out for many columns at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmon import info
from driftmon.histograms.histogram import Floats

_RARE = 0.01


class Measures(NamedTuple):
    surprises: Floats
    """Each bin's self-information under the reference."""
    grown: NDArray[np.bool_]
    """Whether a bin is new, or rare in the reference and much less so now."""
    vanished: NDArray[np.bool_]
    table: Floats
    """A row for each bin: its counts in the reference and in the window, and its parts of JS and KL."""
    kl: float
    reference_entropy: float
    entropy: float
    psi: float
    hellinger: float
    total_variation: float

    @property
    def js_terms(self) -> Floats:
        return self.table[:, 2]

    @property
    def kl_terms(self) -> Floats:
        return self.table[:, 3]


def measure_all(sides: Sequence[tuple[Floats, Floats]]) -> list[Measures]:
    """For each reference and window. They are padded with empty bins, which change no measure."""
    sizes = [len(current) for _, current in sides]
    counts = np.zeros((2, len(sides), max(sizes)))
    for index, (before, after) in enumerate(sides):
        counts[0, index, : len(before)], counts[1, index, : len(after)] = before, after
    reference, current = counts
    # Half a count in each bin that only the other side fills keeps KL finite.
    expected, seen = np.where((counts == 0) & (counts[::-1] > 0), 0.5, counts)
    kl_terms = info.kl_terms(current, expected)
    bits = info.self_information(expected / expected.sum(axis=1, keepdims=True))
    rows = current.sum(axis=1, keepdims=True)
    due = rows * np.exp2(-bits)
    grown = np.where(reference, (due < _RARE * rows) & (current > 3 * due + 3), current > 0)
    vanished = (current == 0) & (due >= 5)
    tables = np.stack([reference, current, info.js_terms(current, reference), kl_terms], axis=-1)
    figures = np.column_stack(
        [
            kl_terms.sum(axis=1).clip(0),
            *info.entropy(counts),
            info.psi(seen, expected),
            info.hellinger(current, reference),
            info.total_variation(current, reference),
        ]
    ).tolist()
    return [
        Measures(bits[row, :size], grown[row, :size], vanished[row, :size], tables[row, :size], *figures[row])
        for row, size in enumerate(sizes)
    ]
