"""Bytes and files to Arrow batches."""
