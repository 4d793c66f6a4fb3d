"""Which format and compression bytes are in, by how they start and what their file is called."""

import re

from driftmon.errors import InputError
from driftmon.readers.errors import CutShortError
from driftmon.readers.media import Bytes, Format

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"ARROW1": "arrow", b"\xff\xff\xff\xff": "arrow"}
# With the bytes that follow a magic, lest a column that is named PAR1 pass for one.
_BINARY_STARTS = (b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff")
_FOREIGN = {
    rb"PK\x03\x04": "a zip archive or a spreadsheet",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet",
    rb"BZh\d1AY|\xfd7zXZ|\x04\x22\x4d\x18": "compressed, but not with gzip or zstd",
    rb"\x89DMP\r\n": "a saved profile, which holds no rows",
    rb"Obj\x01": "an Avro file",
    rb"SQLite format 3\x00": "a database",
}
_FOREIGN_START = re.compile(b"|".join(b"(%b)" % signature for signature in _FOREIGN))
_EXTENSION = re.compile(r"\.(parquet|arrow|arrows|feather|csv|tsv|json|jsonl|ndjson)(\.gz|\.zst)?$", re.I)
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*(["}]|$)|\[\s*([{\]]|$))')


def codec_of(head: bytes) -> str | None:
    return next((codec for magic, codec in _CODECS.items() if head.startswith(magic)), None)


def has_magic(head: bytes) -> bool:
    return head.startswith(tuple(_MAGIC))


def require_text(body: Bytes) -> None:
    """Of a body that was said to be CSV or JSON."""
    head = bytes(body[:16])
    if codec_of(head):
        raise InputError("the body is compressed; say so in the Content-Encoding header")
    if head.startswith(_BINARY_STARTS):
        name = str(binary_format(head, "")).title()
        raise InputError(f"this is {name}, not text; say so in the Content-Type, or the format of its source")


def binary_format(head: bytes, name: str) -> Format | None:
    """Parquet or Arrow by its first bytes; None for text."""
    for magic, found in _MAGIC.items():
        if head.startswith(magic):
            return found
    if (foreign := _FOREIGN_START.match(head)) and foreign.lastindex:
        description = list(_FOREIGN.values())[foreign.lastindex - 1]
        raise InputError(f"this is {description}; save it as Parquet, Arrow, CSV or JSON")
    if (extension := _extension(name)) in ("parquet", "arrow", "arrows", "feather"):
        failure = CutShortError if any(magic.startswith(head) for magic in _MAGIC) else InputError
        raise failure(f"does not start as .{extension} files do")
    return None


def text_format(head: bytes, name: str) -> Format:
    extension = _extension(name)
    is_json = "json" in extension or (extension not in ("csv", "tsv") and _JSON_START.match(head))
    return "json" if is_json else "csv"


def is_named_as_text(name: str) -> bool:
    """And not as compressed."""
    return name.lower().endswith((".csv", ".tsv", ".json", ".jsonl", ".ndjson"))


def _extension(name: str) -> str:
    found = _EXTENSION.search(name[-16:])
    return found[1].lower() if found else ""
