import pytest

from driftmon.readers import streams
from tests.readers.reading import read_location


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def read(content, name="data", using=None, **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_location(path, using, **settings)

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    """So that a small file has many chunks."""
    monkeypatch.setattr(streams, "CHUNK_BYTES", 20_000)
