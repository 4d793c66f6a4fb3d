"""Small operations on Arrow arrays that the readers share."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TEXT_TYPES = frozenset(kind.id for kind in (pa.string(), pa.large_string(), pa.string_view()))


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_text(kind: pa.DataType) -> bool:
    return value_type(kind).id in _TEXT_TYPES


def is_number(kind: pa.DataType) -> bool:
    kind = value_type(kind)
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def is_time(kind: pa.DataType) -> bool:
    kind = value_type(kind)
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def plain(array: pa.Array) -> pa.Array:
    """The same values in a type that every compute function takes."""
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary).take(array.indices)
    if pa.types.is_float16(array.type):
        return array.cast(pa.float32())
    return array.cast(pa.string()) if array.type != pa.string() and is_text(array.type) else array


def map_values(array: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Change each value, a dictionary's only once. If nothing changes, the array itself comes back."""
    is_dictionary = pa.types.is_dictionary(array.type)
    values = plain(array.dictionary if is_dictionary else array)
    changed = change(values)
    if changed is values or changed.equals(values):
        return array
    if not is_dictionary:
        return changed
    if changed.type != pa.string():
        return changed.take(array.indices)
    coded = changed.dictionary_encode()
    return pa.DictionaryArray.from_arrays(coded.indices.take(array.indices), coded.dictionary, safe=False)


@lru_cache(maxsize=256)
def text_array(values: tuple[str, ...]) -> pa.Array:
    return pa.array(values, pa.string())


def null_where(mask: pa.Array, array: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.scalar(None, array.type), array) if mask.true_count else array


def try_cast(array: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        # A failing cast words an error for every value, so let it fail on a few.
        if len(array) > 64:
            array.slice(0, 16).cast(kind)
        return array.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def spread_sample(array: pa.Array, size: int) -> pa.Array:
    """Up to `size` values that are not null, from all over the array."""
    present = array.drop_null() if not pa.types.is_string_view(array.type) else plain(array).drop_null()
    if len(present) > size:
        present = present.take(np.random.default_rng(0).choice(len(present), size, replace=False))
    return plain(present).drop_null()


def count_present(array: pa.Array) -> int:
    return int(len(array) - array.null_count)


def first_true(mask: pa.Array) -> int | None:
    return int(pc.index(mask, True).as_py()) if mask.true_count else None


def single_batch(table: pa.Table) -> pa.RecordBatch:
    if len(batches := table.to_batches()) > 1:
        batches = table.combine_chunks().to_batches()
    return batches[0] if batches else pa.RecordBatch.from_pylist([], table.schema)


def batch_of(columns: list[pa.Array], names: list[str], rows: int) -> pa.RecordBatch:
    """A batch that has `rows` rows even if it has no columns."""
    if columns:
        return pa.RecordBatch.from_arrays(columns, names=names)
    return pa.RecordBatch.from_arrays([pa.nulls(rows)], names=[""]).select([])


def replaced(batch: pa.RecordBatch, columns: Mapping[int, pa.Array]) -> pa.RecordBatch:
    """With other arrays at those positions."""
    if len(columns) > 1:
        merged = [columns[at] if at in columns else batch.column(at) for at in range(batch.num_columns)]
        return pa.RecordBatch.from_arrays(merged, names=batch.schema.names)
    for position, column in columns.items():
        batch = batch.set_column(position, batch.schema.field(position).name, column)
    return batch


def filtered(array: pa.Array, keep: pa.Array) -> pa.Array:
    if pa.types.is_binary_view(array.type):
        array = array.cast(pa.binary())
    return (plain(array) if pa.types.is_string_view(array.type) else array).filter(keep)
