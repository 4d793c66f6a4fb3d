"""Kernels trust offsets, indices and views. Arrow's readers check none of them."""

import pyarrow as pa

from driftmon.errors import InputError

BYTE_VIEWS = (pa.StringViewArray, pa.BinaryViewArray)
_PLAIN_ALIASES = (
    "null", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
    "float32", "float64", "string", "large_string", "binary", "large_binary", "date32", "timestamp[s]",
)  # fmt: skip
_PLAIN_TYPES = frozenset(pa.type_for_alias(alias).id for alias in _PLAIN_ALIASES)
_plain_schemas: list[pa.Schema] = []


def validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Takes a table too, if its schema is plain."""
    try:
        batch.validate(full=True)
        if not is_plain(batch.schema):
            for column in batch.columns:
                _check_null_views(column)
    except pa.ArrowException as error:
        raise InputError(f"the data is damaged: {str(error)[:300]}") from None
    return batch


def is_plain(schema: pa.Schema) -> bool:
    """Whether every value lies in buffers of its own, once."""
    # Requests repeat a few schemas, and comparing one costs a tenth of looking through it.
    if any(map(schema.equals, _plain_schemas)):
        return True
    if not all(kind.id in _PLAIN_TYPES for kind in schema.types):
        return False
    _plain_schemas[:] = [schema.remove_metadata(), *_plain_schemas[:7]]
    return True


def _check_null_views(array: pa.Array) -> None:
    """Full validation passes over the views of null values, but Arrow's own casts follow them."""
    if isinstance(array, BYTE_VIEWS):
        if array.null_count:
            buffers = [None, *array.buffers()[1:]]
            pa.Array.from_buffers(pa.binary_view(), len(array), buffers, offset=array.offset).validate(
                full=True
            )
    elif isinstance(array, pa.ExtensionArray):
        _check_null_views(array.storage)
    elif isinstance(array, pa.DictionaryArray):
        _check_null_views(array.dictionary)
    elif isinstance(array, pa.StructArray | pa.UnionArray):
        for index in range(array.type.num_fields):
            _check_null_views(array.field(index))
    elif array.type.num_fields:
        _check_null_views(array.values)
