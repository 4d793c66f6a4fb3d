"""From the bytes of a file or a body to pieces, by the decoder for their format."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from driftmon.errors import InputError, LimitError
from driftmon.readers import arrow_ipc, quoting, signatures, streams
from driftmon.readers.ahead import jobs_ahead
from driftmon.readers.budget import Budget
from driftmon.readers.chunks import Chunk, last_line_end, split_records, whole_records
from driftmon.readers.conversion import Conversion
from driftmon.readers.delimited import DelimitedDecoder, label_of_totals
from driftmon.readers.errors import NoHeaderError
from driftmon.readers.excerpts import Excerpt, parse_together
from driftmon.readers.files import DataFile
from driftmon.readers.joining import join_alike
from driftmon.readers.json_text import JsonDecoder, is_line_based
from driftmon.readers.layout import Layout, detect_layout, layout_like
from driftmon.readers.media import Bytes, Format
from driftmon.readers.rows import Piece
from driftmon.readers.settings import ReadSettings
from driftmon.readers.streams import Content, Fetched
from driftmon.readers.untrusted_arrow import read_arrow

_KEEP_LINE_ENDS = "keep its line ends, as curl's --data-binary does"

RecordsEnd = Callable[[bytes | bytearray], int]


class Decoder:
    """Safe to share between threads."""

    def __init__(self, settings: ReadSettings) -> None:
        self._settings = settings
        self._json = JsonDecoder()
        self._json_of_excerpts = JsonDecoder()
        """Apart, lest what tiny files hold widen the types that larger ones are read with."""
        self._repeats: dict[str, bool] = {}
        self._recent: list[tuple[bytes, Layout]] = []
        """Heads and their layouts, the latest first: each thread asks twice about its file."""

    def file(
        self,
        file: DataFile,
        fetched: Fetched | None,
        conversion: Conversion,
        start: int = 0,
        end: int | None = None,
    ) -> Iterator[Piece]:
        content = streams.open_content(file, fetched)
        with content.stream:
            if not content.head:
                return
            if binary := signatures.binary_format(content.head, file.path):
                yield from _numbered(self._binary_file(binary, content, conversion))
                return
            text = self._as_utf8(content)
            if signatures.text_format(text.head, file.path) == "csv":
                layout = self._layout(text.head[:end], conversion)
                yield from _delimited(text, layout, conversion, start, end, None)
            elif is_line_based(text.head):
                yield from self._json.lines(_chunks(text, last_line_end, start, end))
            else:
                yield from self._json.documents(text.stream)

    def records_end(
        self, file: DataFile, fetched: Fetched | None, conversion: Conversion, start: int, most: int
    ) -> int | None:
        content = streams.open_content(file, fetched)
        with content.stream:
            head = content.head
            if not content.seekable or not streams.is_utf8(self._settings.encoding):
                return None
            if head and signatures.binary_format(head, file.path):
                return None
            find_end: RecordsEnd = last_line_end
            if signatures.text_format(head, file.path) == "json":
                if not is_line_based(head):
                    return None
            elif layout := self._layout(
                head if len(head) == streams.HEAD_BYTES else head[: find_end(head)], conversion
            ):
                find_end = partial(quoting.records_end, delimiter=layout.delimiter)
            else:
                return start
            return start + whole_records(content.stream, find_end, start, most)

    def excerpt(self, file: DataFile, text: bytes, conversion: Conversion) -> Excerpt | None:
        """Of a file's first bytes, up to `records_end`."""
        if signatures.text_format(text, file.path) == "json":
            # A lone record may be a table saved column by column, which only Python's parser looks for.
            has_several = 0 <= text.find(b"\n") < len(text) - 1
            return Excerpt(Chunk(text), None, conversion) if has_several else None
        layout = self._layout(text, conversion)
        if layout is None or label_of_totals(text, layout.delimiter):
            return None
        return Excerpt(Chunk(text[len(layout.preamble) :], layout.first_line), layout, conversion)

    def excerpts(self, excerpts: Sequence[Excerpt]) -> Iterator[tuple[int, Piece]]:
        return parse_together(excerpts, self._json_of_excerpts)

    def body(self, body: Bytes, kind: Format, conversion: Conversion, budget: Budget) -> Iterator[Piece]:
        if kind == "arrow":
            return _numbered(arrow_ipc.joined(read_arrow([body], budget)))
        if kind == "parquet":
            from driftmon.readers.untrusted_parquet import read_parquet

            return _numbered(read_parquet(body, budget))
        if kind == "json":
            return self._json.body(body, budget)
        text = self._as_utf8(_content_of(body))
        try:
            layout = self._layout(text.head, conversion)
        except (NoHeaderError, LimitError) as error:
            if not last_line_end(text.head):
                error.args = (f"{error}; or, if this one line should be several, {_KEEP_LINE_ENDS}",)
            raise
        return _delimited(text, layout, conversion, 0, None, budget)

    def bodies(self, bodies: Sequence[bytes], kind: Format, budget: Budget) -> Iterator[Piece]:
        if kind == "json":
            return self._json.bodies(bodies, budget)
        return _numbered(arrow_ipc.joined(read_arrow(bodies, budget)))

    def bodies_in_runs(
        self, bodies: Sequence[bytes], kind: Format, conversion: Conversion, budget: Budget
    ) -> Iterator[Callable[[Conversion], Iterator[Piece]]]:
        """What decodes each body, or each run of CSV bodies that are laid out alike."""
        if kind != "csv" or len(bodies) == 1 or not streams.is_utf8(self._settings.encoding):
            yield from (partial(self.body, body, kind, budget=budget) for body in bodies)
            return
        # Not detected anew once they are joined: a first row that has others below it may pass for a header.
        for table, layout in join_alike(
            bodies, lambda body: self._layout(_content_of(body).head, conversion)
        ):
            yield partial(_delimited, _content_of(table), layout, start=0, end=None, budget=budget)

    def _binary_file(
        self, kind: Format, content: Content, conversion: Conversion
    ) -> Iterator[pa.RecordBatch]:
        if kind == "arrow" and not content.head.startswith(arrow_ipc.FILE_MAGIC):
            return arrow_ipc.joined(arrow_ipc.read_streams(content.stream))
        # These formats are read from their end.
        source = content.stream if content.seekable else pa.BufferReader(streams.read_all(content.stream))
        if kind == "arrow":
            return arrow_ipc.joined(arrow_ipc.read_file(source))
        from driftmon.readers import parquet

        return parquet.read_file(source, lambda name: conversion.roles.of(name).is_needed, self._repeats)

    def _as_utf8(self, content: Content) -> Content:
        if streams.is_utf8(self._settings.encoding):
            return content
        stream = pa.transcoding_input_stream(content.stream, self._settings.encoding, "utf-8")
        head, stream = streams.peek(stream, seekable=False)
        return Content(stream, head, content.codec, seekable=False)

    def _layout(self, head: bytes, conversion: Conversion) -> Layout | None:
        """Files and requests mostly repeat the last header, and working it out costs thousands of rows."""
        recent = self._recent
        if layout := next((layout for seen, layout in recent if seen is head), None):
            return layout
        layout = layout_like(recent[0][1], head, self._settings) if recent else None
        if layout := layout or detect_layout(head, self._settings, conversion.known_names()):
            self._recent = [(head, layout), *recent[: jobs_ahead()]]
        return layout


def _content_of(body: Bytes) -> Content:
    signatures.require_text(body)
    return Content(pa.BufferReader(body), bytes(body[: streams.HEAD_BYTES]), None, True)


def _delimited(
    text: Content,
    layout: Layout | None,
    conversion: Conversion,
    start: int,
    end: int | None,
    budget: Budget | None,
) -> Iterator[Piece]:
    if layout is None:
        return iter(())
    if budget and layout.preamble == text.head and text.head.splitlines() == [text.head]:
        raise InputError(
            f"the body is a header with no line end and no row; {_KEEP_LINE_ENDS}, "
            "or set read.names if it has no header"
        )
    find_end = partial(quoting.records_end, delimiter=layout.delimiter)
    line = layout.first_line if start <= len(layout.preamble) else 1
    chunks = _chunks(text, find_end, max(start, len(layout.preamble)), end, line)
    return DelimitedDecoder(layout, conversion, is_whole_file=end is None and budget is None).decode(
        chunks, budget
    )


def _chunks(
    text: Content, find_end: RecordsEnd, start: int, end: int | None, line: int = 1
) -> Iterator[Chunk]:
    streams.skip(text.stream, start, text.seekable)
    if text.seekable:
        end = text.stream.size() if end is None else min(end, text.stream.size())
    return split_records(text.stream, find_end, sys.maxsize if end is None else max(end - start, 0), line)


def _numbered(batches: Iterable[pa.RecordBatch]) -> Iterator[Piece]:
    before = 0
    for batch in batches:
        yield Piece(batch, locate=partial(_name_row, before))
        before += len(batch)


def _name_row(before: int, row: int) -> str:
    return f"row {before + row + 1}"
