"""One monitor: counts go in, and reports and alerts come out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmon.drift.check import Check, Subject
from driftmon.drift.report import Report, ReportDict
from driftmon.errors import InputError
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.monitor.acceptance import Acceptances
from driftmon.monitor.blocks import Blocks
from driftmon.monitor.changes import Changes, Recount, describe_reference, is_checked
from driftmon.monitor.faults import Past
from driftmon.monitor.journal import Journal, column_scores
from driftmon.monitor.judge import Judge
from driftmon.monitor.references import FixedReference
from driftmon.monitor.retention import Retention
from driftmon.monitor.roster import Roster
from driftmon.monitor.schedule import Schedule
from driftmon.monitor.settings import FirstReference, MonitorSettings
from driftmon.monitor.snapshot import Alert, Event, Snapshot
from driftmon.monitor.stall import Stall
from driftmon.monitor.storage import Storage
from driftmon.monitor.upgrade import learn_missing_shares
from driftmon.monitor.volume import Volume
from driftmon.monitor.windows import Interval, Windows

_MOST_REWOUND = 2_000
_WARMING_UP = "Warming up again."
VOLUME_NAME = "(volume)"
"""Stands for the number of rows where columns are named."""


class Evaluation(NamedTuple):
    window: Interval
    report: Report
    checks: Sequence[Check]
    """Those of the report that are not warming up."""
    events: Sequence[Event]


class Monitor:
    """Not thread-safe. All its state is in `storage`: a new one carries on, under other settings too."""

    def __init__(
        self, settings: MonitorSettings, storage: Storage, now: int, reference: FixedReference | None = None
    ) -> None:
        self._settings = settings
        self._windows = windows = Windows(settings)
        self.grid = windows.grid
        self._blocks = blocks = Blocks(storage, settings.counting(), self.grid)
        self._retention = Retention(settings, windows, blocks)
        self._schedule = Schedule(settings, storage, windows, blocks, now)
        self._progress = progress = self._schedule.progress
        self._judge = Judge(settings, storage, windows, blocks, reference)
        self._acceptances = Acceptances(storage, self._judge)
        self._recount = Recount(settings, storage)
        self._volume = Volume(settings, storage, windows)
        self._stall = Stall(settings, storage, windows, now, self._schedule.last_rows)
        self._journal = Journal(storage)
        self._roster = Roster()
        self._reference = describe_reference(settings, reference)
        self.listener: Callable[[Sequence[Event]], None] = lambda _: None
        self._now = now
        self._downtime = Interval(max(progress.last_row or 0, progress.last_evaluation or 0) or now, now)
        self._shown: tuple[Sequence[Check], Sequence[Alert]] | None = None
        self._report: tuple[Report, ReportDict] | None = None
        self._resume(Changes(settings, storage, reference), now)

    def add(
        self, counted: PanedProfile, now: int, times: Mapping[str, NDArray[np.int64]] | None = None
    ) -> None:
        """Take in counts. `times` has each partition's sample of event times, in order of arrival."""
        if not counted.rows:
            return
        progress = self._progress
        panes = dict((counted if counted.grid == self.grid else counted.regridded(self.grid)).panes)
        if counted.undated.rows:
            # Should the clock be set back, rows still go to a window that is open.
            start = max(self.grid.floor(now), progress.closed or 0)
            panes[start] = panes[start] + counted.undated if start in panes else counted.undated
        admitted = {start: self._roster.admit(profile) for start, profile in panes.items()}
        progress.crowded_rows += sum(
            pane.rows for start, pane in admitted.items() if pane is not panes[start]
        )
        self._schedule.file(admitted, now)
        if times or self._settings.on_event_time:
            self._schedule.observe(times or {"": np.array(sorted(panes), np.int64)}, now)
        progress.first_row = now if progress.first_row is None else progress.first_row
        check = self._stall.check
        self._note(self._stall.hear(progress.first_row, progress.last_row, now))
        if self._stall.check is not check:
            self._shown = None
        progress.last_row = self._now = now
        self._schedule.save()

    def tick(self, now: int, backlog: Collection[str] = (), most: int | None = None) -> list[Evaluation]:
        """Score the windows that are due, in order. `backlog` names the partitions that have rows waiting."""
        self._now = now
        schedule, progress = self._schedule, self._progress
        if schedule.wants_rewinding(now):
            self._rewind(now)
        closable = schedule.closable(now, backlog)
        evaluations: list[Evaluation] = []
        while most is None or len(evaluations) < most:
            window = schedule.next_due(closable)
            if progress.closed is not None and progress.changed and (window or schedule.wants_rescoring(now)):
                window = self._windows.ending(progress.closed)
            if window is None:
                break
            evaluations.append(self._evaluate(window, now))
        if not backlog:
            self._note(self._stall.look(progress.created, progress.first_row, progress.last_row, now))
        schedule.save()
        return evaluations

    def next_window_end(self, until: int) -> int | None:
        """The end of the window that is scored next, if it ends by an instant."""
        window = self._schedule.next_due(until)
        return window.end if window else None

    def _evaluate(self, window: Interval, now: int) -> Evaluation:
        events = []
        closed = self._progress.closed
        if closed is not None and closed != window.end and self._progress.volume_owed:
            events += self._judge_volume(self._windows.ending(closed))
        self._schedule.close(window, self._rows_in(window), now)
        if self._blocks.overlapping(window):
            events += self._judge_columns(window)
            report, checks = self._judge.report, self._judge.checks
        else:
            report, checks = self._judge.unscored(window), ()
        events += self._judge_volume(window)
        self._note(events)
        self._shown = None
        assert report is not None
        return Evaluation(window, report, checks, events)

    def _judge_columns(self, window: Interval) -> list[Event]:
        judge, progress = self._judge, self._progress
        self._blocks.seal(window)
        current = self._blocks.merged(self._blocks.overlapping(window))
        if window.end != judge.latest_end and not self._can_rewind():
            progress.horizon = self._retention.apply(window, current.nbytes, judge.first.needed_from)
        judge.move_to(window, progress.horizon)
        events = self._restart_columns(window, current)
        events += judge.judge(window, current)
        judge.faults.sweep(self._acceptances.pasts.values())
        self._roster.reset({*judge.columns, *judge.faults.pasts})
        assert judge.report is not None
        self._journal.plot(window.end, column_scores(judge.report.checks, judge.checks))
        return events

    def _judge_volume(self, window: Interval) -> list[Event]:
        self._progress.volume_owed = self._schedule.may_lack_rows(window)
        if not self._settings.alert.volume or self._progress.volume_owed:
            return []
        if not self._settings.on_event_time:
            # Rows that could not arrive, and the rush that follows, say nothing about the feed.
            began = self._progress.first_row or 0
            down = self._downtime if self._downtime.start < self._downtime.end else Interval(0, 0)
            if window.start < began or (window.start <= down.end and down.start < window.end):
                return []
        return self._volume.judge(window, self._rows_in(window))

    def _rows_in(self, window: Interval) -> int:
        return sum(block.rows for block in self._blocks.overlapping(window))

    def _can_rewind(self) -> bool:
        """A young monitor forgets nothing, since earlier history may yet arrive and be scored first."""
        is_small = (
            self._progress.horizon is None
            and len(self._blocks.overlapping(self._schedule.past)) < _MOST_REWOUND
        )
        return self._settings.on_event_time and self._judge.is_young and is_small

    def _rewind(self, now: int) -> None:
        self._progress.backfilled = None
        if self._can_rewind() and self._settings.reference.type != "file":
            why = "Earlier history has arrived, and is scored first."
            self._start_afresh(Event(now, "restarted", None, why))
            self._note(self._volume.clear(now, _WARMING_UP))
            self._schedule.rewind()

    def accept(self, now: int, columns: Collection[str] = ()) -> list[str]:
        """Make the present data of some columns the new normal: by default, of all that alert."""
        alerting = sorted(self._judge.columns_alerting())
        alerting += [VOLUME_NAME] if self._volume.alerts.standing else []
        known = {*self._judge.columns, *alerting}
        chosen = self._choose(
            columns, alerting, known, "nothing to accept: no alert compares data with a reference"
        )
        events = self._volume.accept(now) if VOLUME_NAME in chosen else []
        if named := [column for column in chosen if column != VOLUME_NAME]:
            events += self._acceptances.accept(self._latest_window(), named, now)
        self._judge_again(events, now)
        return chosen

    def undo_accept(self, now: int, columns: Collection[str] = ()) -> list[str]:
        accepted = self._accepted()
        chosen = self._choose(columns, accepted, accepted, "nothing to undo: nothing was accepted")
        events = []
        if VOLUME_NAME in chosen and self._progress.closed is not None:
            window = self._windows.ending(self._progress.closed)
            events += self._volume.undo(now) + self._volume.judge(window, self._rows_in(window))
        if named := [column for column in chosen if column != VOLUME_NAME]:
            events += self._acceptances.undo(self._latest_window(), named, now)
        self._judge_again(events, now)
        return chosen

    def _choose(
        self, named: Collection[str], default: list[str], known: Collection[str], none: str
    ) -> list[str]:
        if unknown := [column for column in named if column not in known]:
            listed = ", ".join(map(repr, sorted(known)[:20])) or "none so far"
            raise InputError(f"{unknown[0]!r} is not among the columns that this can apply to: {listed}")
        if not named and not default:
            raise InputError(none)
        return list(dict.fromkeys(named)) or default

    def _accepted(self) -> list[str]:
        return [*self._acceptances.pasts, *([VOLUME_NAME] if self._volume.is_accepted else [])]

    def _latest_window(self) -> Interval:
        if self._judge.latest_end is None:
            raise InputError("no window has been scored yet")
        return self._windows.ending(self._judge.latest_end)

    def _judge_again(self, events: list[Event], now: int) -> None:
        if self._judge.latest_end is not None and self._blocks.overlapping(self._latest_window()):
            events += self._judge_columns(self._latest_window())
        self._note([event._replace(time=now) for event in events])
        self._shown = None

    def _resume(self, changes: Changes, now: int) -> None:
        settings, judge = self._settings, self._judge
        if changes.is_new:
            judge.start_afresh()
        if changes.grid:
            self._schedule.regrid()
            judge.latest_end = self._progress.closed
        if changes.reference:
            named = " ".join(self._reference.values())
            self._start_afresh(Event(now, "reference", None, f"The reference is now: {named}."))
        if changes.window:
            self._change_window(now)
        if settings.reference.type == "file" and (changes.window or changes.groups):
            judge.reset_ranges(judge.known_columns())
        if changes.skipped_were_unwatched:
            learn_missing_shares(judge, settings)
        if changes.old_columns is not None and (trusted := self._schedule.trusted()):
            self._recount.begin(changes.old_columns, trusted[-1].end)
        unchecked = "No longer checked."
        events = judge.alerts.withdraw(
            lambda raised: not is_checked(raised.alert.subject, settings), now, unchecked
        )
        events += [] if settings.alert.volume else self._volume.clear(now, unchecked)
        events += self._stall.resume(self._progress.last_row or self._progress.created, now)
        self._judge_again(events, now)
        self._schedule.save()

    def _change_window(self, now: int) -> None:
        event = Event(now, "restarted", None, "The window has changed, so what is usual is learned again.")
        if self._windows.span:
            self._start_afresh(event)
        else:  # A fixed reference, and what was accepted on top of it, suit any window.
            self._note([event])
        self._progress.newest = None
        self._note(self._volume.clear(now, _WARMING_UP))

    def _start_afresh(self, event: Event) -> None:
        self._note([event])
        self._judge.start_afresh()
        self._acceptances.drop(self._acceptances.pasts)
        if self._settings.reference.type != "file":  # A file needs no warm-up, so its alerts can carry on.
            self._note(self._judge.alerts.withdraw(lambda _: True, event.time, _WARMING_UP))

    def _restart_columns(self, window: Interval, current: Profile) -> list[Event]:
        if (since := self._recount.since) is None:
            return []
        judge = self._judge
        columns = self._recount.find(judge.known_columns().union(current.kinds()), window.start)
        if not columns:
            return []
        unsettled = since if isinstance(self._settings.reference, FirstReference) else None
        judge.faults.rewrite(window.end, dict.fromkeys(columns, Past(since=since, unsettled=unsettled)))
        judge.reset_ranges(columns)
        self._acceptances.drop(columns)
        why = "It is now counted in another way, so its history starts again."
        watched = (column for column in columns if not self._settings.rule_for(column).ignore)
        events = [Event(self._now, "restarted", Subject("js", column), why) for column in watched]
        return events + judge.withdraw(columns, self._now, why)

    def _note(self, events: Sequence[Event]) -> None:
        if events:
            self._journal.note(events)
            self.listener(events)
            self._shown = None

    @property
    def alerts(self) -> Sequence[Alert]:
        books = (self._stall.alerts, self._volume.alerts, self._judge.alerts)
        return tuple(raised.alert for book in books for raised in book.standing.values())

    def snapshot(self) -> Snapshot:
        progress, report = self._progress, self._judge.report
        if self._shown is None:
            self._shown = (
                (*self._judge.checks, *filter(None, (self._volume.check, self._stall.check))),
                self.alerts,
            )
        if report and (self._report is None or self._report[0] is not report):
            self._report = report, report.to_dict()
        return Snapshot(
            name=self._settings.name,
            zone=self._settings.zone,
            every=self.grid.every,
            rows=progress.rows,
            late_rows=progress.late_rows,
            future_rows=progress.future_rows,
            crowded_rows=progress.crowded_rows,
            window_rows=progress.window_rows,
            last_row=progress.last_row,
            last_evaluation=progress.last_evaluation,
            next_evaluation=self._schedule.next_evaluation(self._now),
            reference=self._reference,
            report=self._report[1] if self._report else None,
            checks=self._shown[0],
            alerts=self._shown[1],
            accepted=self._accepted(),
            events=self._journal.events,
            history=self._journal.history,
        )

    def retained(self) -> Profile:
        """The merge of all the counts that are still kept."""
        return self._blocks.merger.read(name for block in self._blocks.all for name in block.parts)
