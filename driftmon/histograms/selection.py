"""Counts with some columns replaced, or with what was counted under other settings left out."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from driftmon.histograms.counts import (
    EMPTY,
    MODEL_TOTALS,
    Counts,
    Records,
    Total,
    add_sums,
    copy_records,
    pair_segments,
)
from driftmon.histograms.histogram import HOLDS_TIMES
from driftmon.histograms.layout import Origin, Slot, layout_of
from driftmon.histograms.plan import Plan
from driftmon.histograms.settings import ModelSettings, Rule


def _pick(*sides: tuple[Counts, Callable[[Slot], bool]]) -> tuple[list[Slot], Records]:
    slots, addresses, sizes = [], [], []
    for counts, is_wanted in sides:
        kept = [position for position, slot in enumerate(counts.layout.slots) if is_wanted(slot)]
        slots += [counts.layout.slots[position] for position in kept]
        addresses.append(counts.records.addresses[kept])
        sizes.append(counts.records.sizes[kept])
    return slots, copy_records(np.concatenate(addresses), np.concatenate(sizes))


def replace_columns(
    counts: Counts, other: Counts, columns: Collection[str], model: ModelSettings | None
) -> Counts:
    def is_replaced(slot: Slot) -> bool:
        return any(name in columns for name in slot.columns)

    def is_replaced_sum(total: Total) -> bool:
        return takes_model if total[0] in MODEL_TOTALS else total[1] in columns

    takes_model = model is not None and any(name in columns for name in model.inputs)
    taken = {name: origin for name, origin in other.layout.origins.items() if name in columns}
    origins = {
        name: origin for name, origin in counts.layout.origins.items() if name in taken or name not in columns
    }
    slots, records = _pick((counts, lambda slot: not is_replaced(slot)), (other, is_replaced))
    sums = add_sums(
        [
            {total: amount for total, amount in counts.sums.items() if not is_replaced_sum(total)},
            {total: amount for total, amount in other.sums.items() if is_replaced_sum(total)},
            {("extra_rows", name): other.rows - counts.rows for name in columns},
        ]
    )
    segments = {
        by: {
            name: replace_columns(mine, theirs, columns, model)
            for name, (mine, theirs) in pair_segments(counts, other, by).items()
        }
        for by in {**counts.segments, **other.segments}
    }
    return Counts(counts.rows, layout_of(origins | taken, slots), records, sums, segments)


def without_presence(counts: Counts) -> Counts:
    """As format version 1 holds them: with times skipped whole."""
    times = {name for role, _, (name, *_) in counts.layout.slots if role == "presence"}
    origins = {
        name: origin._replace(skipped=HOLDS_TIMES) if name in times else origin
        for name, origin in counts.layout.origins.items()
    }
    slots, records = _pick((counts, lambda slot: slot.role != "presence"))
    segments = {
        by: {name: without_presence(segment) for name, segment in segments.items()}
        for by, segments in counts.segments.items()
    }
    return Counts(counts.rows, layout_of(origins, slots), records, counts.sums, segments)


def _changed_rules(counts: Counts, old: Plan, new: Plan) -> dict[str, tuple[Rule, Rule]]:
    # Readers leave out ignored columns, so the settings alone may know of them.
    unseen = {name: Origin() for name in old.named if old.rule_for(name, ()).ignore}
    rules = {
        name: (old.rule_for(name, origin.parents), new.rule_for(name, origin.parents))
        for name, origin in {**unseen, **counts.layout.origins}.items()
    }
    return {name: (was, wanted) for name, (was, wanted) in rules.items() if was != wanted}


def conform(counts: Counts, old: Plan, new: Plan) -> Counts:
    if old is new or counts is EMPTY:
        return counts
    stale = _changed_rules(counts, old, new)
    model = new.settings.model
    keeps_model = model == old.settings.model

    def is_kept(slot: Slot) -> bool:
        is_asked_for = {"pair": slot.columns in new.settings.pairs, "label": keeps_model}
        return is_asked_for.get(slot.role, True) and not any(name in stale for name in slot.columns)

    slots, records = _pick((counts, is_kept))
    sums = {
        total: amount
        for total, amount in counts.sums.items()
        if (keeps_model if total[0] in MODEL_TOTALS else total[1] not in stale)
    }
    origins = dict(counts.layout.origins)
    for name in stale:
        if name in origins:
            origins[name] = origins[name]._replace(skipped="")
        # These rows no longer say anything about the column, not even that it was missing.
        sums["extra_rows", name] = -counts.rows
    segments = {
        by: {name: conform(segment, old, new) for name, segment in segments.items()}
        for by, segments in counts.segments.items()
        if by in new.settings.segments
    }
    return Counts(counts.rows, layout_of(origins, slots), records, add_sums([sums]), segments)


def find_mismatches(counts: Counts, old: Plan, new: Plan) -> Iterator[str]:
    if old is new or counts is EMPTY:
        return
    for name, (was, wanted) in _changed_rules(counts, old, new).items():
        yield f"column {name!r} was counted with {_spell(was)}, not with {_spell(wanted)}"
    for key in ("segments", "pairs"):
        had, needs = (sorted(getattr(plan.settings, key)) for plan in (old, new))
        if had != needs:
            yield f"it was counted with {key} {had}, not {needs}"
    if old.settings.model != new.settings.model:
        yield f"it was counted with model ({old.settings.model}), not ({new.settings.model})"


def _spell(rule: Rule) -> str:
    return "`ignore: true`" if rule.ignore else f"`kind: {rule.kind}`" if rule.kind else "no setting"
