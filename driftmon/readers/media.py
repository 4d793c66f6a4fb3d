"""The media types of the bodies that can be read."""

from typing import Literal

from driftmon.errors import InputError

Format = Literal["arrow", "parquet", "json", "csv"]
Bytes = bytes | bytearray | memoryview

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"
JSON_LINES = "application/x-ndjson"
JSON = "application/json"
CSV = "text/csv"

MEDIA_TYPES: dict[str, Format] = {
    ARROW: "arrow",
    "application/vnd.apache.arrow.file": "arrow",
    PARQUET: "parquet",
    JSON_LINES: "json",
    "application/jsonl": "json",
    JSON: "json",
    CSV: "csv",
    "text/tab-separated-values": "csv",
}
CONTENT_ENCODINGS = ("identity", "gzip", "zstd")


def format_of(media_type: str) -> Format:
    """The format that a Content-Type header names; its parameters do not matter."""
    try:
        return MEDIA_TYPES[media_type.partition(";")[0].strip().lower()]
    except KeyError:
        raise InputError(f"cannot read {media_type[:100]!r}; send one of {', '.join(MEDIA_TYPES)}") from None
