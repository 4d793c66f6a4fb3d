"""One process's rows on their way to a monitor: copied, then counted, then posted, by two threads.

There are two so that counting goes on while a daemon that hangs keeps the other waiting.
"""

import logging
import os
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress

from driftmon.errors import InputError
from driftmon.histograms.panes import PanedProfile
from driftmon.remote import RemoteError
from driftmon.sending.backlog import Backlog
from driftmon.sending.counter import NO_TIME, Counter
from driftmon.sending.destination import Destination, jitter, persist
from driftmon.sending.losses import Losses
from driftmon.sending.recipe import Recipe
from driftmon.text import printable

log = logging.getLogger("driftmon.client")

# About 700 rows of 20 fields: enough to count at batch speed, and too few to keep the GIL for long.
_CHUNK_BYTES = 1 << 18
_BACKLOG_BYTES = 64 << 20
_FIRST_ANSWER_SECONDS = 2

# A fork waits for counting to pause, or the child could inherit a held lock, such as the compiler's.
_COUNTING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_COUNTING.acquire, after_in_parent=_COUNTING.release, after_in_child=_COUNTING.release
    )


class Outbox:
    def __init__(self, destination: Destination, interval: float, losses: Losses) -> None:
        self.backlog = Backlog()
        self._destination = destination
        self._losses = losses
        self._counter = Counter(losses.add)
        self._unconfirmed: tuple[PanedProfile, str] | None = None
        self._posting = threading.Lock()
        self._chunk_ready = threading.Event()
        self._has_asked = threading.Event()
        self._closed = threading.Event()
        self._is_reachable = True
        self._threads = [
            _start("driftmon-count", self._keep_counting),
            _start("driftmon-post", lambda: self._keep_posting(interval)),
        ]

    def keep_up(self) -> None:
        """Call after adding to the backlog. A caller that outruns the counting thread counts the excess."""
        waiting = self.backlog.nbytes
        if waiting > self._idle_bytes and not self._chunk_ready.is_set():
            self._chunk_ready.set()
        if waiting > _BACKLOG_BYTES:
            self._count(leaving=_BACKLOG_BYTES)

    def flush(self, seconds: float) -> bool:
        try:
            persist(self._deliver, seconds)
        except RemoteError as error:
            self._report_outage(error)
            return False
        return True

    def close(self, seconds: float) -> bool:
        self._closed.set()
        self._chunk_ready.set()
        self.flush(seconds)
        for thread in self._threads:
            thread.join()
        unconfirmed = self._unconfirmed[0].rows if self._unconfirmed else 0
        left = self.backlog.rows + self._counter.rows + unconfirmed
        self._losses.add(left, "the client closed before the daemon confirmed them")
        self._losses.report()
        return not left

    def _keep_counting(self) -> None:
        while not self._closed.is_set():
            self._chunk_ready.wait()
            self._chunk_ready.clear()
            self._count(leaving=self._idle_bytes)

    @property
    def _idle_bytes(self) -> int:
        """How much backlog is left alone. While there is room, rows wait for the monitor's recipe."""
        return _BACKLOG_BYTES - 8 * _CHUNK_BYTES if self._counter.is_guessing else _CHUNK_BYTES

    def _keep_posting(self, interval: float) -> None:
        with suppress(RemoteError):
            self._fetch_recipe()
        self._has_asked.set()
        while not self._closed.wait(jitter(interval)):
            try:
                if not self.flush(0):
                    with _COUNTING:
                        self._counter.trim()
            except Exception:
                log.exception("%s: posting failed", self._destination.monitor)

    def _fetch_recipe(self) -> Recipe:
        recipe = self._destination.fetch_recipe()
        with _COUNTING:
            self._counter.follow(recipe)
        return recipe

    def _count(self, leaving: int) -> None:
        """Count what is in the backlog now, however fast more comes."""
        if self._counter.is_guessing:
            # A first frame can overflow the backlog before even a healthy daemon has answered.
            self._has_asked.wait(_FIRST_ANSWER_SECONDS)
            self._has_asked.set()
        end = self.backlog.bytes_added - leaving
        while True:
            with _COUNTING:
                if self.backlog.bytes_taken >= end:
                    return
                self._counter.count(self.backlog.take(_CHUNK_BYTES))

    def _deliver(self) -> None:
        """Post all that was logged before this call."""
        with self._posting:
            with _COUNTING:
                if not (self.backlog.nbytes or self._counter.rows or self._unconfirmed):
                    return
            recipe = self._fetch_recipe()
            self._post_unconfirmed(recipe)
            self._count(leaving=0)
            has_more = True
            while has_more:
                with _COUNTING:
                    self._unconfirmed = self._counter.take(), uuid.uuid4().hex
                    has_more = self._counter.rows > 0
                self._post_unconfirmed(recipe)

    def _post_unconfirmed(self, recipe: Recipe) -> None:
        """A post without an answer may have been counted, so it is repeated as it was, under the same key."""
        if self._unconfirmed is None:
            return
        counted, key = self._unconfirmed
        try:
            self._losses.add(self._destination.post(counted, key, recipe), NO_TIME)
        except InputError as error:
            self._losses.add(counted.rows, error)
        self._unconfirmed = None
        self._is_reachable = True

    def _report_outage(self, error: RemoteError) -> None:
        if self._is_reachable:
            log.warning(
                "%s: keeping counts to post later: %s", self._destination.monitor, printable(str(error))
            )
        self._is_reachable = False


def _start(name: str, work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread
