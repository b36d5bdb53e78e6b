"""Where an array lies. None stands for host memory."""

from functools import cache
from typing import Any

import numpy as np

from firth._cuda import foreign_place
from firth._device_array import DeviceArray, home_of
from firth._place import OpenClPlace, Place


def place_of(array: Any) -> Place | None:
    if isinstance(array, np.ndarray):
        return None
    if isinstance(array, DeviceArray):
        return _opencl_place(array.device.id)
    return foreign_place(array) if hasattr(array, "__dlpack_device__") else None


def require_same_place(name: str, place: Place | None, other: str, others: Place | None) -> None:
    if place is not others:
        raise ValueError(
            f"{name} is {place or 'in host memory'}, but {other} is {others or 'in host memory'}"
        )


def room_in(out: Any, place: Place) -> DeviceArray:
    """A view of `out`, which must lie where the input does."""
    require_same_place("out", place_of(out), "the input", place)
    return place.samples(out)


@cache
def _opencl_place(device: str) -> Place:
    return OpenClPlace(home_of(device), "a DeviceArray")
