"""The size of Arrow arrays once repeats are written out: dictionaries, runs and views can hide any amount."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon import limits
from driftmon.readers.budget import VALUE_COST, Budget, check_value
from driftmon.readers.validation import BYTE_VIEWS, is_plain

_BYTES = (pa.StringArray, pa.LargeStringArray, pa.BinaryArray, pa.LargeBinaryArray)


def charge_expansion(batch: pa.RecordBatch, stored_bytes: int, budget: Budget) -> pa.RecordBatch:
    """`stored_bytes` is at least the size of the batch's buffers, which have been charged already."""
    if stored_bytes <= limits.VALUE_BYTES and is_plain(batch.schema):
        return batch
    batch.validate()
    for column in batch.columns:
        _charge(column, budget)
    return batch


def _charge(array: pa.Array, budget: Budget) -> float:
    """Charge what repeats add to the array. Returns a bound on the size of one of its values."""
    if not len(array):
        return 0
    if isinstance(array, pa.ExtensionArray):
        return _charge(array.storage, budget)
    if isinstance(array, BYTE_VIEWS):
        lengths = np.frombuffer(array.buffers()[1], np.uint32, 4 * len(array), 16 * array.offset)[::4]
        budget.spend(size=int(lengths.sum(dtype=np.int64)))
        return _longest(int(lengths.max(initial=0)))
    if isinstance(array, _BYTES):
        return _longest(pc.max(pc.binary_length(array)).as_py() or 0)
    if isinstance(array, pa.DictionaryArray):
        return _charge_repeats(array, array.dictionary, budget)
    if isinstance(array, pa.RunEndEncodedArray):
        return _charge_repeats(array, array.values, budget)
    if isinstance(array, pa.StructArray | pa.UnionArray):
        return sum(_charge(array.field(index), budget) for index in range(array.type.num_fields))
    if isinstance(array, pa.ListViewArray | pa.LargeListViewArray):
        element = max(_charge(array.values, budget), VALUE_COST)
        budget.spend(size=int(element * np.abs(array.sizes.fill_null(0).to_numpy().astype(float)).sum()))
        return element * len(array.values)
    if array.type.num_fields:
        return max(_charge(array.values, budget), VALUE_COST) * len(array.values)
    return _longest(array.type.byte_width) if isinstance(array, pa.FixedSizeBinaryArray) else VALUE_COST


def _charge_repeats(array: pa.Array, values: pa.Array, budget: Budget) -> float:
    longest = _charge(values, budget)
    size = longest * len(array)
    if size > limits.VALUE_BYTES and isinstance(array, pa.DictionaryArray) and isinstance(values, _BYTES):
        size = pc.sum(pc.binary_length(values).take(array.indices)).as_py() or 0
    budget.spend(size=int(size))
    return longest


def _longest(size: int) -> int:
    check_value(size)
    return size
