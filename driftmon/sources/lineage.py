"""Which counted file, if any, a new or changed file carries on from."""

from typing import NamedTuple

import pyarrow as pa

from driftmon import times
from driftmon.readers.files import DataFile
from driftmon.readers.reader import Reader
from driftmon.sources.fingerprints import HEAD_LINES, Fingerprints, seam_of
from driftmon.sources.ledger import Ledger, Position
from driftmon.sources.watching import restat

_FEW_ROWS = 8
_TRUNCATED_LATELY = times.MINUTE


class Origin(NamedTuple):
    earlier: Position | None = None
    """What was counted of this file, under whatever name; None if it is new."""
    length: int | None = None
    """How many of its bytes that covers; None if it was counted in another form."""
    in_doubt: bool = False
    """It looks new, but may turn out not to be: a copy before its original goes, or a rewrite under way."""


def trace(new: Fingerprints, ledger: Ledger, reader: Reader) -> Origin:
    file, heads = new.file, new.heads()
    own = ledger.at(file.path)
    in_doubt = False
    if own and _is_eligible(own, new):
        if origin := _follow(own, new, reader):
            return origin
        in_doubt = size_of(file) < own.length and (own.head in heads or len(heads) < HEAD_LINES)
    for other in ledger.alike([new.digest(size_of(file)) or "", *reversed(heads)]):
        if other is own or not other.rows or not _is_eligible(other, new):
            continue
        if holder := _holder(other, file):
            in_doubt = in_doubt or _is_copy(new, other, holder)
        elif origin := _follow(other, new, reader) or _follow_short_copy(other, new):
            return origin
    return Origin(in_doubt=in_doubt)


def size_of(file: DataFile) -> int:
    return file.size or 0


def _is_eligible(earlier: Position, new: Fingerprints) -> bool:
    """Files of a few rows are alike by chance, so there must also be a sign that this is the same one."""
    file = new.file
    if earlier.rows >= _FEW_ROWS or earlier.modified == file.modified or earlier.grown:
        return True
    if earlier.path == file.path:
        return earlier.gone is None
    if new.is_compressed or file.path.startswith(earlier.path) or earlier.path.startswith(file.path):
        return True  # As from `a.csv.tmp` to `a.csv`, and on to `a.csv.1` or `a.csv.gz`.
    return restat(file._replace(path=earlier.path)) is not None  # A rotated log leaves a new one behind.


def _holder(position: Position, file: DataFile) -> DataFile | None:
    """The file at a position's path, if it still holds what was counted."""
    holder = None if position.gone else restat(file._replace(path=position.path))
    if holder is None or position.describes(holder):
        return holder
    with Fingerprints(holder) as current:
        return holder if current.digest(position.length) == position.digest else None


def _is_copy(new: Fingerprints, original: Position, holder: DataFile) -> bool:
    if new.digest(original.length) == original.digest:
        return True
    with Fingerprints(holder) as other:
        if new.is_compressed != other.is_compressed:
            return True
        length = min(size_of(new.file), size_of(holder))
        return new.digest(length) == other.digest(length)


def _follow(earlier: Position, new: Fingerprints, reader: Reader) -> Origin | None:
    if new.digest(earlier.length) == earlier.digest:
        return Origin(earlier, earlier.length)
    if earlier.is_lines and new.is_compressed:
        return Origin(earlier) if new.decompressed_digest(earlier.length) == earlier.digest else None
    if not (earlier.ending and earlier.path.startswith(new.file.path)):
        return None
    # Edited, saved anew with more rows, or decompressed: what follows the last counted rows is new.
    if earlier.is_lines:
        length = new.find_tail(earlier.ending)
        return None if length is None else Origin(earlier, length)
    return Origin(earlier) if _has_seam(new.file, earlier.rows, earlier.ending, reader) else None


def _follow_short_copy(log: Position, new: Fingerprints) -> Origin | None:
    """A log was copied, read a little further, and only then truncated: all of the copy is counted."""
    is_truncated = log.grown and log.is_lines and restat(new.file._replace(path=log.path)) is not None
    is_recent = log.gone is None or times.now() - log.gone < _TRUNCATED_LATELY
    if not (is_truncated and is_recent and new.heads()[HEAD_LINES - 1 :] == [log.head]):
        return None
    digest = new.decompressed_digest(log.length) if new.is_compressed else new.digest(log.length)
    return Origin(log, new.file.size) if digest is None and log.path != new.file.path else None


def _has_seam(file: DataFile, rows: int, seam: str, reader: Reader) -> bool:
    """Whether the file's first `rows` rows end as those that were counted did."""
    wanted = int(seam.partition(":")[0])
    parts, seen = [], 0
    for batch, _ in reader.open(file).rows():
        if seen + batch.num_rows > rows - wanted:
            parts.append(pa.Table.from_batches([batch.slice(0, rows - seen)]))
        seen += batch.num_rows
        if seen >= rows:
            table = pa.concat_tables(parts, promote_options="permissive")
            last = table.slice(table.num_rows - wanted).combine_chunks().to_batches()[0]
            return seam_of(last, wanted) == seam
    return False
