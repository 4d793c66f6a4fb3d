"""Everything that metrics, pages and the API say about a daemon. Never changed once made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from driftmon.monitor.snapshot import Snapshot


@dataclass(frozen=True)
class SourceStatus:
    name: str
    """Its type and what it reads, such as `kafka:orders`; holds no secret."""
    error: str | None = None
    """Why the latest poll failed; None while it is healthy."""
    failures: int = 0
    lag: int = 0


@dataclass(frozen=True)
class MonitorStatus:
    snapshot: Snapshot
    labels: Mapping[str, str] = field(default_factory=dict)
    sources: Sequence[SourceStatus] = ()
    rejected: Mapping[str, int] = field(default_factory=dict)
    error: str | None = None
    """Why the latest evaluation failed; None while it is healthy."""
    failures: int = 0
    evaluation_seconds: float | None = None


@dataclass(frozen=True)
class DaemonStatus:
    monitors: Mapping[str, MonitorStatus]
    reload_ok: bool = True
    store_ok: bool = True
    state_bytes: int = 0
    queued_bytes: int = 0
    scheduler_problems: Mapping[str, int] = field(default_factory=dict)
