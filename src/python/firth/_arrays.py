"""What the engine takes as it lies in memory, and what is converted first."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]

# With their names, which NumPy is slow to give.
ENGINE_TYPES = {np.dtype(name): name for name in ("int16", "uint16", "int32", "float32", "float64")}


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
    if dtype in ENGINE_TYPES:
        return dtype
    if dtype.kind == "c":
        raise TypeError("the samples are complex; filter their real and imaginary parts apart")
    if dtype.kind not in "biuf":
        raise TypeError(f"samples must be numbers, not {dtype}")
    if (native := dtype.newbyteorder("=")) in ENGINE_TYPES:
        return native
    return np.dtype({1: "int16", 2: "float32"}.get(dtype.itemsize, "float64"))


def output_type(source: DType, asked: DTypeLike | None) -> DType:
    """The type asked for or else the narrowest float that holds the input exactly."""
    if asked is None:
        narrow = input_type(source).itemsize == 2 or input_type(source) == np.float32
        return np.dtype("float32" if narrow else "float64")
    if (native := np.dtype(asked).newbyteorder("=")) not in ENGINE_TYPES:
        raise TypeError(f"the output can be int16, uint16, int32, float32 or float64, not {native}")
    return native


def is_direct(array: Array) -> bool:
    return array.dtype in ENGINE_TYPES and array.flags.aligned


def result_for(like: Array, shape: Shape, dtype: DTypeLike | None, out: Array | None) -> Array:
    """`out`, once it is checked, or else a new array in the order of `like`."""
    if out is None:
        return np.empty_like(like, output_type(like.dtype, dtype), shape=shape)
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}; see filter_into()")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    check_out(out, shape, dtype)
    return out


def check_out(out: Any, shape: Shape, dtype: DTypeLike | None) -> None:
    if output_type(out.dtype, out.dtype) != output_type(out.dtype, dtype or out.dtype):
        raise ValueError(f"out holds {out.dtype}, but dtype is {np.dtype(dtype)}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has {shape}")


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
