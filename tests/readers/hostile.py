"""Bodies that are damaged, or that claim far more than they hold."""

import io
import json
import random
import struct
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from driftmon.readers.media import ARROW, CSV, JSON, JSON_LINES, PARQUET
from tests.support.daemon import arrow_bytes

MEBIBYTE = 1 << 20
EXTREMES = [struct.pack("<q", number) for number in (-1, 0, 2**31 - 1, 2**31, 2**40, 2**63 - 1, -(2**63))]
TOKENS = [
    b'"',
    b"\n",
    b"\r",
    b",",
    b";",
    b"{",
    b"}",
    b"[",
    b"]",
    b"\\ud800",
    b"\0",
    b"\xff",
    b"1e999",
    b"9" * 400,
]
TOKENS += [b"null", b"NaN", b"\xff\xff\xff\xff\x07", b"99/99/9999", b"0000-00-00"]


class Body(NamedTuple):
    content: bytes
    media_type: str
    encoding: str | None = None


def parquet_bytes(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


@cache
def sound_bodies():
    records = [
        {
            "n": n,
            "x": n / 7,
            "word": f"w\u00e9{n % 5}",
            "ok": n % 2 == 0,
            "tags": ["a"] * (n % 3),
            "user": {"age": n},
        }
        for n in range(300)
    ]
    table = pa.Table.from_pylist(records[:30])
    for name, column in {
        "coded": table["word"].dictionary_encode(),
        "at": pa.array([datetime(2024, 3, 1)] * 30, pa.timestamp("ms", "Europe/Rome")),
        "price": pa.array([Decimal("1.50"), None] * 15),
        "map": pa.array([[("k", 1)]] * 30, pa.map_(pa.string(), pa.int8())),
        "pair": pa.array([[1, 2]] * 30, pa.list_(pa.int16(), 2)),
    }.items():
        table = table.append_column(name, column)
    exotic = pa.table(
        {
            "view": pa.array(["long enough to be outside", None] * 15, pa.string_view()),
            "runs": pa.RunEndEncodedArray.from_arrays([10, 30], ["a", "b"]),
            "lists": pa.array([[1, 2]] * 30, pa.list_view(pa.int32())),
            "either": pa.UnionArray.from_sparse(pa.array([0, 1] * 15, pa.int8()), [table["n"].chunk(0)] * 2),
            "nothing": pa.nulls(30),
        }
    )
    delta = {
        "use_dictionary": False,
        "column_encoding": {"word": "DELTA_BYTE_ARRAY", "n": "DELTA_BINARY_PACKED"},
    }
    rows = "".join(f'{n},{n / 7},"w,{n % 5}",2024-03-{n % 28 + 1:02}\n' for n in range(40))
    return [
        Body(arrow_bytes(table), ARROW),
        Body(arrow_bytes(table, compression="zstd"), ARROW),
        Body(arrow_bytes(exotic), ARROW),
        Body(arrow_bytes(table.select(["n", "word"]), compression="lz4"), ARROW),
        Body(parquet_bytes(table), PARQUET),
        Body(parquet_bytes(table, compression="none", store_schema=False, row_group_size=20), PARQUET),
        Body(
            parquet_bytes(table.select(["n", "word"]), compression="none", data_page_version="2.0", **delta),
            PARQUET,
        ),
        Body(f"n,x,word,day\n{rows}".encode(), CSV),
        Body(f"n,x,word,day\n{rows}".replace(",", ";").replace(".", ",").encode(), CSV),
        Body(json.dumps(records[:20], indent=1).encode(), JSON),
        Body("\n".join(map(json.dumps, records[:20])).encode(), JSON_LINES),
        Body("\n".join(map(json.dumps, records)).encode(), JSON_LINES),
    ]


def damaged(seed, bodies):
    rng = random.Random(seed)
    content, media_type, _ = rng.choice(bodies)
    if rng.random() < 0.05:
        depth = rng.choice([20, 33, 200, 2000, 200_000])
        opening, closing = rng.choice([(b"[", b"]"), (b'{"a":', b"}"), (b'[{"a":', b"}]")])
        content, media_type = b'{"a":' + opening * depth + b"1" + closing * depth + b"}\n", JSON_LINES
    else:
        content = _damage(content, rng)
    if encoding := rng.choice([None] * 8 + ["gzip", "zstd"]):
        content = pa.compress(content, encoding, asbytes=True)
        content = _damage(content, rng) if rng.random() < 0.5 else content
    return Body(content, media_type, encoding)


def _damage(content, rng):
    if rng.random() < 0.15:
        return content[: rng.randrange(len(content))]
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 1, 2, 8])):
        at, how = rng.randrange(len(data)), rng.random()
        if how < 0.3:
            data[at] ^= 1 << rng.randrange(8)
        elif how < 0.55:
            data[at] = rng.randrange(256)
        elif how < 0.75:
            size = rng.choice([4, 8])
            data[at - at % size : at - at % size + size] = rng.choice(EXTREMES)[:size]
        elif how < 0.9:
            token = rng.choice(TOKENS)
            data[at : at + rng.choice([0, len(token)])] = token
        else:
            start = rng.randrange(len(data))
            data[at : at + 16] = data[start : start + 16]
    return bytes(data)


def _inflating(head, filler, size, codec):
    """Members of gzip and frames of zstd can follow each other."""
    block = pa.compress(filler * (MEBIBYTE // len(filler)), codec, asbytes=True)
    return pa.compress(head, codec, asbytes=True) + block * (size // MEBIBYTE)


def _one_column(array, **options):
    return Body(arrow_bytes(pa.table({"a": array}), **options), ARROW)


def _nulls(count):
    return pa.Array.from_buffers(pa.null(), count, [None])


def _repeated_text(rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["x" * MEBIBYTE])


def _overlapping_views(rows):
    text = pa.array(["x" * MEBIBYTE], pa.string_view())
    _, views, data = text.buffers()
    return pa.Array.from_buffers(text.type, rows, [None, pa.py_buffer(views.to_pybytes()[:16] * rows), data])


def _nested(depth):
    array = pa.array([1])
    for _ in range(depth):
        array = pa.StructArray.from_arrays([array], ["a"])
    return pa.table({"a": array})


def _many_groups(table, count, **options):
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", **options) as writer:
        for _ in range(count):
            writer.write(table)
    return Body(sink.getvalue(), PARQUET)


def _lying_page():
    """The footer is honest, but the first page's header claims 2 GiB."""
    content = parquet_bytes(pa.table({"a": np.arange(1000)}), use_dictionary=False, compression="zstd")
    assert content[4] == content[6] == 0x15  # the type of page, then its size
    size_end = next(at for at in range(7, 12) if content[at] < 0x80) + 1
    return Body(content[:7] + b"\xfe\xff\xff\xff\x0f" + content[size_end:], PARQUET)


_WIDE = {str(number): [1] for number in range(5001)}
BOMBS = {
    "gzip": lambda: Body(_inflating(b"a\n", b"1\n", 4 << 30, "gzip"), CSV, "gzip"),
    "zstd": lambda: Body(_inflating(b"", b" ", 64 << 30, "zstd"), JSON, "zstd"),
    "CSV rows": lambda: Body(_inflating(b"a\n", b"1\n", 400 << 20, "zstd"), CSV, "zstd"),
    "CSV columns": lambda: Body(b"a," * 400_000 + b"\n", CSV),
    "CSV padding": lambda: Body(b"a,b" + b"," * 4000 + b"\n" + b"1,2\n" * 1_000_000, CSV),
    "CSV value": lambda: Body(_inflating(b"a,b\n1,", b"x", 400 << 20, "zstd"), CSV, "zstd"),
    "JSON rows": lambda: Body(_inflating(b"", b"{}\n", 400 << 20, "zstd"), JSON_LINES, "zstd"),
    "JSON value": lambda: Body(_inflating(b'[{"a": "', b"x", 400 << 20, "zstd"), JSON, "zstd"),
    "JSON depth": lambda: Body(_inflating(b'{"a": 1}\n{"a": ', b"[", 8 << 20, "zstd"), JSON_LINES, "zstd"),
    "Arrow buffer": lambda: _one_column(np.zeros(80_000_000), compression="zstd"),
    "Arrow nulls": lambda: _one_column(_nulls(2**31 - 1)),
    "Arrow list of nulls": lambda: _one_column(pa.ListArray.from_arrays([0, 2**31 - 1], _nulls(2**31 - 1))),
    "Arrow runs": lambda: _one_column(pa.RunEndEncodedArray.from_arrays([100_000], ["x" * MEBIBYTE])),
    "Arrow dictionary": lambda: _one_column(_repeated_text(100_000)),
    "Arrow views": lambda: _one_column(_overlapping_views(100_000)),
    "Arrow list views": lambda: _one_column(
        pa.ListViewArray.from_arrays([0] * 100_000, [100_000] * 100_000, pa.array(range(100_000)))
    ),
    "Arrow value": lambda: _one_column(["x" * 17 * MEBIBYTE], compression="zstd"),
    "Arrow columns": lambda: Body(arrow_bytes(pa.table(_WIDE)), ARROW),
    "Arrow depth": lambda: Body(arrow_bytes(_nested(50)), ARROW),
    "Parquet nulls": lambda: _many_groups(pa.table({"a": _nulls(1_000_000)}), 60),
    "Parquet dictionary": lambda: Body(
        parquet_bytes(pa.table({"a": _repeated_text(1000)}), **_UNLIMITED), PARQUET
    ),
    "Parquet prefixes": lambda: _many_groups(
        pa.table({"a": ["x" * 100_000] * 300}), 20, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"
    ),
    "Parquet page": _lying_page,
    "Parquet columns": lambda: Body(parquet_bytes(pa.table(_WIDE)), PARQUET),
    "Parquet depth": lambda: Body(parquet_bytes(_nested(70), store_schema=False), PARQUET),
}
_UNLIMITED = {"dictionary_pagesize_limit": 1 << 30, "write_statistics": False, "store_schema": False}
