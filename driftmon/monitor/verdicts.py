"""Scores one window against its reference, and says which columns are at fault. Changes no state."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from driftmon.drift.breakage import signs_of_breakage
from driftmon.drift.check import Check, Subject
from driftmon.drift.report import Report
from driftmon.drift.score import score
from driftmon.drift.settings import ScoringSettings
from driftmon.histograms.profile import Profile
from driftmon.monitor.ranges import Ranges
from driftmon.monitor.references import Reference

_UNHEARD_OF = 3
"""Times the largest that a sign of breakage has been in healthy windows."""
_DISJOINT = 0.75
"""A JS at which a window has next to no values in common with its reference."""


def columns_of(subject: Subject, settings: ScoringSettings) -> Sequence[str]:
    if subject.measure == "loss" and settings.model:
        return settings.model.inputs
    return (subject.column, subject.paired_with) if subject.paired_with else (subject.column,)


def needs_reference(subject: Subject, settings: ScoringSettings) -> bool:
    """Declared shares and a limit on missing values hold whatever came before, so nothing is learned."""
    if subject.measure == "null_ratio":
        return False
    return subject.measure in ("schema", "relation") or not settings.expect_for(subject.column)


def _lowered(check: Check, line: float) -> Check:
    drop = max(check.warning - line, 0)
    return check._replace(warning=check.warning - drop, critical=check.critical and check.critical - drop)


class Verdict(NamedTuple):
    report: Report
    reference: Profile
    checks: Sequence[Check]
    """Those of the report that are not warming up."""
    signs: Sequence[Check]
    broken: Collection[str]
    """The columns with a sign of breakage that their healthy windows never had."""
    drifted: Mapping[str, float]
    """The columns that differ from their reference, with how far the worst check is above its noise."""


class _Where(Container[Subject]):
    def __init__(self, holds: Callable[[Subject], bool]) -> None:
        self._holds = holds

    def __contains__(self, subject: object) -> bool:
        return isinstance(subject, Subject) and self._holds(subject)


@dataclass(frozen=True)
class Trial:
    settings: ScoringSettings
    current: Profile
    ranges: Ranges
    is_warming_up: Callable[[Subject], bool]
    ease: Callable[[Check], Check]

    def run(self, reference: Reference, ongoing: Container[str]) -> Verdict:
        verdict = self._against(reference.profile)
        if not verdict.drifted:
            return verdict
        profile, left = reference.profile, dict(verdict.drifted)
        moved_on = self._moved_on(verdict)
        # A breakage that is under way does not become a pattern by reaching the hour of an earlier one.
        still_broken = {column for column in verdict.broken if column in ongoing}
        for alternative, columns, is_recurrence in reference.alternatives(verdict.drifted, moved_on):
            open_to_it = left.keys() - still_broken if is_recurrence else left
            if columns := [column for column in columns if column in open_to_it]:
                second = self._against(profile.with_columns(alternative, columns))
                explained = {column for column in columns if column not in second.drifted}
                if not is_recurrence:
                    explained -= self._fitted_no_better(verdict, second, moved_on)
                if explained:
                    profile = profile.with_columns(alternative, explained)
                    left = {column: excess for column, excess in left.items() if column not in explained}
        unsure = self._on_an_edge(reference, {column for column in left if column not in ongoing}, verdict)
        return self._against(profile, unsure) if unsure or profile is not reference.profile else verdict

    def _against(self, reference: Profile, unsure: Collection[str] = ()) -> Verdict:
        def waits(subject: Subject) -> bool:
            return self.is_warming_up(subject) or subject.column in unsure or subject.paired_with in unsure

        usual = self.ranges.usual
        signs = list(signs_of_breakage(reference, self.current, self.settings))
        broken = {Subject("js", sign.subject.column): sign for sign in signs if self._is_unheard_of(sign)}

        def adjust(check: Check) -> Check:
            if check.subject in broken and check.subject in usual:
                check = _lowered(check, check.noise + broken[check.subject].warning)
            return self.ease(check)

        report = score(
            reference, self.current, self.settings, usual, _Where(waits), adjust if broken else self.ease
        )
        checks = [check for check in report.checks if not waits(check.subject)]
        drifted: dict[str, float] = {}
        for check in checks:
            if check.severity and needs_reference(check.subject, self.settings):
                for column in columns_of(check.subject, self.settings):
                    drifted[column] = max(drifted.get(column, 0.0), check.value - check.noise)
        return Verdict(report, reference, checks, signs, [subject.column for subject in broken], drifted)

    def _is_unheard_of(self, sign: Check) -> bool:
        return sign.value > sign.warning and sign.value > _UNHEARD_OF * self.ranges.largest(sign.subject)

    def _moved_on(self, verdict: Verdict) -> set[str]:
        """Columns that have left their reference behind and always do, such as running totals and ids."""
        return {
            subject.column
            for subject, value, *_ in verdict.checks
            if value > _DISJOINT
            and subject == Subject("js", subject.column)
            and self.ranges.largest(subject) > _DISJOINT / 2
        }

    def _fitted_no_better(self, first: Verdict, second: Verdict, moved_on: Container[str]) -> set[str]:
        # Passing is not enough, since anything passes against too few rows: the excess must be halved.
        # What has moved on fits nothing well, so it need only have had rows enough to be judged.
        excesses = {
            check.subject: 0.0 if check.subject.column in moved_on else check.value - check.noise
            for check in second.checks
        }
        return {
            column
            for check in first.checks
            if check.severity
            and check.subject.measure != "schema"
            and needs_reference(check.subject, self.settings)
            if excesses.get(check.subject, inf) >= (check.value - check.noise) / 2
            for column in columns_of(check.subject, self.settings)
        }

    def _on_an_edge(self, reference: Reference, columns: Collection[str], verdict: Verdict) -> set[str]:
        """Columns that usually change more at about this time than they differ from a blurred reference."""
        if not columns or not (around := reference.surroundings()):
            return set()
        return {
            check.subject.column
            for check in score(*around, self.settings).checks
            if check.subject.measure == "js"
            and check.subject.column in columns
            and check.value - check.noise > verdict.drifted[check.subject.column]
        }
