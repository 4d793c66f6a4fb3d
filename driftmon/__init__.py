"""Watches streaming data for drift."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftmon.drift.compare import compare
    from driftmon.drift.report import Report
    from driftmon.errors import DriftmonError
    from driftmon.histograms.profile import Profile

__all__ = ["DriftmonError", "Profile", "Report", "compare"]

# Loaded on first use, so that `driftmon --help` and `driftmon check` load no kernel.
_HOMES = {
    "DriftmonError": "driftmon.errors",
    "Profile": "driftmon.histograms.profile",
    "Report": "driftmon.drift.report",
    "compare": "driftmon.drift.compare",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'driftmon' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
