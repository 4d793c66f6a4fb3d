"""One batch counted: its columns, pairs, model and segments, for each of its panes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from operator import call
from typing import Any

import numpy as np
import pyarrow as pa

from driftmon.histograms.blueprint import Blueprint, Jobs, flat_blueprint
from driftmon.histograms.conversion import as_categories, as_numbers
from driftmon.histograms.counts import EMPTY, Counts, Total, merge, run_jobs
from driftmon.histograms.exports import Export
from driftmon.histograms.groups import Groups
from driftmon.histograms.histogram import Integers
from driftmon.histograms.jobs import JOB, count_jobs
from driftmon.histograms.leaves import Leaf, leaves_of, top_leaf
from driftmon.histograms.loss import row_losses
from driftmon.histograms.plan import Plan
from driftmon.histograms.segments import split_into_segments
from driftmon.histograms.settings import Kind, ModelSettings
from driftmon.histograms.sources import SOURCE, describe, storage_of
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
    blueprint = prepared.blueprint
    if not plan.settings.segments:
        return prepared.count(panes, known, blueprint.everything, threads)

    def count_segments(by: str) -> list[dict[str, Counts]]:
        groups, places = split_into_segments(prepared.as_category(by), panes)
        earlier = [known[pane].segments.get(by, {}).get(name, EMPTY) for pane, name in places]
        segments: list[dict[str, Counts]] = [{} for _ in known]
        for (pane, name), counts in zip(
            places, prepared.count(groups, earlier, blueprint.columns, threads), strict=True
        ):
            segments[pane][name] = counts
        return segments

    tasks: list[Callable[[], list[Any]]] = [partial(count_segments, by) for by in plan.settings.segments]
    tasks.append(partial(prepared.count, panes, known, blueprint.joints, threads))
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
        self._batch = batch
        self._terms: dict[Total, tuple[Any, Integers | None]] = {}
        self._classes: list[tuple[list[Total], Integers]] = []
        self.blueprint = flat_blueprint(batch, plan) or Blueprint(self._leaves, plan, is_flat=False)
        converted = self._convert_inputs(plan)
        for name in self.blueprint.lists:
            if (rows := self._leaves[name].rows) is not None:
                self._terms["elements", name] = (np.ones(len(rows), np.int64), rows)
        self._owners = {number: rows for number, (_, rows) in converted.items() if rows is not None}
        """For the inputs that do not have one value a row, the row of each value."""
        arrays = {number: array for number, (array, _) in converted.items()}
        if model := plan.settings.model:
            arrays[len(self.blueprint.inputs)] = self._add_model(model)
        self._exports = [Export(batch)] if self.blueprint.is_flat else []
        whole = self._exports[0].address if self._exports else 0
        places = self.blueprint.in_place.copy()
        for number, array in arrays.items():
            self._exports.append(Export(array))
            places[number] = (-self._exports[-1].address, *storage_of(array.type))
        self._sources = np.empty(2 * len(places), SOURCE)
        describe(whole, places, self._sources)

    @cached_property
    def _leaves(self) -> dict[str, Leaf]:
        return leaves_of(self._batch)

    def _leaf(self, name: str) -> Leaf:
        if self.blueprint.is_flat:
            return top_leaf(self._batch, self.blueprint.positions[name])
        return self._leaves[name]

    def _convert_inputs(self, plan: Plan) -> dict[int, tuple[pa.Array, Integers | None]]:
        """Columns that turn out not to convert are dropped from the blueprint."""
        converted, unreadable = {}, set()
        for number in self.blueprint.to_convert:
            name, kind = self.blueprint.inputs[number]
            try:
                converted[name] = self._convert(name, kind)
            except pa.ArrowException:
                unreadable.add(name)
        if unreadable:
            self.blueprint = Blueprint(self._leaves, plan, self.blueprint.is_flat, frozenset(unreadable))
        return {number: converted[self.blueprint.inputs[number].name] for number in self.blueprint.to_convert}

    def _convert(self, name: str, kind: Kind) -> tuple[pa.Array, Integers | None]:
        _, array, rows = self._leaf(name)
        if kind != "text":
            return as_numbers(array) if kind == "number" else as_categories(array), rows
        tokens, owners, present = tokenize(array)
        self._terms["text_rows", name] = (present, rows)
        lengths = np.bincount(owners, minlength=len(array))
        self._terms["token_squares", name] = (lengths**2, rows)
        self._terms["token_cubes", name] = (lengths.clip(max=_LONGEST_CUBED_ROW) ** 3, rows)
        return tokens, owners if rows is None else rows[owners]

    def _add_model(self, model: ModelSettings) -> pa.Array:
        """Returns its labels."""
        labels = self.as_category(model.label)
        columns = {name: self._as(as_numbers, name) for name in model.inputs[1:]} | {model.label: labels}
        terms, self._classes = row_losses(model, columns)
        self._terms |= {total: (each, None) for total, each in terms.items()}
        return labels

    def as_category(self, name: str) -> pa.Array:
        return self._as(as_categories, name)

    def _as(self, convert: Any, name: str) -> pa.Array:
        """A column converted whatever its settings; all missing if it is absent or has no one value a row."""
        leaf = self._leaf(name) if name in self.blueprint.positions else None
        if leaf and leaf.rows is None and not pa.types.is_null(leaf.array.type):
            with suppress(pa.ArrowException):
                return convert(leaf.array)
        return convert(pa.nulls(self._batch.num_rows, pa.string()))

    def count(self, groups: Groups, known: Sequence[Counts], wanted: Jobs, threads: int) -> list[Counts]:
        regrouped: dict[int, Groups] = {}

        def groups_of(rows: Integers | None) -> Groups:
            if rows is not None and id(rows) not in regrouped:
                regrouped[id(rows)] = groups.of_elements(rows)
            return groups if rows is None else regrouped[id(rows)]

        layout = wanted.layout
        table = np.empty((len(wanted.table), JOB.itemsize // 8), np.int64)
        table[:, :3], table[:, 3:] = wanted.table, groups.addresses
        if self._owners and wanted is not self.blueprint.joints:
            for number, owners in self._owners.items():
                table[number, 3:] = groups_of(owners).addresses
        jobs = table.view(JOB)[:, 0]
        earlier = np.zeros((len(jobs), groups.count), np.int64)
        for group, counts in enumerate(known):
            if counts.layout is layout:
                earlier[:, group] = counts.records.addresses

        def run(share: slice) -> tuple[Any, Integers]:
            return count_jobs(workspace(), self._sources, jobs[share].copy(), earlier[share].copy())

        is_large = len(jobs) * self._batch.num_rows >= _VALUES_WORTH_A_THREAD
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
