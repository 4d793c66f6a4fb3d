"""One batch counted: its columns, pairs, model and segments, for each of its panes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pyarrow as pa

from driftmon.histograms.conversion import as_categories, as_numbers, natural_kind, why_skipped
from driftmon.histograms.counts import EMPTY, Counts, Total, merge, run_jobs
from driftmon.histograms.groups import Groups
from driftmon.histograms.histogram import Integers
from driftmon.histograms.jobs import CATEGORY, JOB, JOINT, count_jobs
from driftmon.histograms.joints import FIRST_AXIS, SECOND_AXIS
from driftmon.histograms.layout import FORMS, Layout, Origin, Role, Slot, layout_of
from driftmon.histograms.leaves import Leaf, leaves_of
from driftmon.histograms.loss import row_losses
from driftmon.histograms.plan import Plan
from driftmon.histograms.segments import split_into_segments
from driftmon.histograms.settings import Kind
from driftmon.histograms.sources import SOURCE, describe
from driftmon.histograms.threads import map_in_threads
from driftmon.histograms.tokens import tokenize
from driftmon.histograms.workspace import workspace

_LONGEST_CUBED_ROW = 10_000
_VALUES_WORTH_A_THREAD = 50_000


def count_batch(
    batch: pa.RecordBatch, plan: Plan, panes: Groups, known: Sequence[Counts], threads: int
) -> list[Counts]:
    """The counts of each pane. They must be merged with `known`, the panes' earlier counts, before use:
    numbers are counted no more finely than there, which spares finding their shift again."""
    prepared = _PreparedBatch(batch, plan)
    if not plan.settings.segments:
        return prepared.count(panes, known, prepared.layout, threads)
    origins, slots = prepared.layout.origins, prepared.layout.slots
    columns = layout_of(origins, (slot for slot in slots if slot.role == "column"))
    joints = layout_of(origins, (slot for slot in slots if slot.role != "column"))

    def count_segments(by: str) -> list[dict[str, Counts]]:
        groups, places = split_into_segments(prepared.as_category(by), panes)
        earlier = [known[pane].segments.get(by, {}).get(name, EMPTY) for pane, name in places]
        segments: list[dict[str, Counts]] = [{} for _ in known]
        for (pane, name), counts in zip(
            places, prepared.count(groups, earlier, columns, threads), strict=True
        ):
            segments[pane][name] = counts
        return segments

    tasks: list[Callable[[], list[Any]]] = [partial(count_segments, by) for by in plan.settings.segments]
    tasks.append(partial(prepared.count, panes, known, joints, threads))
    *segmented, related = map_in_threads(
        call, tasks, threads if batch.num_rows >= _VALUES_WORTH_A_THREAD else 1
    )
    counted = []
    for pane, pairs in enumerate(related):
        segments = {by: found[pane] for by, found in zip(plan.settings.segments, segmented, strict=True)}
        # Adding up one column's segments is quicker than counting the rows once more.
        whole = merge([*segmented[0][pane].values(), pairs._replace(rows=0, sums={})], threads)
        counted.append(whole._replace(segments=segments))
    return counted


class _PreparedBatch:
    """A batch in the form that the kernels read, ready to be counted under any grouping of its rows."""

    def __init__(self, batch: pa.RecordBatch, plan: Plan) -> None:
        self._rows = batch.num_rows
        self._leaves = leaves_of(batch)
        self._arrays: list[pa.Array] = []
        self._sources: list[tuple[int, ...]] = []
        self._jobs: dict[Slot, tuple[int, int, Integers | None]] = {}
        """Each slot's first and second source, and the row of each value unless there is one a row."""
        self._terms: dict[Total, tuple[Any, Integers | None]] = {}
        self._classes: list[tuple[list[Total], Integers]] = []
        self._axes: dict[str, tuple[int, int]] = {}
        """The form and source of each column that can be one side of a joint."""
        origins = {name: self._add_column(name, leaf, plan) for name, leaf in self._leaves.items()}
        for first, second in plan.settings.pairs:
            self._add_joint("pair", first, second, self._axes.get(second))
        self._add_model(plan)
        self.layout = layout_of(origins, self._jobs)

    def _add_source(self, array: pa.Array) -> int:
        position = len(self._sources)
        self._sources += describe(array)
        self._arrays.append(array)
        return position

    def _add_column(self, name: str, leaf: Leaf, plan: Plan) -> Origin:
        origin, array, rows = leaf
        rule = plan.rule_for(name, origin.parents)
        if rule.ignore or origin.skipped:
            return origin
        if rows is not None:
            self._terms["elements", name] = (np.ones(len(rows), np.int64), rows)
        if isinstance(array, pa.NullArray):
            return origin
        kind = rule.kind or natural_kind(array.type)
        if kind is None:
            return origin._replace(skipped=why_skipped(array.type))
        try:
            self._add_values(name, kind, array, rows)
        except pa.ArrowException:
            return origin._replace(
                skipped=f"values of type {str(array.type)[:80]} cannot be read as `kind: {kind}`"
            )
        return origin

    def _add_values(self, name: str, kind: Kind, array: pa.Array, rows: Integers | None) -> None:
        if kind == "text":
            tokens, owners, present = tokenize(array)
            self._terms["text_rows", name] = (present, rows)
            lengths = np.bincount(owners, minlength=len(array))
            self._terms["token_squares", name] = (lengths**2, rows)
            self._terms["token_cubes", name] = (lengths.clip(max=_LONGEST_CUBED_ROW) ** 3, rows)
            source, rows = self._add_source(tokens), owners if rows is None else rows[owners]
        else:
            source = self._add_source(as_numbers(array) if kind == "number" else as_categories(array))
        self._jobs[Slot("column", FORMS[kind], (name,))] = (source, 0, rows)
        if rows is None:
            self._axes[name] = (FORMS[kind], source)

    def _add_joint(self, role: Role, first: str, second: str, second_axis: tuple[int, int] | None) -> None:
        if first in self._axes and second_axis:
            (first_form, first_source), (second_form, second_source) = self._axes[first], second_axis
            form = JOINT | FIRST_AXIS * (first_form == CATEGORY) | SECOND_AXIS * (second_form == CATEGORY)
            self._jobs[Slot(role, form, (first, second))] = (first_source, second_source, None)

    def _add_model(self, plan: Plan) -> None:
        if not (model := plan.settings.model):
            return
        labels = self.as_category(model.label)
        label_axis = (CATEGORY, self._add_source(labels))
        for name in self._axes:
            if name != model.label:
                self._add_joint("label", name, model.label, label_axis)
        columns = {name: self._as(as_numbers, name) for name in model.inputs[1:]} | {model.label: labels}
        terms, self._classes = row_losses(model, columns)
        self._terms |= {total: (each, None) for total, each in terms.items()}

    def as_category(self, name: str) -> pa.Array:
        return self._as(as_categories, name)

    def _as(self, convert: Any, name: str) -> pa.Array:
        """A column converted whatever its settings; all missing if it is absent or has no one value a row."""
        if (leaf := self._leaves.get(name)) and leaf.rows is None and not pa.types.is_null(leaf.array.type):
            with suppress(pa.ArrowException):
                return convert(leaf.array)
        return convert(pa.nulls(self._rows, pa.string()))

    def count(self, groups: Groups, known: Sequence[Counts], layout: Layout, threads: int) -> list[Counts]:
        regrouped: dict[int, Groups] = {}

        def groups_of(rows: Integers | None) -> Groups:
            if rows is not None and id(rows) not in regrouped:
                regrouped[id(rows)] = groups.of_elements(rows)
            return groups if rows is None else regrouped[id(rows)]

        chosen = [(slot.form, *self._jobs[slot]) for slot in layout.slots]
        jobs = np.array(
            [(form, first, second, *groups_of(rows).addresses) for form, first, second, rows in chosen], JOB
        )
        sources = np.array(self._sources, SOURCE)
        earlier = np.zeros((len(jobs), groups.count), np.int64)
        for group, counts in enumerate(known):
            if counts.layout is layout:
                earlier[:, group] = counts.records.addresses

        def run(share: slice) -> tuple[Any, Integers]:
            return count_jobs(workspace(), sources, jobs[share].copy(), earlier[share].copy())

        is_large = len(jobs) * self._rows >= _VALUES_WORTH_A_THREAD
        records = run_jobs(run, len(jobs), groups.count, threads if is_large else 1)
        sums: list[dict[Total, int]] = [{} for _ in records]
        for total, (terms, rows) in self._terms.items():
            for group, amount in enumerate(groups_of(rows).sums(terms)):
                if amount:
                    sums[group][total] = amount
        for totals, classes in self._classes:
            for group, position, amount in groups.tally(classes, len(totals)):
                sums[group][totals[position]] = amount
        return [
            Counts(*each, {})
            for each in zip(groups.sizes(), [layout] * groups.count, records, sums, strict=True)
        ]
