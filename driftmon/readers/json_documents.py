"""JSON records by Python's parsers: objects, bare or in arrays, laid out in any way."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from driftmon.errors import InputError
from driftmon.readers.budget import check_value, too_deep
from driftmon.readers.chunks import Chunk
from driftmon.readers.errors import CutShortError

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_DECODER = json.JSONDecoder()

Record = dict[str, Any]


def parse_records(chunk: Chunk) -> list[Record]:
    try:
        if chunk.data.startswith(b"["):
            records = orjson.loads(chunk.data)
        else:
            records = [orjson.loads(line) for line in chunk.data.splitlines() if line]
        if set(map(type, records)) <= {dict}:
            return list(records)
    except orjson.JSONDecodeError:
        pass
    parts = parse_documents(iter([chunk.data.decode()]), chunk.first_line)
    return [record for records, _ in parts for record in records]


def locate_record(chunk: Chunk, row: int) -> str:
    parts = parse_documents(iter([chunk.data.decode()]), chunk.first_line)
    return name_line([line for _, lines in parts for line in lines], row)


def name_line(lines: Sequence[int], row: int) -> str:
    return f"line {lines[row]}"


def parse_documents(blocks: Iterator[str], line: int = 1) -> Iterator[tuple[list[Record], list[int]]]:
    """With the line that each record starts on."""
    parser, text = _DocumentParser(line), ""
    for block, is_last in _marking_last(blocks):
        text += block
        records, lines, used = parser.parse(text, is_last)
        text = text[used:]
        check_value(len(text), f"line {parser.line}: a record")
        if records:
            yield records, lines


def _marking_last(blocks: Iterator[str]) -> Iterator[tuple[str, bool]]:
    block = next(blocks, "")
    for following in blocks:
        yield block, False
        block = following
    yield block, True


class _DocumentParser:
    _NEXT = {  # noqa: RUF012
        ("outside", "{"): "outside", ("outside", "["): "opened",
        ("opened", "{"): "after", ("opened", "]"): "outside",
        ("after", ","): "comma", ("after", "]"): "outside", ("comma", "{"): "after",
    }  # fmt: skip

    def __init__(self, line: int) -> None:
        self.line = line
        self._state = "outside"

    def parse(self, text: str, is_last: bool) -> tuple[list[Record], list[int], int]:
        """The whole records in the text, their lines, and how much of the text is used up."""
        records, lines = [], []
        position = counted = 0
        while True:
            position = _SPACE.match(text, position).end()  # type: ignore[union-attr]
            self.line += text.count("\n", counted, position)
            counted = position
            if position == len(text):
                break
            state = self._NEXT.get((self._state, text[position]))
            if state is None:
                raise InputError(f"line {self.line}: expected a JSON object, one for each row")
            if text[position] != "{":
                position += 1
            elif parsed := self._record(text, position, is_last):
                record, position = parsed
                records.append(record)
                lines.append(self.line)
            else:
                break
            self._state = state
        if is_last and self._state != "outside":
            raise CutShortError(f"line {self.line}: the JSON array is cut short")
        return records, lines, position

    def _record(self, text: str, position: int, is_last: bool) -> tuple[Record, int] | None:
        try:
            return _DECODER.raw_decode(text, position)
        except RecursionError:
            raise too_deep() from None
        except json.JSONDecodeError as error:
            # Only a failure in the last token can be for want of more text.
            ran_out = error.msg.startswith("Unterminated string") or error.pos > len(text) - len("-Infinity")
            if ran_out and not is_last:
                return None
            is_whole_line = (
                self._state == "outside" and text[-1] in "\r\n" and text[position + 1] not in "\r\n"
            )
            failure = CutShortError if ran_out and not is_whole_line else InputError
            raise failure(f"line {self.line}: not valid JSON: {error.msg.removesuffix(' at')}") from None
