"""A sample's columns, with the few facts about them that advice rests on."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon.drift.skipping import is_timestamp
from driftmon.readers import arrays


def words_of(name: str) -> list[str]:
    """`tpepPickupDateTime` and `pickup_date time` alike."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


class Column:
    def __init__(self, name: str, values: pa.Array) -> None:
        self.name = name
        self.words = words_of(name)
        self.values = values
        self.is_number = arrays.is_number(values.type)

    @cached_property
    def present(self) -> pa.Array:
        return self.values.filter(pc.invert(self.values.is_null(nan_is_null=True)))

    @cached_property
    def distinct(self) -> int:
        return len(self.present.unique())

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values that are present, of a column of numbers."""
        return np.asarray(self.present)

    @property
    def is_timestamp(self) -> bool:
        return self.is_number and is_timestamp(self.name, self.numbers.min(), self.numbers.max())

    @cached_property
    def is_whole(self) -> bool:
        return self.is_number and bool(
            np.all(np.isfinite(self.numbers) & (self.numbers == np.floor(self.numbers)))
        )


def sample_columns(batches: Sequence[pa.RecordBatch]) -> list[Column]:
    """Numbers as float64, text and booleans as text; each column as long as all the batches."""
    parts = [
        {name: _simplified(column) for name, column in zip(batch.schema.names, batch.columns, strict=True)}
        for batch in batches
    ]
    columns = []
    for name in dict.fromkeys(name for part in parts for name in part):
        found = [part.get(name) for part in parts]
        sizes: Counter[pa.DataType] = Counter()
        for values in filter(None, found):
            sizes[values.type] += arrays.count_present(values)
        if sizes.total():
            kind = sizes.most_common(1)[0][0]
            chunks = [
                values if values is not None and values.type == kind else pa.nulls(len(batch), kind)
                for values, batch in zip(found, batches, strict=True)
            ]
            columns.append(Column(name, pa.concat_arrays(chunks)))
    return [column for column in columns if len(column.present)]


def _simplified(column: pa.Array) -> pa.Array | None:
    if arrays.is_number(column.type):
        return arrays.plain(column).cast(pa.float64(), safe=False)
    if arrays.is_text(column.type) or pa.types.is_boolean(column.type):
        return arrays.plain(column).cast(pa.string())
    return None
