"""One pool of threads for counting and merging. It starts on first use, and afresh in a forked process."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


_spared = ContextVar("spared", default=0)


@cache
def _all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores() -> int:
    """How many the caller may use."""
    return max(_all_cores() - _spared.get(), 1)


@contextmanager
def sparing(count: int) -> Iterator[None]:
    """Within it, this thread's counting and merging leave that many cores to others."""
    token = _spared.set(count)
    try:
        yield
    finally:
        _spared.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_all_cores() - 1, 1), thread_name_prefix="driftmon-count")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], threads: int
) -> list[_Result]:
    """The caller works too and never waits for a thread to come free, so calls can nest and overlap."""
    results: dict[int, _Result] = {}
    remaining = iter(range(len(items)))

    def work() -> None:
        for index in remaining:
            results[index] = function(items[index])

    helpers = []
    # The pool takes no work once the interpreter is shutting down.
    with suppress(RuntimeError):
        for _ in range(min(threads, len(items)) - 1):
            helpers.append(_pool().submit(work))
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]
