"""Limits on input, set above what real data needs. docs/operating.md lists them."""

BODY_BYTES = 256 << 20
QUEUED_BYTES = 384 << 20
KEY_BYTES = 256
DECODED_BYTES = 512 << 20
REQUEST_ROWS = 50_000_000
REQUEST_PANES = 100_000
NESTING = 32
COLUMNS = 5_000
NAME_BYTES = 1_024
VALUE_BYTES = 16 << 20
SERIES = 100_000
