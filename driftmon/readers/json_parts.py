"""One file's share of JSON Lines that were parsed together, free of what only its neighbours hold."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from driftmon.readers.arrays import count_present
from driftmon.readers.chunks import Chunk
from driftmon.readers.json_documents import locate_record, parse_records
from driftmon.readers.numbers import EXACT_FLOATS
from driftmon.readers.rows import Piece

# Below this, a whole number is spelled, scaled and counted alike as an integer and as a float.
_LARGE = 1e9


def has_large_floats(batch: pa.RecordBatch) -> bool:
    return any(_largest(floats) >= _LARGE for floats in _floats(batch.columns))


def piece_as_if_alone(part: pa.RecordBatch, chunk: Chunk, may_be_rounded: bool) -> Piece | None:
    """None if the shared schema may have changed a value or added a nested field."""
    columns = part.columns
    if may_be_rounded and any(map(_may_have_been_integers, _floats(columns))):
        return None
    nested = (column for column in columns if column.type.num_fields and count_present(column))
    if not all(map(count_present, _leaves(nested))):
        return None
    if not all(map(count_present, columns)):
        # Arrow does not tell a field that is null from one that is not there.
        by_name = dict(zip(part.schema.names, columns, strict=True))
        names = list(dict.fromkeys(chain.from_iterable(parse_records(chunk))))
        if not names:
            return None
        columns = [by_name[name] if count_present(by_name[name]) else pa.nulls(len(part)) for name in names]
        part = pa.RecordBatch.from_arrays(columns, names)
    return Piece(part, "json", partial(locate_record, chunk))


def _leaves(columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for column in columns:
        if isinstance(column, pa.StructArray):
            yield from _leaves(column.flatten())
        elif isinstance(column, pa.ListArray):
            yield from _leaves([column.flatten()])
        else:
            yield column


def _floats(columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    return (leaf for leaf in _leaves(columns) if isinstance(leaf, pa.DoubleArray))


def _largest(floats: pa.Array) -> float:
    return pc.max(pc.abs(floats)).as_py() or 0.0


def _may_have_been_integers(floats: pa.Array) -> bool:
    largest = _largest(floats)
    return largest >= EXACT_FLOATS or (largest >= _LARGE and pc.floor(floats).equals(floats))
