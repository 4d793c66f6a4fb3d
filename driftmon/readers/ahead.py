"""Decoding on other threads what the caller will want next."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Generic, TypeVar

import pyarrow as pa

_MOST_THREADS = 8
_SPARE_JOBS = 2

_Result = TypeVar("_Result")


def _thread_count() -> int:
    return int(min(pa.cpu_count(), _MOST_THREADS))


def jobs_ahead() -> int:
    """How many results `run_ahead` may hold."""
    return _thread_count() + _SPARE_JOBS


class _Queued(Generic[_Result]):
    def __init__(self, job: Callable[[], _Result], pool: ThreadPoolExecutor) -> None:
        self._job = job
        self.future = pool.submit(job)

    def run_unless_begun(self) -> None:
        if self.future.cancel():
            self.future = Future()
            try:
                self.future.set_result(self._job())
            except Exception as error:
                self.future.set_exception(error)


def run_ahead(jobs: Iterable[Callable[[], _Result]], first_alone: bool = True) -> Iterator[_Result]:
    """The jobs' results in order. Later jobs run on other threads while the caller works on a result.

    The first may run alone, where what it shows decides how the others are set up.
    """
    jobs = iter(jobs)
    for job in islice(jobs, first_alone):
        yield job()
    if len(following := list(islice(jobs, 2))) < 2:
        yield from (job() for job in following)
        return
    queue: deque[_Queued[_Result]] = deque()
    pool = ThreadPoolExecutor(max(_thread_count() - 1, 1), "decode")
    try:
        for job in chain(emptying(following), jobs):
            queue.append(_Queued(job, pool))
            if len(queue) > jobs_ahead():
                yield _first_result(queue)
        while queue:
            yield _first_result(queue)
    finally:
        pool.shutdown(cancel_futures=True)


def _first_result(queue: deque[_Queued[_Result]]) -> _Result:
    """The caller works rather than waits: one more thread would fight it for a core and the GIL."""
    for queued in queue:
        if queue[0].future.done():
            break
        queued.run_unless_begun()
    return queue.popleft().future.result()


def one_ahead(items: Iterator[_Result]) -> Iterator[_Result]:
    """Each item, up to any None, is made on another thread while the caller works on the one before."""
    with ThreadPoolExecutor(1, "decode") as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def emptying(items: list[_Result]) -> Iterator[_Result]:
    """Keeps none alive once it has been handed on."""
    while items:
        yield items.pop(0)
