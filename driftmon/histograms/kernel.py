"""How driftmon compiles a function: without the GIL, and cached where a cache can be kept."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba.core import caching, codegen, compiler
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile a function that Python calls. Division follows NumPy: it gives inf or NaN and never raises."""
    compiled = _compile(function, **{"nogil": True, **options})
    # A function with no source file cannot be cached.
    with suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def checked_kernel(function: _Function) -> _Function:
    """A kernel for bytes from anyone: an index past an array's end raises `IndexError`."""
    return kernel(function, boundscheck=True)


def brief_kernel(function: _Function, **options: Any) -> _Function:
    """A kernel that keeps the GIL, since getting it back would take longer than its work."""
    return kernel(function, nogil=False, **options)


def subkernel(function: _Function, **options: Any) -> _Function:
    """Compile a function that only kernels call and that allocates nothing, so needs no reference counts."""
    options |= {"no_cpython_wrapper": True, "_nrt": False, "pipeline_class": _LinkOnly}
    return cast(_Function, _compile(function, **options))


def inlined(function: _Function) -> _Function:
    """A subkernel that is copied into its callers however large, so that their loops can be vectorised."""
    return subkernel(function, forceinline=True)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    template_for = compiled.get_call_template
    # numba would compile the function again for each constant that a kernel passes to it.
    compiled.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(numba.types.unliteral, arguments)), keywords
    )
    return compiled


class _UnfinishedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # The engine needs no machine code of it, only the variables that numba sets up for each function.
        whole = self._final_module
        names = [each.name for each in whole.global_variables if "NumbaEnv" in each.name]
        self._final_module = llvm.parse_assembly(
            "\n".join(f'@"{name}" = common global i64 0' for name in names)
        )
        super()._finalize_final_module()
        self._variables, self._final_module = self._final_module, whole


class _LinkOnly(compiler.Compiler):  # type: ignore[misc]
    """Leaves optimisation to the calling kernel. numba would repeat it at each level of calls."""

    def define_pipelines(self) -> Any:
        self.state.library = _UnfinishedLibrary(self.state.targetctx.codegen(), "subkernel")
        return super().define_pipelines()


class _BesideSource(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The cache beside the source, even if it cannot be written: an image comes with its kernels."""

    def ensure_cache_path(self) -> None:
        pass


class _Locating(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _BesideSource)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba's cache, but stale when any file that the kernel reaches changes, and quicker to load."""

    _impl_class = _Locating

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._cache_file._source_stamp = _source_digest(inspect.getmodule(function))
        installed = _BesideSource(function, inspect.getfile(function)).get_cache_path()
        self._installed = caching.IndexDataCacheFile(installed, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler and SciPy; compiled code needs only the allocator.
        rtsys.initialize(target_context)
        key = self._index_key(signature, target_context.codegen())
        for file in (self._cache_file, self._installed):
            with suppress(OSError):
                if (saved := file.load(key)) is not None:
                    return self._impl.rebuild(target_context, saved)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _source_digest(module: Any) -> bytes:
    """A digest of a module's source and constants, and of each module whose compiled functions it takes."""
    digest = hashlib.sha256(Path(module.__file__).read_bytes())
    for value in list(vars(module).values()):
        if isinstance(value, int | float):
            digest.update(repr(value).encode())
        function = getattr(value, "py_func", None) or getattr(value, "_defn", None)
        if inspect.isfunction(function) and function.__module__ != module.__name__:
            digest.update(_source_digest(inspect.getmodule(function)))
    return digest.digest()
