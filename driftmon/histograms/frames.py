"""Tables as callers have them, turned into Arrow record batches."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from driftmon.errors import InputError


def batches_of(data: Any) -> Iterator[pa.RecordBatch]:
    """From an Arrow batch, table or stream, a pandas or Polars frame, or a mapping of names to columns."""
    try:
        if isinstance(data, pa.RecordBatch):
            yield data
        elif isinstance(data, Mapping):
            yield from _table_of(data.items()).to_batches()
        elif type(data).__name__ != "Series" and hasattr(data, "iloc"):
            index = data.index
            named = [(name, index.get_level_values(level)) for level, name in enumerate(index.names) if name]
            yield from _table_of(
                [*data.items(), *(each for each in named if each[0] not in data)]
            ).to_batches()
        elif type(data).__module__.startswith("polars.dataframe"):
            # Column by column: one of a type that Arrow lacks would fail the whole frame.
            yield from _table_of((column.name, column) for column in data.get_columns()).to_batches()
        elif type(data).__module__.startswith("pyspark."):
            raise InputError("count a Spark DataFrame where it is, with driftmon.spark.profile(frame)")
        elif hasattr(data, "__arrow_c_stream__"):
            yield from (
                data.to_batches() if isinstance(data, pa.Table) else pa.RecordBatchReader.from_stream(data)
            )
        else:
            raise InputError(
                f"cannot count a {type(data).__name__}: give an Arrow batch, table or stream, "
                "a pandas or Polars frame, or a dict of columns"
            )
    except pa.ArrowException as error:
        raise InputError(f"cannot read the data as a table: {error}") from error


def _table_of(columns: Iterable[tuple[Any, Any]]) -> pa.Table:
    named = [(str(name), _array_of(name, values)) for name, values in columns]
    return pa.Table.from_arrays([array for _, array in named], [name for name, _ in named])


def _array_of(name: Any, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
        raise InputError(f"column {name!r} is a {type(values).__name__}, not a list or array of values")
    refusals = (pa.ArrowException, OverflowError, TypeError, ValueError)
    with suppress(*refusals):
        if not type(values).__module__.startswith("polars."):
            return pa.array(values, from_pandas=True)
        if not values.dtype.is_object():
            return pa.chunked_array(values)
    # Such as a sparse pandas column, 128-bit integers, or a NumPy array of vectors.
    with suppress(*refusals):
        return pa.array(list(values), from_pandas=True)
    return pa.array([_text_of(value) for value in values], pa.large_string())


def _text_of(value: Any) -> str | None:
    """A value of a column that has no one Arrow type."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float) and (value != value or value.is_integer()):
        return str(int(value)) if value == value else None
    return str(value).lower() if isinstance(value, bool) else str(value).encode(errors="replace").decode()
