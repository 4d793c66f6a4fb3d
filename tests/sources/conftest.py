import time

import pytest

from tests.sources.folder import Watched


class Clock:
    """Moves both clocks on, so that waiting takes no time."""

    def __init__(self, monkeypatch):
        self.ahead = 0.0
        monotonic, time_ns = time.monotonic, time.time_ns
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + self.ahead)
        monkeypatch.setattr(time, "time_ns", lambda: time_ns() + int(self.ahead * 1e9))


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def watched(tmp_path, clock, monkeypatch):
    # Listings are paced by their cost, which a busy machine would make a matter of chance.
    monkeypatch.setattr("driftmon.sources.watching._IDLE_SHARE", 1e6)
    return Watched(tmp_path, clock)
