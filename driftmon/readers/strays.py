"""Words where numbers or dates belong. A few are strays; a lasting run means that the column has turned."""

import logging
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftmon.readers.arrays import count_present, first_true
from driftmon.readers.errors import quoted
from driftmon.readers.memory import Memory
from driftmon.readers.rows import Piece

log = logging.getLogger(__name__)

# A column has turned once its words lead by this many, so a few requests of one row do not turn it.
_TURNING_LEAD = 20
_MOST_LEANING = 10_000
_MOST_REPORTED = 5


class Strays:
    """Those of one file or body."""

    def __init__(self, memory: Memory, source: str, is_file: bool) -> None:
        self._memory = memory
        self._source = source
        self._is_file = is_file
        self._found: dict[str, tuple[int, Piece, int]] = {}
        self.is_first_piece = True

    def lean(self, name: str, words: int, values: int) -> bool:
        """Tally a column's words against its values; whether the words now have a lasting lead."""
        leaning = self._memory.leaning
        lead = min(leaning.pop(name, 0) + words - values, 2 * _TURNING_LEAD)
        if len(leaning) >= _MOST_LEANING:
            leaning.clear()
        if lead > 0:
            leaning[name] = lead
        return lead >= _TURNING_LEAD

    def has_turned(self, name: str, text: pa.Array, values: pa.Array) -> bool:
        words, present = values.null_count - text.null_count, count_present(values)
        # A file speaks for itself however short it is; a body is a sliver of a stream.
        is_plain_to_see = self._is_file and self.is_first_piece and words > present
        return (self.lean(name, words, present) or is_plain_to_see) and words > 0

    def note(self, name: str, text: pa.Array, values: pa.Array, piece: Piece) -> None:
        if words := values.null_count - text.null_count:
            first = first_true(pc.and_not(text.is_valid(), values.is_valid())) or 0
            count, first_piece, first_row = self._found.get(name, (0, piece, first))
            self._found[name] = (count + words, first_piece, first_row)

    def report(self) -> None:
        if not self._found:
            return
        self._memory.inputs_with_strays += 1
        # Requests never stop coming, so only the 1st, 2nd, 4th, 8th and so on are logged.
        if not self._is_file and self._memory.inputs_with_strays.bit_count() > 1:
            return
        for name, (count, piece, row) in islice(self._found.items(), _MOST_REPORTED):
            amount = f"{count:,} unreadable value" + "s" * (count > 1)
            message = "%s: column %s has %s, counted as missing; the first is in %s"
            log.warning(message, self._source, quoted(name), amount, piece.locate(row))
        if (more := len(self._found) - _MOST_REPORTED) > 0:
            log.warning("%s: so have %d more columns", self._source, more)


def find_turns(text: pa.Array, values: pa.Array) -> list[int]:
    """The rows at which long runs of words begin and end, if the column has both those and values."""
    words = values.null_count - text.null_count
    if words < _TURNING_LEAD or not count_present(values):
        return []
    rows = np.flatnonzero(text.is_valid())
    is_word = np.asarray(values.is_null())[rows]
    starts, ends = np.flatnonzero(np.diff(is_word, prepend=False, append=False)).reshape(-1, 2).T
    longest = np.argmax(ends - starts)
    # Words that mostly lie elsewhere only happen to run together here.
    if ends[longest] - starts[longest] < max(_TURNING_LEAD, 0.9 * words):
        return []
    return [int(rows[edge]) for edge in (starts[longest], ends[longest]) if 0 < edge < len(rows)]
