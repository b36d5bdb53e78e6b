"""As much of CuPy as firth and its tests use, over the streams of tests/opencl/fake_cuda.cpp."""

import contextlib
import ctypes
import threading
from types import SimpleNamespace

import numpy as np

_driver = ctypes.CDLL("libcuda.so.1")
_thread = threading.local()
_kept = []  # Whatever a stream may yet use.


class _Tensor(ctypes.Structure):
    """DLPack's DLTensor, as far as its strides."""

    _fields_ = (("earlier_fields", ctypes.c_byte * 32), ("steps", ctypes.POINTER(ctypes.c_uint64)))


_tensor_in = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Stream:
    def __init__(self, non_blocking=False):
        self.ptr = id(self)
        _kept.append(self)

    def __enter__(self):
        _thread.stream = self

    def __exit__(self, *error):
        del _thread.stream

    def synchronize(self):
        _driver.fake_synchronize(ctypes.c_void_p(self.ptr))

    @property
    def done(self):
        return bool(_driver.fake_is_done(ctypes.c_void_p(self.ptr)))


class ndarray:  # noqa: N801
    def __init__(self, values):
        self._values, self.dtype, self.shape = values, values.dtype, values.shape
        _kept.append(values)

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        """As in CuPy, the strides in bytes are divided as unsigned numbers."""
        capsule = self._values.__dlpack__()
        if steps := _tensor_in(capsule, b"dltensor").contents.steps:
            for axis, stride in enumerate(self._values.strides):
                steps[axis] = stride % 2**64 // self.dtype.itemsize
        return capsule

    def __getitem__(self, index):
        return ndarray(self._values[index])

    def __setitem__(self, index, other):
        @ctypes.CFUNCTYPE(None)
        def assign():
            self._values[index] = getattr(other, "_values", other)

        _kept.append(assign)
        _driver.fake_enqueue(ctypes.c_void_p(cuda.get_current_stream().ptr), assign)

    def transpose(self, axes):
        return ndarray(self._values.transpose(axes))

    def get(self):
        cuda.get_current_stream().synchronize()
        return self._values.copy()


def asarray(values):
    return ndarray(np.array(values))


def empty(shape, dtype):
    return ndarray(np.full(shape, 77, dtype))


def RawKernel(source, name):  # noqa: N802
    """The tests use one only to hold a stream back, and these streams are held back anyway."""
    return lambda *arguments: None


_default_stream = Stream()
cuda = SimpleNamespace(
    Device=contextlib.nullcontext,
    Stream=Stream,
    get_current_stream=lambda device=0: getattr(_thread, "stream", _default_stream),
    is_available=lambda: True,
    runtime=SimpleNamespace(deviceSynchronize=_driver.fake_synchronize_all),
)
