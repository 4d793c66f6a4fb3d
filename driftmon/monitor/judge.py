"""Judges the columns of one window after another, and learns from each what is usual and what was a fault."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from statistics import median

from driftmon.drift.breakage import rests_on_range, signs_of_breakage
from driftmon.drift.check import Check, Subject
from driftmon.drift.report import Report
from driftmon.drift.score import score
from driftmon.drift.skipping import reason_to_skip
from driftmon.histograms.grid import Grid
from driftmon.histograms.profile import Profile
from driftmon.monitor.alerts import Alerts, Raised
from driftmon.monitor.baselines import FirstBaseline, file_samples
from driftmon.monitor.blocks import Blocks
from driftmon.monitor.faults import Faults, Past, Pasts
from driftmon.monitor.newcomers import Newcomers
from driftmon.monitor.ranges import (
    LEARNED_MEASURES,
    Ranges,
    Sample,
    Samples,
    left_out_samples,
    sample_of,
)
from driftmon.monitor.references import FixedReference, MovingReference, Reference
from driftmon.monitor.settings import FirstReference, MonitorSettings
from driftmon.monitor.snapshot import Event
from driftmon.monitor.storage import Record, Storage
from driftmon.monitor.verdicts import Trial, Verdict, columns_of, needs_reference
from driftmon.monitor.windows import RECENT_WINDOWS, WARM_UP_WINDOWS, Interval, Windows

_FEWEST_SCORES, _MOST_SCORES = 60, 200


class Judge:
    """The latest window can be judged again, after late rows, an acceptance or a restart, and counts once."""

    def __init__(
        self,
        settings: MonitorSettings,
        storage: Storage,
        windows: Windows,
        blocks: Blocks,
        file: FixedReference | None,
    ) -> None:
        self._settings, self._windows, self._blocks, self._file = settings, windows, blocks, file
        self._by_window = Grid(settings.window, settings.zone)
        self._fixed = file.counted.total() if file else None
        self.first = FirstBaseline(storage, blocks, getattr(settings.reference, "span", 0))
        self._is_first = isinstance(settings.reference, FirstReference)
        self.ranges = Ranges(storage, min(max(windows.span // windows.length, _FEWEST_SCORES), _MOST_SCORES))
        self.faults = Faults(storage, blocks.merger)
        self._newcomers = Newcomers(storage)
        self.alerts = Alerts(
            storage, "columns", settings.window, lambda subject: settings.alert_for(subject.column).hold
        )
        self._record = Record(storage, "judged")
        stored = self._record.value or [None, None, 0]
        self.latest_end: int | None = stored[0]
        self._learned_until: int | None = stored[1]
        self._judged: int = stored[2]
        self._lesson: Callable[[], None] | None = None
        self.report: Report | None = None
        self.checks: Sequence[Check] = ()
        self.columns: Collection[str] = ()
        """Those of the latest window and its reference."""

    @property
    def is_young(self) -> bool:
        return self._judged < WARM_UP_WINDOWS

    def start_afresh(self) -> None:
        """Forget what was learned. The counts stay."""
        self.ranges.replace(lambda _: True, self._file_samples())
        self.faults.clear()
        self.first.clear()
        self._lesson, self._learned_until, self._judged = None, None, 0
        self._save()

    def _file_samples(self) -> Samples:
        if self._file is None:
            return {}
        return file_samples(self._file.counted, self._blocks, self._by_window, self._learned_checks)

    def reset_ranges(self, columns: Collection[str]) -> None:
        """Forget what is usual for some columns, but for what a reference file shows."""
        concerns = self.concerning(columns)
        samples = {subject: found for subject, found in self._file_samples().items() if concerns(subject)}
        self.ranges.replace(concerns, samples)

    def known_columns(self) -> set[str]:
        subjects = (*self.ranges.usual, *self.alerts.standing)
        return {subject.column for subject in subjects if subject.column}.union(
            self.columns, self._fixed.with_values() if self._fixed else ()
        )

    def judge(self, window: Interval, current: Profile) -> list[Event]:
        if self._is_first and (
            samples := self.first.learn(window, current.rows, self._by_window, self._learned_checks)
        ):
            self.ranges.replace(lambda _: True, samples)
        events = self._relearn(window)
        verdict = self._try(window, current)
        if unsettled := self._unsettled(window, verdict):
            self.adopt(window, unsettled)
            verdict = self._try(window, current)
        self.report = replace(verdict.report, window_start=window.start, window_end=window.end)
        self.checks = verdict.checks
        present = current.with_values()
        self.columns = present | verdict.reference.with_values()
        events += self.alerts.update(window.end, verdict.checks, verdict.report.summary)
        events += self._withdraw_vanished(window, present)
        self._record_faults(window, verdict)
        if self._windows.span:
            self._newcomers.notice(verdict.reference, current)
        self._lesson = lambda: self._learn(window, verdict, current)
        return events

    def unscored(self, window: Interval) -> Report:
        """The report of a window with no rows."""
        empty = self._blocks.merger.empty
        report = score(self._fixed or empty, empty, self._settings)
        return replace(report, window_start=window.start, window_end=window.end)

    def move_to(self, window: Interval, horizon: int | None) -> None:
        """Make the verdict on the window before final. No rows are kept from before `horizon`."""
        if window.end == self.latest_end:
            return
        if self._lesson:
            self._lesson()
        if horizon is not None:
            self.faults.forget(horizon, keep_copies=not self._windows.span)
        self.latest_end = window.end
        self._save()

    def _save(self) -> None:
        self._record.save([self.latest_end, self._learned_until, self._judged])

    def _reference(self, window: Interval, rows: int, pasts: Pasts) -> Reference:
        if self._is_first:
            return Reference(self._blocks, self.first.profile(window), pasts)
        if self._fixed is not None:
            return Reference(self._blocks, self._fixed, pasts)
        return MovingReference(self._blocks, self._windows, window, rows, pasts)

    def _try(self, window: Interval, current: Profile) -> Verdict:
        pasts = self.faults.before(window.end)
        reference = self._reference(window, current.rows, pasts)
        waiting = {column for column, past in pasts.items() if past.straddled_by(window)}.union(
            reference.void
        )
        learning = self._is_first and not self.first.is_complete
        usual = self.ranges.usual

        def is_warming_up(subject: Subject) -> bool:
            if subject.column in waiting or subject.paired_with in waiting:
                return True
            if self._windows.span:
                learned = subject if subject.measure in LEARNED_MEASURES else subject._replace(measure="js")
                if learned in usual or subject.measure == "schema":
                    return False
            elif self._lacks_range(subject, reference.profile, current):
                return True
            return bool(self._windows.span or learning) and needs_reference(subject, self._settings)

        trial = Trial(
            self._settings, current, self.ranges, is_warming_up, self.alerts.easing(window.end, usual)
        )
        return trial.run(reference, {column for column, past in pasts.items() if past.onset is not None})

    def _lacks_range(self, subject: Subject, reference: Profile, current: Profile) -> bool:
        """Whether a fixed reference taught ranges, but none for this share of missing times or counters."""
        usual, name = self.ranges.usual, subject.column
        if subject.measure not in ("js", "missing") or subject._replace(measure="js") in usual:
            return False
        if not usual or (self._file and not self._file.counted.panes) or name not in current.columns:
            return False
        sides = reference.columns.get(name), current.columns[name]
        return bool(reason_to_skip(name, *sides, self._settings.may_skip(name)))

    def _record_faults(self, window: Interval, verdict: Verdict) -> None:
        moving = bool(self._windows.span)
        drifted = () if moving and self.is_young else verdict.drifted
        healthy = self.faults.before(window.end).keys() - self.columns_alerting()
        self.faults.update(window, drifted, healthy, verdict.reference if moving else None)

    def columns_alerting(self) -> set[str]:
        subjects = (subject for subject in self.alerts.standing if needs_reference(subject, self._settings))
        return {column for subject in subjects for column in self.columns_of(subject)}

    def _withdraw_vanished(self, window: Interval, present: Collection[str]) -> list[Event]:
        """End the alerts of columns that are gone, and of segments and the like that long had no check."""
        if not self.alerts.standing or not any(check.subject.measure == "js" for check in self.checks):
            return []
        long_ago = window.end - RECENT_WINDOWS * self._windows.length

        def has_vanished(raised: Raised) -> bool:
            subject = raised.alert.subject
            if raised.last_checked == window.end:
                return False
            if subject.measure == "schema" or (subject.column and subject.column not in self.columns):
                return True
            return raised.last_checked < long_ago and bool(subject.segment_by or subject.column in present)

        return self.alerts.withdraw(has_vanished, window.end, "No longer there to be checked.")

    def _learn(self, window: Interval, verdict: Verdict, current: Profile) -> None:
        if self._learned_until is not None and window.start < self._learned_until:
            return
        self._learned_until, self._judged = window.end, self._judged + 1
        if not self._windows.span:
            self._fill_in_ranges(verdict, current)
            return
        # Ordinary values fall far outside the range of a window or two, and would long excuse sentinels.
        signs = [
            sign
            for sign in verdict.signs
            if not (sign.subject.column in self._newcomers and rests_on_range(sign, verdict.reference))
        ]
        self._newcomers.age(current.with_values())
        checks = [check for check in (*verdict.report.checks, *signs) if self._is_learned(check.subject)]
        samples = {check.subject: sample_of(check) for check in checks}
        frozen = list(filter(self.concerning(verdict.drifted), samples)) if verdict.drifted else []
        for subject in frozen:
            del samples[subject]
        self.ranges.touch(frozen)
        self.ranges.learn(samples)

    def _fill_in_ranges(self, verdict: Verdict, current: Profile) -> None:
        """No others: learned from live scores, a skew that is there from the first day would become usual."""
        samples = {
            check.subject: sample_of(check)
            for check in (*verdict.report.checks, *verdict.signs)
            if check.subject.column not in verdict.drifted
            and self._lacks_range(check.subject, verdict.reference, current)
        }
        if samples:
            self.ranges.touch(self.ranges.usual)
            self.ranges.learn(samples)

    def _is_learned(self, subject: Subject) -> bool:
        return subject.measure in LEARNED_MEASURES and needs_reference(subject, self._settings)

    def _learned_checks(self, reference: Profile, current: Profile) -> Iterable[Check]:
        signs = signs_of_breakage(reference, current, self._settings)
        checks = (*score(reference, current, self._settings).checks, *signs)
        return [check for check in checks if self._is_learned(check.subject)]

    def columns_of(self, subject: Subject) -> Sequence[str]:
        return columns_of(subject, self._settings)

    def concerning(self, columns: Collection[str]) -> Callable[[Subject], bool]:
        wanted = frozenset(columns)
        return lambda subject: not wanted.isdisjoint(self.columns_of(subject))

    def _unsettled(self, window: Interval, verdict: Verdict) -> list[str]:
        return [
            column
            for column, past in self.faults.before(window.end).items()
            if past.unsettled is not None
            and window.start >= past.unsettled
            and (column in verdict.drifted or past.copy is None)
        ]

    def _relearn(self, window: Interval) -> list[Event]:
        outlasted: dict[int, list[str]] = {}
        for column, past in self.faults.before(window.end).items():
            if past.onset is not None and self._windows.outlasted(past.onset, window.end, self._windows.span):
                outlasted.setdefault(past.onset, []).append(column)
        events = []
        for onset, columns in outlasted.items():
            # The first window of an episode may hold rows from before the change.
            settled = Interval(min(onset, self._windows.ending(window.start).start), window.start)
            if not self._blocks.overlapping(settled):
                settled = window
            copy = self.faults.copy(self._blocks.merged(self._blocks.overlapping(settled)), columns)
            self.faults.rewrite(window.end, dict.fromkeys(columns, Past(copy=copy, since=settled.start)))
            self._relearn_ranges(settled, columns, widening=1)
            summary = "The change has lasted so long that it is now the normal."
            events += [Event(window.end, "relearned", Subject("js", column), summary) for column in columns]
            events += self.withdraw(columns, window.end, "Relearned as the new normal.")
        return events

    def withdraw(self, columns: Collection[str], time: int, why: str) -> list[Event]:
        concerns = self.concerning(columns)
        return self.alerts.withdraw(
            lambda raised: (
                concerns(raised.alert.subject) and needs_reference(raised.alert.subject, self._settings)
            ),
            time,
            why,
        )

    def adopt(self, window: Interval, columns: Collection[str]) -> None:
        """Make the latest window the reference of some columns."""
        copy = self.faults.copy(self._blocks.merged(self._blocks.overlapping(window)), columns)
        overlaps_next = self._windows.panes > 1
        more_has_come = bool(self._blocks.after(window.end))
        changes, by_onset = {}, dict[int, list[str]]()
        for column in columns:
            past = self.faults.pasts.get(column, Past())
            changes[column] = Past(copy=copy, since=window.start)
            if past.onset is None:
                continue
            by_onset.setdefault(past.onset, []).append(column)
            if past.onset > window.start:
                unsettled = window.end if overlaps_next or more_has_come else None
                changes[column] = changes[column]._replace(unsettled=unsettled)
            else:  # The earlier windows are kept, like any ended episode, in case they prove to be a pattern.
                changes[column] = Past((Interval(past.onset, window.start),), None, copy, past.onset)
        self.faults.rewrite(window.end, changes)
        for onset, together in by_onset.items():
            # A window differs from another about twice as much as from a pool of many.
            self._relearn_ranges(Interval(onset, window.end), together, widening=2)

    def _relearn_ranges(self, stretch: Interval, columns: Collection[str], widening: float) -> None:
        """Learn the usual ranges from a stretch. Where it is short, the old ones stay if they are wider."""
        empty, concerns = self._blocks.merger.empty, self.concerning(columns)
        found = {
            tuple(self._blocks.overlapping(part)): None
            for part in self._windows.within(stretch, RECENT_WINDOWS)
        }
        parts = [empty.with_columns(self._blocks.merged(blocks), columns) for blocks in found if blocks]
        learned = left_out_samples(parts, empty, self._learned_checks)
        samples = dict(self.ranges.select(concerns))
        for subject, new in learned.items():
            old = samples.get(subject)
            if concerns(subject) and (
                not old or len(parts) >= WARM_UP_WINDOWS or _middle(new) > _middle(old)
            ):
                samples[subject] = new
        widened = {
            subject: [_widened(sample, widening) for sample in held] for subject, held in samples.items()
        }
        self.ranges.replace(concerns, widened)


def _middle(samples: Sequence[Sample]) -> float:
    return median(value - noise for value, noise in samples)


def _widened(sample: Sample, factor: float) -> Sample:
    value, noise = sample
    return max(value, min(noise + factor * (value - noise), (value + 1) / 2)), noise
