"""What the engine takes as it lies in memory, and what is converted first."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

_ENGINE_TYPES = frozenset(map(np.dtype, ("int16", "uint16", "int32", "float32", "float64")))


def as_samples(values: ArrayLike) -> Array:
    """An array of real numbers with at least one axis. An array is not copied."""
    # NumPy loads numpy.ma on first use, which is too slow for a live block.
    if (masked := sys.modules.get("numpy.ma")) and masked.is_masked(values):
        raise TypeError("masked samples would be filtered as data; fill them, as with NaN")
    array = np.asarray(values)
    input_type(array.dtype)
    if array.ndim == 0:
        raise ValueError("samples need at least one axis, and this is a single number")
    return array


def input_type(dtype: DType) -> DType:
    """The engine's type that holds values of `dtype`."""
    if dtype in _ENGINE_TYPES:
        return dtype
    if dtype.kind == "c":
        raise TypeError("the samples are complex; filter their real and imaginary parts apart")
    if dtype.kind not in "biuf":
        raise TypeError(f"samples must be numbers, not {dtype}")
    if (native := dtype.newbyteorder("=")) in _ENGINE_TYPES:
        return native
    return np.dtype({1: "int16", 2: "float32"}.get(dtype.itemsize, "float64"))


def output_type(source: DType, asked: DTypeLike | None) -> DType:
    """The type asked for or else the narrowest float that holds the input exactly."""
    if asked is None:
        narrow = input_type(source).itemsize == 2 or input_type(source) == np.float32
        return np.dtype("float32" if narrow else "float64")
    if (native := np.dtype(asked).newbyteorder("=")) not in _ENGINE_TYPES:
        raise TypeError(f"the output can be int16, uint16, int32, float32 or float64, not {native}")
    return native


def is_direct(array: Array) -> bool:
    return array.dtype in _ENGINE_TYPES and array.flags.aligned


def check_out(out: Array, dtype: DTypeLike | None) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}; see filter_into()")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    if output_type(out.dtype, out.dtype) != output_type(out.dtype, dtype or out.dtype):
        raise ValueError(f"out holds {out.dtype}, but dtype is {np.dtype(dtype)}")


def _map_behind(array: Array) -> np.memmap[Any, Any] | None:
    """The memory map, as it was opened, of which `array` is a view."""
    view: Any = array
    while (base := getattr(view, "base", None)) is not None:
        if isinstance(view, np.memmap) and not isinstance(base, np.ndarray):
            return view
        view = base
    return None


def _refuse_second_map(x: Array, out: Array) -> None:
    """Two maps of one place have different addresses, so their overlap would go unseen."""
    written = _map_behind(out)
    if written is None or not written.filename or written.mode == "c":
        return
    read = _map_behind(x)
    if read is None or not read.filename or read is written:
        return
    if (
        read.offset >= written.offset + written.nbytes
        or written.offset >= read.offset + read.nbytes
    ):
        return
    try:
        is_same_file = Path(read.filename).samefile(written.filename)
    except OSError:  # A map outlasts its file's name.
        is_same_file = Path(read.filename) == Path(written.filename)
    if is_same_file:
        raise ValueError(
            f"{read.filename} is mapped twice; to filter in place, use one map for both"
        )


def safe_to_read(samples: Array, out: Array) -> Array:
    """`samples`, or a copy if a block's output could land on a later block's input.

    In place there is no need: output that is no longer than its input never runs ahead of it.
    """
    _refuse_second_map(samples, out)
    if not np.may_share_memory(samples, out):
        return samples
    same_start = samples.__array_interface__["data"][0] == out.__array_interface__["data"][0]
    in_place = same_start and (samples.strides, samples.itemsize) == (out.strides, out.itemsize)
    is_no_longer = all(a <= b for a, b in zip(out.shape, samples.shape, strict=False))
    return samples if in_place and is_no_longer else samples.copy(order="K")


def axis_index(axis: int, dimensions: int) -> int:
    if not isinstance(axis, int | np.integer):
        hint = "; give the samples and then the taps, with no denominator" if np.ndim(axis) else ""
        raise TypeError(f"axis must be an integer, not {type(axis).__name__}{hint}")
    if not -dimensions <= axis < dimensions:
        raise np.exceptions.AxisError(axis, dimensions)
    return int(axis) % dimensions


def with_item(items: tuple[Any, ...], index: int, item: Any) -> tuple[Any, ...]:
    return (*items[:index], item, *items[index + 1 :])


def without_item(items: tuple[Any, ...], index: int) -> tuple[Any, ...]:
    return (*items[:index], *items[index + 1 :])


def as_taps(values: ArrayLike) -> NDArray[np.float64]:
    """A copy that no one else can change. Each filter lies along the last axis."""
    if isinstance(values, str) or hasattr(values, "__fspath__"):
        raise TypeError("taps must be numbers; firth.read_taps() reads them from a file")
    if (dtype := np.asarray(values).dtype).kind not in "biuf":
        raise TypeError(f"taps must be numbers that are real, not {dtype}")
    return np.array(values, np.float64, order="C", ndmin=1)
