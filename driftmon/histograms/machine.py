"""Machine operations that numba does not spell: raw memory, bit casts and bit counts. For kernels only."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Integers = Any
"""An array of integers inside a kernel, where its elements mix freely with `int`."""

signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
"""An unsigned index spares the test for a negative one."""

_WORD = ir.IntType(64)
_INTEGER = types.int64


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.none else result

    typers = {
        1: lambda context, first: (signature, generate),
        2: lambda context, first, second: (signature, generate),
        3: lambda context, first, second, third: (signature, generate),
    }
    return intrinsic(typers[len(signature.args)])


def _at(builder: Any, address: Any, bits: int) -> Any:
    return builder.inttoptr(address, ir.IntType(bits).as_pointer())


def _load(builder: Any, address: Any, bits: int) -> Any:
    return builder.load(_at(builder, address, bits), align=1, typ=ir.IntType(bits))


def _pointer_to(element: Any, pointee: Any) -> Any:
    signature = types.CPointer(element)(_INTEGER)
    return _operation(signature, lambda builder, address: builder.inttoptr(address, pointee.as_pointer()))


def _copy(builder: Any, target: Any, source: Any, size: Any) -> None:
    pointers = [_at(builder, target, 8), _at(builder, source, 8)]
    copy = builder.module.declare_intrinsic("llvm.memcpy", [pointers[0].type, pointers[1].type, _WORD])
    builder.call(copy, [*pointers, size, ir.IntType(1)(0)])


def _fold_multiply(builder: Any, first: Any, second: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(first, wide), builder.zext(second, wide))
    return builder.xor(builder.trunc(product, _WORD), builder.trunc(builder.lshr(product, wide(64)), _WORD))


_UNARY = _INTEGER(_INTEGER)
_BINARY = _INTEGER(_INTEGER, _INTEGER)
_STORE = types.none(_INTEGER, _INTEGER)

load_byte: Callable[[int], int] = _operation(
    _UNARY, lambda builder, address: builder.zext(_load(builder, address, 8), _WORD)
)
load_int32: Callable[[int], int] = _operation(
    _UNARY, lambda builder, address: builder.sext(_load(builder, address, 32), _WORD)
)
load_word: Callable[[int], int] = _operation(_UNARY, lambda builder, address: _load(builder, address, 64))
store_byte = _operation(
    _STORE,
    lambda builder, address, value: builder.store(
        builder.trunc(value, ir.IntType(8)), _at(builder, address, 8)
    ),
)
store_word = _operation(
    _STORE, lambda builder, address, value: builder.store(value, _at(builder, address, 64), align=1)
)
copy_bytes = _operation(types.none(_INTEGER, _INTEGER, _INTEGER), _copy)

float64_pointer = _pointer_to(types.float64, ir.DoubleType())
float32_pointer = _pointer_to(types.float32, ir.FloatType())
int64_pointer = _pointer_to(types.int64, _WORD)

bits_of: Callable[[float], int] = _operation(
    _INTEGER(types.float64), lambda builder, value: builder.bitcast(value, _WORD)
)
float_of: Callable[[int], float] = _operation(
    types.float64(_INTEGER), lambda builder, bits: builder.bitcast(bits, ir.DoubleType())
)
leading_zeros: Callable[[int], int] = _operation(
    _UNARY, lambda builder, word: builder.ctlz(word, ir.IntType(1)(0))
)
trailing_zeros: Callable[[int], int] = _operation(
    _UNARY, lambda builder, word: builder.cttz(word, ir.IntType(1)(0))
)
# numba promises the compiler that signed sums never overflow; these two may.
wrapping_add: Callable[[int, int], int] = _operation(
    _BINARY, lambda builder, first, second: builder.add(first, second)
)
wrapping_subtract: Callable[[int, int], int] = _operation(
    _BINARY, lambda builder, first, second: builder.sub(first, second)
)
# The two halves of a 128-bit product, xored: each bit depends on all the bits of both factors.
fold_multiply: Callable[[int, int], int] = _operation(_BINARY, _fold_multiply)
