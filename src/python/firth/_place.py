"""How a chain runs on an array that lies on a device."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, NoReturn

from numpy.typing import DTypeLike

from firth import _core, _strides
from firth._arrays import ENGINE_TYPES, Array, DType, Shape, output_type
from firth._device_array import DeviceArray, Home


class Place(ABC):
    """The arrays of one library on one device. There is one object for each such pair."""

    def __init__(self, home: Home, kind: str) -> None:
        self.home, self._kind = home, kind

    def __str__(self) -> str:
        return f"{self._kind} on {self.home}"

    @abstractmethod
    def view(self, array: Any) -> DeviceArray:
        """The memory of `array`, which the caller keeps alive."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: DType, order: list[int]) -> Any:
        """A new array, with its axes in this order in memory."""

    @abstractmethod
    def _is_named(self, name: str) -> bool:
        """Whether one name from `device=` allows this device."""

    def stream(self) -> int | None:
        """CUDA's, if that is where the work goes."""
        return None

    def fetch(self, view: DeviceArray) -> Array:
        return view.numpy()

    def samples(self, array: Any) -> DeviceArray:
        """As view(), but only of what the engine takes."""
        view = self.view(array)
        if view.dtype not in ENGINE_TYPES:
            self._refuse_type(view.dtype)
        if view.ndim == 0:
            raise ValueError("samples need at least one axis, and this is a single number")
        return view

    def result_like(self, x: Array | DeviceArray, shape: Shape, dtype: DTypeLike | None) -> Any:
        """A new array, in the order of `x`."""
        return self.empty(shape, output_type(x.dtype, dtype), _strides.order_of(x.strides))

    def require_device(self, asked: str | None) -> None:
        """Work runs where its arrays lie, so `device=` can only agree."""
        if asked and not any(self._is_named(each.strip().lower()) for each in asked.split(",")):
            raise ValueError(f"device is '{asked}', but the input is {self}")

    def process(self, chain: _core.Chain, rows: DeviceArray, out: DeviceArray) -> int:
        """Both are channels × frames."""
        return chain.process_on_device(_described(rows), _described(out), self.stream())

    def finish(self, chain: _core.Chain, out: DeviceArray) -> int:
        return chain.finish_on_device(_described(out), self.stream())

    def _refuse_type(self, dtype: object) -> NoReturn:
        raise TypeError(
            f"samples on a device must be int16, uint16, int32, float32 or float64, not {dtype}"
        )


class OpenClPlace(Place):
    def view(self, array: DeviceArray) -> DeviceArray:
        return array

    def empty(self, shape: Shape, dtype: DType, order: list[int]) -> DeviceArray:
        array = DeviceArray([shape[axis] for axis in order], dtype, self.home.device)
        return array._view(0, shape, _strides.dense_in(shape, order))

    def _is_named(self, name: str) -> bool:
        return name in ("all", "auto") or (
            name != "cpu" and _device_id(name) == self.home.device.id
        )


_device_id = cache(_core.device_id)


def _described(rows: DeviceArray) -> tuple[Any, ...]:
    return rows._memory, rows._offset, ENGINE_TYPES[rows._dtype], *rows._shape, *rows._steps
