"""Decoding on other threads what the caller will want next."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

_MOST_THREADS = 8

_Result = TypeVar("_Result")


def thread_count() -> int:
    return int(min(pa.cpu_count(), _MOST_THREADS))


def run_ahead(
    jobs: Iterable[Callable[[], _Result]], threads: int | None = None, first_alone: bool = True
) -> Iterator[_Result]:
    """The jobs' results in order. Later jobs run on other threads while the caller works on a result.

    The first may run alone, where what it shows decides how the others are set up.
    """
    jobs = iter(jobs)
    for job in islice(jobs, first_alone):
        yield job()
    if len(following := list(islice(jobs, 2))) < 2:
        yield from (job() for job in following)
        return
    threads = threads or thread_count()
    running: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(threads, "decode") as pool:
        for job in chain(emptying(following), jobs):
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def emptying(items: list[_Result]) -> Iterator[_Result]:
    """Keeps none alive once it has been handed on."""
    while items:
        yield items.pop(0)
