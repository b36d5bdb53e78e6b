"""PyTorch's and CuPy's arrays on an NVIDIA GPU.

Their memory comes through DLPack. Results come from their own allocators, and the work goes to
their current stream, so it is ordered and its memory is reused as their own work's is.
"""

import sys
from abc import abstractmethod
from functools import cache
from typing import Any

from firth import _core, _strides
from firth._arrays import ENGINE_TYPES, Array, DType, Shape
from firth._device_array import DeviceArray, Home, array_in
from firth._devices import Device
from firth._errors import DeviceError
from firth._place import Place

# DLPack's numbers for kinds of memory, and for kinds of values with their sizes in bits.
_HOST_MEMORY = (1, 3, 11)  # Ordinary, or pinned by CUDA or ROCm.
_CUDA_MEMORY = (2, 13)  # Ordinary, or managed.
_TYPES = {("iuf".index(dtype.kind), 8 * dtype.itemsize): dtype for dtype in ENGINE_TYPES}


class CudaPlace(Place):
    def __init__(self, index: int, kind: str, library: Any) -> None:
        super().__init__(_cuda_home(index), kind)
        self._index, self._library = index, library

    @abstractmethod
    def _capsule(self, array: Any) -> Any:
        """DLPack's, made with no wait."""

    @abstractmethod
    def _current_stream(self) -> Any: ...

    def view(self, array: Any) -> DeviceArray:
        memory, offset, kind, shape, steps = self.home.shared.borrow(self._capsule(array))
        if kind not in _TYPES:
            self._refuse_type(array.dtype)
        return array_in(self.home, memory, _TYPES[kind], offset, shape, steps)

    def fetch(self, view: DeviceArray) -> Array:
        self._current_stream().synchronize()
        return view.numpy()

    def _is_named(self, name: str) -> bool:
        return name in ("auto", "all", "gpu", "cuda", self.home.device.id)


class TorchPlace(CudaPlace):
    def empty(self, shape: Shape, dtype: DType, order: list[int]) -> Any:
        kind, steps = getattr(self._library, ENGINE_TYPES[dtype]), _strides.dense_in(shape, order)
        return self._library.empty_strided(shape, steps, dtype=kind, device=self._index)

    def stream(self) -> int:
        return int(self._current_stream().cuda_stream)

    def _current_stream(self) -> Any:
        return self._library.cuda.current_stream(self._index)

    def _capsule(self, array: Any) -> Any:
        if array.requires_grad:
            raise TypeError("firth gives no gradients, and this tensor requires one; use detach()")
        if array.is_neg():
            raise TypeError("the tensor's memory holds the negated values; use resolve_neg()")
        return self._library.utils.dlpack.to_dlpack(array)


class CuPyPlace(CudaPlace):
    def empty(self, shape: Shape, dtype: DType, order: list[int]) -> Any:
        with self._library.cuda.Device(self._index):
            array = self._library.empty([shape[axis] for axis in order], dtype)
        return array.transpose([order.index(axis) for axis in range(len(shape))])

    def stream(self) -> int:
        return int(self._current_stream().ptr)

    def _current_stream(self) -> Any:
        return self._library.cuda.get_current_stream(self._index)

    def _capsule(self, array: Any) -> Any:
        return array.__dlpack__(stream=-1)


def foreign_place(array: Any) -> Place | None:
    """For an array that has DLPack's methods. None if it is in host memory."""
    # A tensor's own answer to DLPack's question takes as long as a launch.
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor) and array.is_cuda and not torch.version.hip:
        return _place(TorchPlace, array.get_device(), "a PyTorch tensor", "torch")
    memory, index = array.__dlpack_device__()
    if memory in _HOST_MEMORY:
        return None
    if memory not in _CUDA_MEMORY:
        raise DeviceError(
            "firth can share memory only with arrays on an NVIDIA GPU; copy this one to the host"
        )
    if isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return _place(CuPyPlace, index, "a CuPy array", "cupy")
    raise TypeError(
        f"on a GPU firth takes the arrays of PyTorch and CuPy, not {type(array).__name__}; "
        "convert it with their from_dlpack(), or copy it to the host"
    )


@cache
def _place(make: Any, index: int, kind: str, library: str) -> Place:
    place: Place = make(index, kind, sys.modules[library])
    return place


@cache
def _cuda_home(index: int) -> Home:
    shared, name = _core.open_cuda_device(index)
    return Home(Device(id=f"cuda:{index}", name=name, type="gpu"), shared)
