"""What is counted of a batch. That follows from its schema and the settings, so it is worked out once."""

from collections import deque
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from driftmon.histograms.conversion import holds_times, is_readable, natural_kind, why_skipped
from driftmon.histograms.exports import Export
from driftmon.histograms.histogram import Integers
from driftmon.histograms.jobs import CATEGORY, JOINT
from driftmon.histograms.joints import FIRST_AXIS, SECOND_AXIS
from driftmon.histograms.layout import FORMS, Layout, Origin, Role, Slot, layout_of, presence_slot
from driftmon.histograms.leaves import Leaf, is_flat, leaves_of
from driftmon.histograms.plan import Plan
from driftmon.histograms.settings import Kind
from driftmon.histograms.sources import PRESENCE, storage_of

_REMEMBERED = 32


class Input(NamedTuple):
    """A column that is counted."""

    name: str
    kind: Kind


class Jobs(NamedTuple):
    layout: Layout
    table: Integers
    """For each slot, its form and the numbers of its first and second input."""


class Blueprint:
    def __init__(
        self, leaves: Mapping[str, Leaf], plan: Plan, is_flat: bool, unreadable: frozenset[str] = frozenset()
    ) -> None:
        self.is_flat = is_flat
        """Whether the leaves are the batch's own columns."""
        self.positions = {name: position for position, name in enumerate(leaves)}
        self.lists: list[str] = []
        """The leaves that hold the elements of lists."""
        self.inputs: list[Input] = []
        """With a model, its label comes after these as one more."""
        self._slots: dict[Slot, tuple[int, int]] = {}
        self._axes: dict[str, tuple[int, int]] = {}
        """The form and input of each column that can be one side of a joint."""
        self._origins = {name: self._add_column(name, leaves[name], plan, unreadable) for name in leaves}
        for first, second in plan.settings.pairs:
            self._add_joint("pair", first, second, self._axes.get(second))
        if model := plan.settings.model:
            for name in (name for name in self._axes if name != model.label):
                self._add_joint("label", name, model.label, (CATEGORY, len(self.inputs)))

        self.to_convert: list[int] = []
        """The inputs that the kernels cannot read from the batch as they are."""
        self.in_place = np.zeros((len(self.inputs) + bool(model), 3), np.int64)
        """For each of the others, its place as `describe` takes it."""
        self._exports: list[Export] = []
        for number, (name, kind) in enumerate(self.inputs):
            if presence_slot(name) in self._slots:
                self.in_place[number] = (self._place_of(name, leaves[name]), PRESENCE, 0)
            elif is_flat and is_readable(arrow_type := leaves[name].array.type, kind):
                self.in_place[number] = (self.positions[name], *storage_of(arrow_type))
            else:
                self.to_convert.append(number)

    def _place_of(self, name: str, leaf: Leaf) -> int:
        if self.is_flat:
            return self.positions[name]
        # A blueprint that is not flat serves one batch, so it may hold on to that batch's arrays.
        self._exports.append(Export(leaf.array))
        return -self._exports[-1].address

    def _add_column(self, name: str, leaf: Leaf, plan: Plan, unreadable: frozenset[str]) -> Origin:
        origin, array, rows = leaf
        rule = plan.rule_for(name, origin.parents)
        if rule.ignore or origin.skipped:
            return origin
        if rows is not None:
            self.lists.append(name)
        if isinstance(array, pa.NullArray):
            return origin
        kind = rule.kind or natural_kind(array.type)
        if kind is None and rows is None and holds_times(array.type):
            self._add_input(presence_slot(name), Input(name, "number"))
            return origin
        if kind is None:
            return origin._replace(skipped=why_skipped(array.type))
        if name in unreadable:
            return origin._replace(
                skipped=f"values of type {str(array.type)[:80]} cannot be read as `kind: {kind}`"
            )
        if rows is None and kind != "text":
            self._axes[name] = (FORMS[kind], len(self.inputs))
        self._add_input(Slot("column", FORMS[kind], (name,)), Input(name, kind))
        return origin

    def _add_input(self, slot: Slot, counted: Input) -> None:
        self._slots[slot] = (len(self.inputs), 0)
        self.inputs.append(counted)

    def _add_joint(self, role: Role, first: str, second: str, second_axis: tuple[int, int] | None) -> None:
        if first in self._axes and second_axis:
            (first_form, first_input), (second_form, second_input) = self._axes[first], second_axis
            form = JOINT | FIRST_AXIS * (first_form == CATEGORY) | SECOND_AXIS * (second_form == CATEGORY)
            self._slots[Slot(role, form, (first, second))] = (first_input, second_input)

    @cached_property
    def everything(self) -> Jobs:
        return self._jobs("column", "presence", "pair", "label")

    @cached_property
    def columns(self) -> Jobs:
        """One job for each input, in their order. `everything` starts with these."""
        return self._jobs("column", "presence")

    @cached_property
    def joints(self) -> Jobs:
        return self._jobs("pair", "label")

    def _jobs(self, *roles: Role) -> Jobs:
        slots = {slot: inputs for slot, inputs in self._slots.items() if slot.role in roles}
        table = np.array([(slot.form, *inputs) for slot, inputs in slots.items()], np.int64)
        return Jobs(layout_of(self._origins, slots), table.reshape(-1, 3))


_recent: deque[tuple[Plan, pa.Schema, Blueprint]] = deque(maxlen=_REMEMBERED)


def flat_blueprint(batch: pa.RecordBatch, plan: Plan) -> Blueprint | None:
    """None for a batch with nested columns, whose leaves must be taken out one by one."""
    schema = batch.schema
    for known_plan, known_schema, blueprint in tuple(_recent):
        if known_plan is plan and known_schema.equals(schema):
            return blueprint
    if not all(map(is_flat, schema.types)):
        return None
    blueprint = Blueprint(leaves_of(batch), plan, is_flat=True)
    _recent.appendleft((plan, schema.remove_metadata(), blueprint))
    return blueprint
