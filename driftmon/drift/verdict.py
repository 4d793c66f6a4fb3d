"""The threshold rule, which columns, segments, pairs and the model's loss all go through."""

import logging
import math
from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from driftmon.drift.check import Check, Subject
from driftmon.drift.report import Status, VerdictDict
from driftmon.drift.usual import Usual

log = logging.getLogger(__name__)

LEAST_ROWS = 10
"""With fewer on a side, `ok` would say nothing, and could end an alert for no reason."""


class Verdict(NamedTuple):
    status: Status
    reason: str | None = None
    check: Check | None = None

    def to_dict(self, summary: Callable[[], str]) -> VerdictDict:
        check, drifted = None if self.status == "skipped" else self.check, self.status == "drift"
        return {
            "status": self.status,
            "severity": ((check and check.severity) or "warning") if drifted else None,
            "reason": self.reason,
            "summary": summary() if drifted else None,
            "threshold": check.warning if check else None,
            "critical_threshold": check.critical if check else None,
            "noise": check.noise if check else None,
        }


NO_REFERENCE = Verdict("warming_up", "there is no reference for it yet")


def failed(name: str, error: Exception) -> Verdict:
    log.error("%r could not be scored", name, exc_info=error)
    return Verdict("skipped", f"scoring failed ({type(error).__name__})")


def too_few_rows(reference_rows: float, rows: float) -> Verdict | None:
    if min(reference_rows, rows) >= LEAST_ROWS:
        return None
    side, count = ("window", rows) if rows < LEAST_ROWS else ("reference", reference_rows)
    return Verdict(
        "too_few_rows", f"the {side} has {count:.0f} of the {LEAST_ROWS} rows that a verdict needs"
    )


class Judge(NamedTuple):
    rate: float
    """One figure's share of the monitor's false-alarm rate."""
    usual: Mapping[Subject, Usual]
    warming_up: Container[Subject]
    adjust: Callable[[Check], Check] | None

    def among(self, figures: int) -> "Judge":
        return Judge(self.rate / max(1, figures), self.usual, self.warming_up, self.adjust)

    def verdict(
        self, subject: Subject, value: float, noise: float, level: float, effects: tuple[float, float]
    ) -> Verdict:
        """`level` is what sampling passes at this judge's rate; `effects` are warning and critical."""
        warning = max(noise + effects[0], level)
        if usual := self.usual.get(subject):
            # The cap keeps a score that ends at 1 able to alert. Loss has no such end.
            cap = math.inf if subject.measure == "loss" else usual.cap
            warning = max(warning, min(noise + usual.excess, cap))
        return self.settle(Check(subject, value, warning, warning + effects[1] - effects[0], noise))

    def settle(self, check: Check) -> Verdict:
        if self.adjust:
            check = self.adjust(check)
        if check.subject in self.warming_up:
            return Verdict("warming_up", "its usual variation is still being learned", check)
        return Verdict("drift" if check.value > check.warning else "ok", None, check)
