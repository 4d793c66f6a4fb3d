"""A batch's columns, flattened: a struct into its fields, a list or map into its lengths and its elements."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon import limits
from driftmon.errors import LimitError
from driftmon.histograms.conversion import holds_times
from driftmon.histograms.histogram import Integers
from driftmon.histograms.layout import Origin

_LISTS = (
    pa.MapType,
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)
_FLAT = (pa.NumericArray, pa.StringArray, pa.LargeStringArray)
_TOP = Origin()


class Leaf(NamedTuple):
    origin: Origin
    array: pa.Array
    rows: Integers | None = None
    """For the contents of lists, the row that each value belongs to."""


def leaves_of(batch: pa.RecordBatch) -> dict[str, Leaf]:
    leaves: dict[str, Leaf] = {}
    repeats: dict[str, int] = {}
    for column, array in zip(batch.schema.names, batch.columns, strict=True):
        top = Leaf(_TOP, array)
        for whole_name, leaf in [(column, top)] if isinstance(array, _FLAT) else _flatten(column, top):
            name = stem = shorten(whole_name, limits.NAME_BYTES)
            while name in leaves:
                repeats[stem] = repeats.get(stem, 1) + 1
                name = f"{stem} ({repeats[stem]})"
            leaves[name] = leaf
            require_few_columns(len(leaves))
    return leaves


def is_flat(arrow_type: pa.DataType) -> bool:
    """Whether a column of this type is its own leaf."""
    if isinstance(arrow_type, pa.DictionaryType):
        arrow_type = arrow_type.value_type
        if holds_times(arrow_type):  # Their nulls are counted, and some may be in the dictionary.
            return False
    return not (arrow_type.num_fields or isinstance(arrow_type, pa.BaseExtensionType | pa.DictionaryType))


def top_leaf(batch: pa.RecordBatch, position: int) -> Leaf:
    return Leaf(_TOP, batch.column(position))


def require_few_columns(columns: int) -> None:
    if columns > limits.COLUMNS:
        raise LimitError(f"the data has more than {limits.COLUMNS:,} columns, counting nested ones")


def shorten(name: str, most_bytes: int) -> str:
    """Cut a long name, and keep it apart from others that start alike."""
    if 4 * len(name) <= most_bytes or len(encoded := name.encode()) <= most_bytes:
        return name
    return f"{encoded[: most_bytes - 20].decode(errors='ignore')}…{zlib.crc32(encoded):08x}"


def _flatten(name: str, leaf: Leaf) -> Iterator[tuple[str, Leaf]]:
    origin, array, rows = leaf
    try:
        array = _decoded(array)
        children = _children(array, rows) if array.type.num_fields else None
    except pa.ArrowException:
        children = None
    if children is None:
        yield name, Leaf(origin, array, rows)
    elif len(origin.parents) >= limits.NESTING:
        yield (
            name,
            Leaf(origin._replace(skipped=f"it is nested more than {limits.NESTING} deep"), array, rows),
        )
    else:
        parents = (*origin.parents, shorten(name, limits.NAME_BYTES))
        for suffix, child, child_rows in children:
            yield from _flatten(
                name + suffix, Leaf(Origin(parents, child_rows is not None), child, child_rows)
            )


def _decoded(array: pa.Array) -> pa.Array:
    """The same values without an extension type, runs, or a dictionary of times or nested values."""
    if isinstance(array, pa.ExtensionArray):
        return _decoded(
            array.cast(pa.int8()).cast(pa.bool_()) if isinstance(array, pa.Bool8Array) else array.storage
        )
    if isinstance(array, pa.RunEndEncodedArray):
        return _decoded(pc.run_end_decode(array))
    if isinstance(array, pa.DictionaryArray) and not is_flat(array.type):
        return _decoded(array.dictionary_decode())
    return array


def _children(array: pa.Array, rows: Integers | None) -> list[tuple[str, pa.Array, Integers | None]] | None:
    if isinstance(array, pa.StructArray):
        return [
            (f".{field.name}", child, rows) for field, child in zip(array.type, array.flatten(), strict=True)
        ]
    if not isinstance(array.type, _LISTS):
        return None
    if isinstance(array, pa.MapArray):
        entry = pa.struct([("key", array.type.key_type), ("value", array.type.item_type)])
        array = array.cast(pa.list_(entry))
    lengths = pc.list_value_length(array)
    owners = np.repeat(np.arange(len(array)) if rows is None else rows, lengths.fill_null(0).to_numpy())
    return [(".length", lengths, rows), ("[]", array.flatten(), owners)]
