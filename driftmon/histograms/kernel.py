"""The one way in which driftmon compiles a function: without the GIL, and cached where a cache can be kept."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. Division follows NumPy: it gives inf or NaN and never raises."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # With nowhere to write, numba refuses to cache: each process then compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def subkernel(function: _Function) -> _Function:
    """Compile a function that only kernels call and that allocates nothing, so needs no reference counts."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(_Function, numba.njit(error_model="numpy", **options)(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, but stale when any file that the kernel reaches changes, and quicker to load."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _source_digest(inspect.getmodule(function))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler and SciPy; compiled code needs only the allocator.
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _source_digest(module: Any) -> bytes:
    """A digest of a module's source and of every module from which it takes compiled functions."""
    digest = hashlib.sha256(Path(module.__file__).read_bytes())
    for value in list(vars(module).values()):
        function = getattr(value, "py_func", None) or getattr(value, "_defn", None)
        if inspect.isfunction(function) and function.__module__ != module.__name__:
            digest.update(_source_digest(inspect.getmodule(function)))
    return digest.digest()
