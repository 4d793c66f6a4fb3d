"""CSV and its relatives.

Each chunk gets up to three tries: Arrow with the columns' known types, Arrow with every column as text, and
Python's reader, which is slow but takes padding and stray quotes and can say which line is wrong.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from driftmon.errors import InputError
from driftmon.readers import streams
from driftmon.readers.ahead import run_ahead
from driftmon.readers.arrays import batch_of, map_values, single_batch, value_type
from driftmon.readers.budget import Budget
from driftmon.readers.chunks import Chunk, last_line_end
from driftmon.readers.conversion import Conversion
from driftmon.readers.errors import CutShortError
from driftmon.readers.layout import Layout
from driftmon.readers.quoting import is_in_quotes, split_rows
from driftmon.readers.rows import Piece
from driftmon.readers.scanning import count_byte
from driftmon.readers.spellings import NO_NUMBER

log = logging.getLogger(__name__)

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_OFTEN_UNQUOTED = "\t|"

Types = dict[str, pa.DataType]


def start_file(conversion: Conversion, layout: Layout) -> None:
    conversion.style.start_file(layout.decimal, point=layout.delimiter != ";")


class DelimitedDecoder:
    def __init__(self, layout: Layout, conversion: Conversion, is_whole_file: bool) -> None:
        self._may_have_totals = is_whole_file
        self._layout = layout
        self._conversion = conversion
        self._names = _distinct(conversion.respell(layout.names))
        self._headings = dict(zip(self._names, layout.names, strict=True))
        self._least_width = max((index + 1 for index, name in enumerate(layout.names) if name), default=1)
        self._unnamed_tail = set(self._names[self._least_width :])
        start_file(conversion, layout)

    def decode(self, chunks: Iterable[Chunk], budget: Budget | None = None) -> Iterator[Piece]:
        # The types are looked up as each job is made, on the thread that learns them.
        style = self._conversion.style
        jobs = (partial(self._attempt, chunk, self._types(), style.decimal) for chunk in chunks)
        for chunk, decimal, piece in run_ahead(jobs, first_alone=not self._conversion.has_read(self._names)):
            if decimal != style.decimal:  # An earlier chunk has shown it meanwhile.
                piece = self._decode(chunk, self._types(), style.decimal)
            if budget is not None:
                budget.spend(rows=len(piece.batch), values=len(piece.batch) * len(self._names))
            yield piece

    def parse_strictly(self, chunk: Chunk) -> pa.RecordBatch | None:
        """None if any row needs care that would change how the others are read."""
        may_have_literal_quotes = self._layout.delimiter in _OFTEN_UNQUOTED and b'"' in chunk.data
        if (
            len(self._names) == 1
            or self._unnamed_tail
            or self._layout.padded_quotes
            or may_have_literal_quotes
        ):
            return None
        # Each part would take all of a dictionary with it.
        types = {name: value_type(kind) for name, kind in self._types().items()}
        table = self._parse(chunk.data, types, self._conversion.style.decimal, quote=True)
        return None if table is None or self._has_filler(batch := single_batch(table)) else batch

    def piece_of(self, batch: pa.RecordBatch, chunk: Chunk) -> Piece:
        return Piece(batch, "csv", partial(self._locate, chunk))

    def _types(self) -> Types:
        types = {name: kind for name in self._names if (kind := self._conversion.text_type(name)) is not None}
        return types or {self._names[0]: pa.string()}

    def _attempt(self, chunk: Chunk, types: Types, decimal: str | None) -> tuple[Chunk, str | None, Piece]:
        return chunk, decimal, self._decode(chunk, types, decimal)

    def _decode(self, chunk: Chunk, types: Types, decimal: str | None) -> Piece:
        if chunk.is_last:
            chunk = self._without_footer(chunk)
        batch = self._by_arrow(chunk, types, decimal)
        if batch is not None and self._has_filler(batch):
            batch = self._by_arrow(Chunk(self._without_filler(chunk.data)), types, decimal)
        if batch is None:
            batch = self._by_python(chunk, types)
        if self._unnamed_tail:
            batch = batch.select([name for name in types if not self._is_padding(name, batch[name])])
        return self.piece_of(batch, chunk)

    def _by_arrow(self, chunk: Chunk, types: Types, decimal: str | None) -> pa.RecordBatch | None:
        data, delimiter = chunk.data, self._layout.delimiter
        if self._layout.padded_quotes or (chunk.is_last and is_in_quotes(data, len(data), delimiter)):
            return None
        quote = not self._has_literal_quotes(chunk)
        table = self._parse(data, types, decimal, quote)
        if table is None:
            table = self._parse(data, dict.fromkeys(types, pa.string()), None, quote)
        if table is None:
            return None
        if len(table) < chunk.line_ends and len(self._names) > 1 and b'"' in data:
            # Lines that are whole rows without their quotes may have been swallowed by a stray quote.
            literal = self._parse(data, {self._names[0]: pa.string()}, None, quote=False)
            if literal is not None and len(literal) > len(table):
                return None
        return single_batch(table)

    def _has_literal_quotes(self, chunk: Chunk) -> bool:
        """Tabs and bars are often written with no quoting. A field such as `"Up" is out` shows it."""
        mark = re.escape(self._layout.delimiter)
        if (
            self._layout.delimiter not in _OFTEN_UNQUOTED
            or not 0 < count_byte(chunk.data, b'"') < 2 * chunk.line_ends
        ):
            return False
        return re.search(f'{mark}"[^"\n]*" ?[^ {mark}"\r\n]'.encode(), chunk.data) is not None

    def _parse(
        self, data: bytes | bytearray, types: Types, decimal: str | None, quote: bool
    ) -> pa.Table | None:
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=self._names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._layout.delimiter,
                    quote_char='"' if quote else False,
                    ignore_empty_lines=len(self._names) > 1,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[*NO_NUMBER, *self._conversion.settings.read.null_values],
                    decimal_point=decimal or ".",
                    check_utf8=not data.isascii(),
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _by_python(self, chunk: Chunk, types: Types) -> pa.RecordBatch:
        Budget().spend(values=chunk.line_ends * len(self._names))  # short rows are padded
        rows = [cells for _, cells in self._rows(chunk)]
        positions = {name: position for position, name in enumerate(self._names)}
        columns = [pa.array([row[positions[name]] for row in rows], pa.string()) for name in types]
        return batch_of(columns, list(types), len(rows))

    def _rows(self, chunk: Chunk) -> Iterator[tuple[int, list[str]]]:
        width, header = len(self._names), list(self._layout.names)
        lines = [line.decode() for line in chunk.data.splitlines(keepends=True)]
        for line, cells in split_rows(lines, self._layout.delimiter, chunk.first_line):
            if width > 1 and (cells == header or not "".join(cells).strip() or cells == ["\x1a"]):
                continue
            if len(cells) < self._least_width or "".join(cells[width:]).strip():
                is_cut = (
                    chunk.is_unfinished and line == chunk.first_line + len(lines) - 1 and len(cells) < width
                )
                raise (CutShortError if is_cut else InputError)(
                    f"line {line} has {len(cells)} fields, not {self._least_width}; mend it, "
                    "or set read.delimiter if the fields are separated by something else"
                )
            yield line, cells + [""] * (width - len(cells))

    def _locate(self, chunk: Chunk, row: int) -> str:
        line, _ = next(islice(self._rows(chunk), row, None), (chunk.first_line, []))
        return f"line {line}"

    def _has_filler(self, batch: pa.RecordBatch) -> bool:
        """Whether some row may be bare delimiters, or the header once more."""
        if len(self._names) == 1:
            return False
        columns = map(batch.column, range(batch.num_columns))
        if any(pa.types.is_floating(column.type) and not column.null_count for column in columns):
            return False
        suspects = None
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            is_filler = _is_empty_or(column, self._headings[name])
            suspects = is_filler if suspects is None else pc.and_(suspects, is_filler)
            if not len(suspects) or not suspects.true_count:
                return False
        return True

    def _without_filler(self, data: bytes | bytearray) -> bytes:
        delimiter = re.escape(self._layout.delimiter)
        header = delimiter.join(f' *"?{re.escape(name)}"? *' for name in self._layout.names)
        filler = f'(?<![^\r\n])(?:(?:[ \t]|{delimiter}|"")++|{header})(?![^\r\n])'
        return re.sub(filler.encode(), b"", data)

    def _without_footer(self, chunk: Chunk) -> Chunk:
        """Without a spreadsheet's row of totals, and the blank lines that would be nulls in a lone column."""
        data, delimiter = chunk.data, self._layout.delimiter
        if len(self._names) == 1:
            return Chunk(data.rstrip() + b"\n" if data.strip() else b"", chunk.first_line, True)
        if not self._may_have_totals or chunk.first_line + chunk.line_ends < 5:
            return chunk
        label = label_of_totals(data, delimiter)
        if not label or data.count(label) > 1:
            return chunk
        start = data.rfind(label)
        cells = data[start:].splitlines()[0].split(delimiter.encode())
        if all(cell.strip(b'" ') for cell in cells[: self._least_width]):
            return chunk
        log.warning("%s: the last row holds totals, and is left out", self._conversion.source)
        return Chunk(data[:start], chunk.first_line)

    def _is_padding(self, name: str, column: pa.Array) -> bool:
        if name not in self._unnamed_tail:
            return False
        return not len(column) or not _is_empty_or(column, "").false_count


def label_of_totals(data: bytes | bytearray, delimiter: str) -> bytes | bytearray | None:
    """The first cell of the last row, if it is a word such as Total."""
    tail = data[-streams.HEAD_BYTES :].rstrip(f" \r\n{delimiter}".encode())
    label = tail[last_line_end(tail) :].partition(delimiter.encode())[0]
    return label if _TOTAL.fullmatch(label.decode(errors="replace").strip('" ')) else None


def _is_empty_or(column: pa.Array, word: str) -> pa.Array:
    if pa.types.is_floating(column.type):
        return column.is_null()
    return map_values(column, lambda text: pc.is_in(pc.utf8_trim_whitespace(text), pa.array(["", word])))


def _distinct(names: list[str]) -> list[str]:
    """Unnamed columns are named by their position, and repeated names are numbered."""
    if all(names) and len(set(names)) == len(names):
        return names
    seen: Counter[str] = Counter()
    distinct = []
    for position, heading in enumerate(names, 1):
        base = name = heading or f"column_{position}"
        while name in seen:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] = 1
        distinct.append(name)
    return distinct
