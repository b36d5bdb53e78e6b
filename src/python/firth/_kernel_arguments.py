"""What a Kernel takes, and how arrays are made dense for it."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from firth import _core
from firth._arrays import Array
from firth._device_array import DeviceArray

_ENDS = ("zero", "edge", "wrap")  # In the order of the C++ enumeration.


@dataclass(frozen=True)
class Local:
    """The argument for a `local T*` parameter: room for `count` elements in each work-group."""

    dtype: DTypeLike
    count: int


@dataclass(frozen=True)
class Halo:
    """The rows that a kernel reads on either side of its own. Its row `i` is then at `i + before`.

    Beyond the array's ends lie zeros, copies of the "edge" row, or with "wrap" the other end.
    """

    before: int = 0
    after: int = 0
    ends: Literal["zero", "edge", "wrap"] = "zero"

    def __post_init__(self) -> None:
        if self.ends not in _ENDS:
            raise ValueError(f"ends must be 'zero', 'edge' or 'wrap', not {self.ends!r}")
        if min(operator.index(self.before), operator.index(self.after)) < 0:
            raise ValueError("a halo cannot have a negative number of rows")


@dataclass(frozen=True)
class Split:
    """An array of which each device gets only the rows that it works on."""

    array: Array
    is_read: bool
    is_written: bool
    halo: Halo

    def __post_init__(self) -> None:
        if not isinstance(self.array, np.ndarray):
            raise TypeError(f"only a NumPy array can be split, not {type(self.array).__name__}")
        if not isinstance(self.halo, Halo):
            raise TypeError(f"halo must be a firth.Halo, not {type(self.halo).__name__}")
        if self.is_written and not self.array.flags.writeable:
            raise ValueError("the array is read-only, so a kernel cannot write it")


def split_in(array: Array, halo: Halo | None = None) -> Split:
    """Marks an array of which a work-item reads only its own row, and those of the `halo`."""
    return Split(array, True, False, Halo() if halo is None else halo)


def split_out(array: Array) -> Split:
    """Marks an array of which work-items write all their own row, and read nothing."""
    return Split(array, False, True, Halo())


def split_in_out(array: Array) -> Split:
    """Marks an array of which a work-item reads and changes only its own row."""
    return Split(array, True, True, Halo())


Value: TypeAlias = int | float | tuple[float, ...] | np.generic | Local
Argument: TypeAlias = Array | DeviceArray | Split | Value


def check_types(arguments: Sequence[Argument]) -> None:
    for each in map(_unmarked, arguments):
        if isinstance(each, np.ndarray):
            if each.dtype.kind not in "biufcV" or each.dtype.hasobject or not each.dtype.isnative:
                raise TypeError(f"a kernel takes numbers and structs of them, not {each.dtype}")
        elif not isinstance(each, DeviceArray | int | float | tuple | np.generic | Local):
            raise TypeError(f"a kernel takes arrays, numbers and Locals, not {type(each).__name__}")


@dataclass
class Dense:
    """An array of a call, and the same in C order, which is a copy only if it must be."""

    given: Any
    dense: Any
    is_written: bool = False


@contextmanager
def made_dense(
    arguments: Sequence[Argument], written: Sequence[bool]
) -> Iterator[list[Dense | None]]:
    """One for each argument that is an array. Afterwards, what was written is copied back.

    An array that is passed twice is one buffer. Other overlaps would undo some writes.
    """
    distinct: dict[Hashable, Dense] = {}
    found: list[Dense | None] = []
    for index, argument in enumerate(arguments):
        array = _unmarked(argument)
        if not isinstance(array, np.ndarray | DeviceArray):
            found.append(None)
            continue
        key = _identity(array)
        if key not in distinct:
            distinct[key] = Dense(array, _dense(array))
        may_write = index < len(written) and written[index] and _is_writeable(argument)
        distinct[key].is_written |= may_write
        found.append(distinct[key])

    outputs = [each for each in distinct.values() if each.is_written]
    on_host = [each.given for each in outputs if isinstance(each.given, np.ndarray)]
    if any(np.shares_memory(a, b) for a, b in combinations(on_host, 2)):
        raise ValueError("two arrays that the kernel may write overlap; make an input const")
    yield found
    for each in outputs:
        if each.dense is not each.given:
            each.given[...] = each.dense


def host_array(argument: Argument, array: Dense) -> _core.HostArray:
    content = array.dense.reshape(-1).view(np.uint8)
    if not isinstance(argument, Split):
        return _core.host_array(content, array.dense.dtype, True, _is_writeable(argument), None)
    halo = (argument.halo.before, argument.halo.after, _ENDS.index(argument.halo.ends))
    return _core.host_array(content, array.dense.dtype, argument.is_read, argument.is_written, halo)


def _unmarked(argument: Argument) -> Array | DeviceArray | Value:
    return argument.array if isinstance(argument, Split) else argument


def _is_writeable(argument: Argument) -> bool:
    if isinstance(argument, Split):
        return argument.is_written
    return not isinstance(argument, np.ndarray) or argument.flags.writeable


def _identity(array: Array | DeviceArray) -> Hashable:
    if isinstance(array, DeviceArray):
        start = (id(array._memory), array._offset)
    else:
        start = array.__array_interface__["data"]
    return start, array.shape, array.strides, array.dtype


def _dense(array: Array | DeviceArray) -> Array | DeviceArray:
    if isinstance(array, DeviceArray):
        return array._dense_from_start()
    return np.asarray(array, order="C")
