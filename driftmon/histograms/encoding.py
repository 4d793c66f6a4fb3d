"""The bytes of a profile, as in a .dmp file. docs/profiles.md describes the format.

Decoding trusts nothing: sizes are checked before memory is taken, and every record before a kernel merges it.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from pydantic import Field, TypeAdapter

from driftmon import limits
from driftmon.errors import InputError, LimitError
from driftmon.histograms.accumulator import UNDATED
from driftmon.histograms.counts import SEGMENT_CAP, Counts, Total, copy_records
from driftmon.histograms.grid import Grid
from driftmon.histograms.jobs import JOINT, NUMBER, TEXT
from driftmon.histograms.joints import FIRST_AXIS, SECOND_AXIS
from driftmon.histograms.layout import FORMS, KNOWN_LAYOUTS, Layout, Origin, Slot, layout_of
from driftmon.histograms.loss import is_sound_loss
from driftmon.histograms.plan import Plan, plan_from_text
from driftmon.histograms.selection import without_presence
from driftmon.histograms.unpacking import MOST_VALUES, check_records
from driftmon.histograms.workspace import workspace
from driftmon.settings import TimeZone

MAGIC = b"\x89DMP\r\n"
VERSION = 2
"""Version 1 lacks only the role `presence`, and so is read in the same way."""

_HEADER = struct.Struct("<6sHIQQ")
"""Magic, version, CRC-32 of all that follows it, and the unpacked sizes of the index and the body."""
_CHECKED_FROM = 12
_INDEX_BYTES = 64 << 20
_SETTINGS_BYTES = 1 << 20
_JOINT_FORMS = range(JOINT, (JOINT | FIRST_AXIS | SECOND_AXIS) + 1)
_SINGLE_FORMS = {"column": tuple(FORMS.values()), "presence": (NUMBER,)}
_YEAR_1, _YEAR_9999 = -62_135_596_800_000_000, 253_370_764_800_000_000
_WIDE_SUMS = ("model", "token_squares", "token_cubes")
_LONGEST_PANE = 1 << 55

_Count = Annotated[int, Field(ge=0, le=MOST_VALUES)]
# As text, because the sums of fixed-point losses can pass 64 bits.
_Amount = Annotated[str, Field(pattern=r"^-?[0-9]{1,30}$")]


class _Part(NamedTuple):
    """The index's entry for a pane or, with `segment`, for a segment of the pane before it."""

    start: Annotated[int, Field(ge=_YEAR_1, le=_YEAR_9999)] | None
    segment: tuple[str, str] | None
    rows: _Count
    layout: _Count
    sums: list[tuple[Total, _Amount]]


class _Index(NamedTuple):
    settings: Annotated[str, Field(max_length=_SETTINGS_BYTES)]
    grid: tuple[Annotated[int, Field(gt=0, le=_LONGEST_PANE)], TimeZone] | None
    layouts: list[str]
    parts: list[_Part]


class Contents(NamedTuple):
    plan: Plan
    grid: Grid | None
    panes: Mapping[int, Counts]


def encode(contents: Contents, version: int = VERSION) -> bytes:
    panes = contents.panes
    if version == 1:
        panes = {start: without_presence(counts) for start, counts in panes.items()}
    layouts: dict[Layout, int] = {}
    parts, sizes, packed = [], [], []
    for start, segment, counts in _walk(panes):
        sums = [(total, str(amount)) for total, amount in counts.sums.items()]
        parts.append((start, segment, counts.rows, layouts.setdefault(counts.layout, len(layouts)), sums))
        sizes.append(counts.records.sizes)
        packed.append(counts.records.packed[: counts.records.sizes.sum()])
    grid = contents.grid and (contents.grid.every, contents.grid.zone)
    index = orjson.dumps((contents.plan.text, grid, [layout.text.decode() for layout in layouts], parts))
    offsets = np.concatenate([[0], *sizes]).cumsum().astype("<i8")
    pieces = [np.frombuffer(index, np.uint8), offsets.view(np.uint8), *packed]
    body_size = sum(map(len, pieces))
    # Refused now, while the rows are still at hand, rather than by whoever opens it.
    _require_within_limits(len(index), body_size)
    # Wide profiles are megabytes. NumPy, Arrow and a join of `bytes` all copy them without the GIL.
    body = np.concatenate(pieces, out=np.frombuffer(pa.allocate_buffer(body_size), np.uint8))
    rest = struct.pack("<QQ", len(index), body_size), pa.compress(body, "zstd", asbytes=True)
    checksum = zlib.crc32(rest[1], zlib.crc32(rest[0]))
    return b"".join([MAGIC, struct.pack("<HI", version, checksum), *rest])


def _walk(panes: Mapping[int, Counts]) -> Iterator[tuple[int | None, tuple[str, str] | None, Counts]]:
    for start, counts in sorted(panes.items()):
        yield None if start == UNDATED else start, None, counts
        for by, segments in counts.segments.items():
            for name, segment in segments.items():
                yield None, (by, name), segment


def decode(data: bytes) -> Contents:
    if len(data) < _HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise InputError("this is not a driftmon profile")
    _, version, checksum, index_size, body_size = _HEADER.unpack_from(data)
    if not 1 <= version <= VERSION:
        raise InputError(
            f"the profile has format version {version}, and this driftmon reads versions 1 to {VERSION}"
        )
    if zlib.crc32(memoryview(data)[_CHECKED_FROM:]) != checksum:
        raise InputError("the profile is damaged or cut short: its checksum does not match")
    _require_within_limits(index_size, body_size)
    try:
        body = pa.decompress(memoryview(data)[_HEADER.size :], body_size, "zstd", asbytes=True)
        return _decode_body(_adapter(_Index).validate_json(body[:index_size]), memoryview(body)[index_size:])
    except (ValueError, OSError, pa.ArrowException) as error:
        raise InputError(f"the profile is damaged: {str(error).splitlines()[0][:200]}") from error


def _require_within_limits(index_size: int, body_size: int) -> None:
    if body_size > limits.DECODED_BYTES or index_size > _INDEX_BYTES:
        raise LimitError(
            f"the profile unpacks to more than {limits.DECODED_BYTES >> 20} MiB, or its index to more than "
            f"{_INDEX_BYTES >> 20} MiB; count it in longer panes, in several parts, or with fewer segments"
        )


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _decode_body(index: _Index, buffers: memoryview) -> Contents:
    plan, grid = plan_from_text(index.settings), index.grid and Grid(*index.grid)
    layouts = [KNOWN_LAYOUTS.get(text.encode()) or _decode_layout(text) for text in index.layouts]
    _require(all(part.layout < len(layouts) for part in index.parts), "a part has no layout")
    count = sum(len(layouts[part.layout].slots) for part in index.parts)
    _require(8 * count < len(buffers), "it has too few records")
    offsets = np.frombuffer(buffers, "<i8", count + 1).astype(np.int64)
    packed = np.frombuffer(buffers[offsets.nbytes :], np.uint8)
    _require(offsets[0] == 0 and offsets[-1] == len(packed), "its records do not fill it")
    _require((offsets[1:] >= offsets[:-1]).all(), "its records overlap")
    addresses, sizes = offsets[:-1] + packed.ctypes.data, offsets[1:] - offsets[:-1]

    panes: dict[int, Counts] = {}
    segments: dict[str, dict[str, Counts]] = {}
    first = 0
    for part in index.parts:
        layout = layouts[part.layout]
        mine = slice(first, first := first + len(layout.slots))
        sums = {total: int(amount) for total, amount in part.sums}
        counts = Counts(part.rows, layout, copy_records(addresses[mine], sizes[mine].copy()), sums, {})
        _check_counts(counts)
        if part.segment:
            by, name = part.segment
            _require(panes and by in plan.settings.segments, "a segment belongs to nothing")
            _require(name not in segments.setdefault(by, {}), "a segment comes twice")
            segments[by][name] = counts
            _require(len(segments[by]) <= SEGMENT_CAP, "it has too many segments")
        else:
            start, segments = UNDATED if part.start is None else part.start, {}
            _require(start not in panes, "a pane comes twice")
            panes[start] = counts._replace(segments=segments)
    if starts := [start for start in panes if start != UNDATED]:
        _require(grid and grid.floor_all(np.array(starts)).tolist() == starts, "its panes are off their grid")
    return Contents(plan, grid, panes)


def _decode_layout(text: str) -> Layout:
    origins, slots = _adapter(tuple[dict[str, Origin], list[Slot]]).validate_json(text)
    for role, form, columns in slots:
        forms, width = (_SINGLE_FORMS[role], 1) if role in _SINGLE_FORMS else (_JOINT_FORMS, 2)
        _require(form in forms and len(columns) == width, "a record is of nothing")
    _require(len(set(slots)) == len(slots), "a record comes twice")
    _require(all(len(name) <= limits.NAME_BYTES + 8 for name in origins), "a column's name is too long")
    _require(all(len(origin.parents) <= limits.NESTING for origin in origins.values()), "it nests too deep")
    return layout_of(origins, slots)


def _check_counts(counts: Counts) -> None:
    layout, records, sums = counts.layout, counts.records, counts.sums
    values = check_records(workspace(), layout.forms, records.addresses, records.sizes).tolist()
    _require(min(values, default=0) >= 0, "a histogram is not sound")
    for (what, _), amount in sums.items():
        least = -counts.rows if what == "extra_rows" else 1
        _require(least <= amount and (what in _WIDE_SUMS or amount <= MOST_VALUES), "a sum is out of range")
    _require(is_sound_loss(sums), "its loss does not add up")
    if sums or max(values, default=0) > counts.rows:
        for (_, form, (name, *_)), found in zip(layout.slots, values, strict=True):
            if form == TEXT:
                # Each row with a token adds at least its tokens to their squares.
                _require(found <= sums.get(("token_squares", name), 0), "it has tokens without rows")
                _require(("text_rows", name) in sums or not found, "it has tokens without text")
                found = sums.get(("text_rows", name), 0)
            rows = counts.rows + sums.get(("extra_rows", name), 0) + sums.get(("elements", name), 0)
            _require(found <= rows or (form >= JOINT and sums), "a column has more values than rows")
