"""A monitor's HTTP uploads. Those that wait together are decoded, counted and committed together."""

import asyncio
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from driftmon.daemon.delivery import Delivery
from driftmon.daemon.keeper import Keeper
from driftmon.errors import DriftmonError, InputError, StoreError
from driftmon.histograms.threads import sparing
from driftmon.readers.rows import Rows
from driftmon.sources.sifting import sift
from driftmon.web.service import PROFILE_TYPE, Upload

_SMALL_BYTES = 256 << 10
_GROUP_BYTES = 8 << 20
_GATHER_SECONDS = 0.005
# A body may decode to hundreds of megabytes, so all monitors take turns with those that are not small.
_LARGE_TURN = threading.Lock()


class _Waiting(NamedTuple):
    upload: Upload
    answer: asyncio.Future[bool]


class Intake:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._queue: deque[_Waiting] = deque()
        self._wake = threading.Event()
        self._closing = False
        self._door = threading.Lock()  # Nothing joins the queue once the worker may have left.
        self._senders = 1
        self._gathering: asyncio.TimerHandle | None = None
        self.working = threading.Lock()
        """Held from decoding to commit; whoever takes it can change the settings safely."""
        self._thread = threading.Thread(target=self._work, name="intake", daemon=True)
        self._thread.start()

    async def submit(self, upload: Upload) -> bool:
        loop = asyncio.get_running_loop()
        waiting = _Waiting(upload, loop.create_future())
        with self._door:
            if self._closing:
                raise StoreError("this monitor has stopped")
            self._queue.append(waiting)
        # A commit costs about the same for one small upload as for many, so wait a moment for the others.
        if len(self._queue) >= self._senders or len(upload.body) > _SMALL_BYTES:
            self._start_group()
        elif self._gathering is None:
            self._gathering = loop.call_later(_GATHER_SECONDS, self._start_group)
        try:
            return await waiting.answer
        finally:
            del waiting  # A refusal's traceback holds this frame, and would hold itself and the body with it.

    def _start_group(self) -> None:
        if self._gathering:
            self._gathering.cancel()
        self._gathering = None
        self._wake.set()

    def close(self) -> None:
        with self._door:
            self._closing = True
        self._wake.set()
        self._thread.join()

    def _work(self) -> None:
        while self._queue or not self._closing:
            if not self._closing:
                self._wake.wait()
            self._wake.clear()
            waiting = len(self._queue)
            while waiting > 0:
                waiting -= self._answer(self._take_group())

    def _take_group(self) -> list[_Waiting]:
        """Uploads from the head of the queue, no two with one key."""
        group: list[_Waiting] = []
        keys: set[str | None] = set()
        size = 0
        while self._queue and size < _GROUP_BYTES:
            upload = self._queue[0].upload
            if upload.key is not None and upload.key in keys:
                break
            group.append(self._queue.popleft())
            keys.add(upload.key)
            size += len(upload.body)
        return group

    def _answer(self, group: list[_Waiting]) -> int:
        # While others are sending, a core is left to the event loop, for their bodies and for scrapes.
        with self.working, sparing(int(self._senders > 1)):
            outcomes = self._outcomes([waiting.upload for waiting in group])
        self._senders = len(group) + len(self._queue)
        loop = group[0].answer.get_loop()
        if not loop.is_closed():
            loop.call_soon_threadsafe(_settle, group, outcomes)
        return len(group)

    def _outcomes(self, uploads: list[Upload]) -> list[bool | Exception]:
        """A bad upload costs no other."""
        outcomes: dict[int, bool | Exception] = {}

        def count(places: Sequence[int]) -> None:
            outcomes.update(zip(places, self._count([uploads[place] for place in places]), strict=True))

        def refuse(place: int, error: Exception) -> None:
            outcomes.setdefault(place, _detached(error))

        try:
            sift(range(len(uploads)), count, refuse)
        except StoreError as error:
            for place in range(len(uploads)):
                refuse(place, error)
        return [outcomes[place] for place in range(len(uploads))]

    def _count(self, uploads: list[Upload]) -> list[bool]:
        keys = {upload.key for upload in uploads if upload.key is not None}
        repeated = self._keeper.storage.find_keys(keys)
        if fresh := [upload for upload in uploads if upload.key not in repeated]:
            self._keeper.commit(self._deliver(fresh), keys=keys - repeated)
        return [upload.key not in repeated for upload in uploads]

    def _deliver(self, uploads: list[Upload]) -> Delivery:
        reader = self._keeper.setup.reader
        delivery = Delivery(self._keeper.setup.config)
        small: defaultdict[str, list[bytes]] = defaultdict(list)
        for body, media_type, encoding, _ in uploads:
            if media_type == PROFILE_TYPE:
                delivery.add_profile(bytes(body))
            elif encoding or len(body) > _SMALL_BYTES:
                with _LARGE_TURN:
                    _add(delivery, reader.read_body(body, media_type, encoding))
            else:
                small[media_type].append(bytes(body))
        for media_type, bodies in small.items():
            _add(delivery, reader.read_bodies(bodies, media_type))
        delivery.check_as_request()
        return delivery


def _add(delivery: Delivery, batches: list[Rows]) -> None:
    for rows in batches:
        delivery.add_rows("http", rows)
    if delivery.rows_without_time:
        raise InputError(f"the time column is empty in {delivery.rows_without_time} of the rows")


def _detached(error: Exception) -> Exception:
    """A refusal without its traceback, whose frames hold all that was decoded. A bug keeps its own."""
    return type(error)(*error.args) if isinstance(error, DriftmonError | MemoryError) else error


def _settle(group: list[_Waiting], outcomes: list[bool | Exception]) -> None:
    for (_, answer), outcome in zip(group, outcomes, strict=True):
        if answer.cancelled():
            continue
        if isinstance(outcome, Exception):
            answer.set_exception(outcome)
        else:
            answer.set_result(outcome)
