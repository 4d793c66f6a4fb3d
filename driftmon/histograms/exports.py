"""Arrow data held open through Arrow's C data interface, where kernels find all its buffers at once."""

import ctypes

import pyarrow as pa

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Export:
    """`address` is that of an `ArrowArray` struct, for as long as this object lives."""

    def __init__(self, data: pa.Array | pa.RecordBatch) -> None:
        _, self._capsule = data.__arrow_c_array__()
        self.address: int = _capsule_pointer(self._capsule, b"arrow_array")
