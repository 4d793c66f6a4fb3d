"""Series to Prometheus' text format, in pieces that can be kept and joined later."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from prometheus_client import Metric, generate_latest

from driftmon.export.catalogue import HELP

Labels = Mapping[str, str]
Series = tuple[str, Labels, float | None]
"""A name in the catalogue, labels and a value. An unknown value has no series; nor has an empty label."""

Encoded = Mapping[str, bytes]
"""Each metric's lines, by name, its HELP and TYPE lines first."""


class _Collected(NamedTuple):
    families: Sequence[Metric]

    def collect(self) -> Sequence[Metric]:
        return self.families


def known(series: Iterable[Series]) -> Iterator[tuple[str, Labels, float]]:
    # NaN and infinities would spoil every sum and average that they enter.
    return (
        (name, labels, value) for name, labels, value in series if value is not None and math.isfinite(value)
    )


def encode(series: Iterable[Series], shared: Labels) -> Encoded:
    """Encode series with the `shared` labels added to each."""
    families: dict[str, Metric] = {}
    for name, labels, value in known(series):
        if name not in families:
            kind = "counter" if name.endswith("_total") else "gauge"
            families[name] = Metric(f"driftmon_{name.removesuffix('_total')}", HELP[name], kind)
        families[name].add_sample(f"driftmon_{name}", _writable({**shared, **labels}), value)
    return {name: generate_latest(_Collected([family])) for name, family in families.items()}


def _writable(labels: Labels) -> dict[str, str]:
    # A file name need not be UTF-8, and one that is not would fail the whole scrape.
    return {name: value.encode(errors="backslashreplace").decode() for name, value in labels.items() if value}


def join(pieces: Iterable[Encoded]) -> bytes:
    """Join pieces as the format demands: each metric's lines together, under one HELP and TYPE."""
    lines: defaultdict[str, list[bytes]] = defaultdict(list)
    for piece in pieces:
        for name, text in piece.items():
            earlier = lines[name]
            earlier.append(text.split(b"\n", 2)[2] if earlier else text)
    return b"".join(text for texts in lines.values() for text in texts)
