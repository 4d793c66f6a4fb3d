"""Scores a window's profile against a reference's."""

from collections.abc import Callable, Container, Iterator, Mapping

from driftmon.drift.check import Check, Subject
from driftmon.drift.columns import ColumnScore, Plan, score_column
from driftmon.drift.findings import Scores
from driftmon.drift.model import score_model
from driftmon.drift.pairs import score_pair
from driftmon.drift.report import Report
from driftmon.drift.schema import SchemaChange, schema_change
from driftmon.drift.segments import SegmentScore
from driftmon.drift.settings import ColumnAlertSettings, ScoringSettings
from driftmon.drift.usual import Usual
from driftmon.drift.verdict import LEAST_ROWS, NO_REFERENCE, Judge, Verdict
from driftmon.histograms.histogram import EmptyColumn
from driftmon.histograms.profile import Profile, align_segments
from driftmon.settings import rules_for

_LIMITS = ("kl", "entropy_change", "null_ratio", "unseen_ratio", "out_of_range_ratio")


def score(
    reference: Profile,
    current: Profile,
    settings: ScoringSettings,
    usual: Mapping[Subject, Usual] | None = None,
    warming_up: Container[Subject] = (),
    adjust: Callable[[Check], Check] | None = None,
) -> Report:
    """A subject in `warming_up` gets its check but cannot drift. `adjust` may move any check's thresholds."""
    # Columns, segments, pairs and the model take equal parts of the false-alarm rate.
    parts = 1 + bool(settings.segments) + bool(settings.pairs) + bool(settings.model)
    judge = Judge(settings.alert.false_alarm_rate / parts, usual or {}, warming_up, adjust)
    plans = _plans([*current.columns, *reference.columns], settings)
    column_judge = judge.among(len(plans))
    columns = _score_columns(reference, current, plans, column_judge)
    schema, schema_verdicts = _score_schema(reference, current, columns, column_judge)
    for name, column in columns.items():
        if plans[name].limits:
            column.limits = list(_check_limits(name, column, plans[name], judge))
    segments = _score_segments(reference, current, settings, columns, plans, judge)
    pair_judge = judge.among(len(settings.pairs))
    pairs = [
        score_pair(
            Subject("relation", *pair),
            reference.pairs.get(pair),
            current.pairs.get(pair),
            settings.alert.effects,
            pair_judge,
        )
        for pair in settings.pairs
    ]
    model = (
        score_model(reference.model, current.model, settings.alert.loss, judge) if settings.model else None
    )
    # What a column tells about the label is best known from the reference, which the drift has not touched.
    label_joints = {**current.label_joints, **reference.label_joints} if settings.model else {}
    verdicts = [
        *(verdict for column in columns.values() for verdict in (column.verdict, *column.limits)),
        *(schema_verdicts if settings.alert.schema_change else ()),
        *(column.verdict for segment in segments for column in segment.columns.values()),
        *(pair.verdict for pair in pairs),
        *([model.verdict] if model else ()),
    ]
    findings = Scores(reference.rows, current.rows, columns, schema, segments, pairs, model, label_joints)
    return Report([verdict.check for verdict in verdicts if verdict.check], findings)


def _plans(names: list[str], settings: ScoringSettings) -> dict[str, Plan]:
    def plan(alert: ColumnAlertSettings) -> Plan:
        limits = {name: limit for name in _LIMITS if (limit := getattr(alert, name)) is not None}
        return Plan(alert.effects, limits, may_skip=True)

    plans = dict.fromkeys(names, plan(settings.alert))
    for name in list(plans) if settings.columns else ():
        if not rules_for(name, settings.columns):
            continue
        plans[name] = plan(settings.alert_for(name))._replace(
            expect=settings.expect_for(name), may_skip=settings.may_skip(name)
        )
        if settings.rule_for(name).ignore:
            del plans[name]
    for name in plans.keys() & settings.time_columns:
        plans[name] = plans[name]._replace(is_time_column=True)
    return plans


def _score_columns(
    reference: Profile,
    current: Profile,
    plans: Mapping[str, Plan],
    judge: Judge,
    by: str = "",
    value: str = "",
) -> dict[str, ColumnScore]:
    before, after, rows = reference.columns, current.columns, current.rows
    vanished = EmptyColumn(rows)
    return {
        name: score_column(
            Subject("js", name, "", by, value), before.get(name), after.get(name, vanished), rows, plan, judge
        )
        for name, plan in plans.items()
    }


def _score_schema(
    reference: Profile, current: Profile, columns: Mapping[str, ColumnScore], judge: Judge
) -> tuple[dict[str, SchemaChange], list[Verdict]]:
    changes: dict[str, SchemaChange] = {}
    verdicts: list[Verdict] = []
    if not (reference.rows and current.rows):
        return changes, verdicts
    before, after = reference.columns, current.columns
    for name, column in columns.items():
        subject = Subject("schema", name)
        change = schema_change(before.get(name), after.get(name), reference.rows, current.rows)
        if change:
            changes[name] = change
            if (
                change.change == "added"
                and column.verdict is NO_REFERENCE
                and subject not in judge.warming_up
            ):
                column.verdict = Verdict("skipped", "the reference does not have this column")
        verdicts.append(judge.settle(Check(subject, float(bool(change and change.chance < judge.rate)), 0.5)))
    return changes, verdicts


def _check_limits(name: str, column: ColumnScore, plan: Plan, judge: Judge) -> Iterator[Verdict]:
    if column.current and column.current.total >= LEAST_ROWS:
        for measure, limit in plan.limits.items():
            needs_reference = measure != "null_ratio"
            if (value := column.measure(measure)) is not None and (
                column.verdict.check or not needs_reference
            ):
                yield judge.settle(Check(Subject(measure, name), value, limit))


def _score_segments(
    reference: Profile,
    current: Profile,
    settings: ScoringSettings,
    columns: Mapping[str, ColumnScore],
    plans: Mapping[str, Plan],
    judge: Judge,
) -> list[SegmentScore]:
    splits = {by: align_segments(reference, current, by) for by in settings.segments}
    if not splits:
        return []
    # Declared shares and limits are about the whole window.
    watched = {
        name: Plan(plans[name].effects, why_unscored=column.why_unscored)
        for name, column in columns.items()
        if column.verdict.status != "skipped" or column.why_unscored
    }
    judge = judge.among(len(watched) * sum(map(len, splits.values())))
    segments = []
    for by, split in splits.items():
        others = {name: plan for name, plan in watched.items() if name != by}
        for value, (before, after) in sorted(split.items(), key=lambda item: (-item[1][1].rows, item[0])):
            scores = _score_columns(before, after, others, judge, by, value)
            segments.append(SegmentScore(by, value, before.rows, after.rows, scores))
    return segments
