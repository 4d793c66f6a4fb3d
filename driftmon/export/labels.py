"""The labels that a configuration may add to a monitor's series."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator

from driftmon.drift.check import Subject

_VALID_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")
OWN_LABELS = frozenset(
    {"monitor", *Subject._fields, "severity", "kind", "status", "percentile"}
    | {"reason", "source", "reference", "path", "digest"}
)
_SET_BY_PROMETHEUS = frozenset({"alertname", "alertstate", "instance", "job", "le", "quantile"})


def _check_name(name: str) -> str:
    if not _VALID_NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} is not a label name; use letters, digits and _, and start with neither a digit nor __"
        )
    if name in OWN_LABELS | _SET_BY_PROMETHEUS:
        owner = "driftmon" if name in OWN_LABELS else "Prometheus"
        raise ValueError(
            f"{owner} sets the label {name!r} itself; choose another name, such as 'team_{name}'"
        )
    return name


MonitorLabels = Mapping[Annotated[str, AfterValidator(_check_name)], str]
