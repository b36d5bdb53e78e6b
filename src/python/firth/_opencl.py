"""Running your own OpenCL kernels on NumPy arrays."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from firth import _core
from firth._arrays import Array, DType
from firth._options import PathLike


@dataclass(frozen=True)
class Local:
    """The argument for a `local T*` parameter: room for `count` elements in each work-group."""

    dtype: DTypeLike
    count: int


Argument: TypeAlias = Array | np.generic | int | float | Local


class Kernel:
    """An OpenCL C kernel, built for one device, and called on NumPy arrays.

        scale = firth.Kernel(source, "scale")
        scale(x.size, x, y, 2.0)

    Threads may share it, and a pickle of it is built again. Built programs are cached on disk.

    Parameters
    ----------
    source, name
        The program's text, and which of its kernels to call.
    device
        "opencl" (the best one), "gpu", or an id or part of a name from devices().
    flags, include
        For the compiler, as in "-D WIDTH=16", and folders for `#include`.
    """

    def __init__(
        self,
        source: str | Path,
        name: str,
        *,
        device: str = "opencl",
        flags: str = "",
        include: Sequence[PathLike] = (),
    ) -> None:
        if isinstance(include, str):
            raise TypeError("include must be a list of folders")
        folders = [Path(folder).absolute() for folder in include]
        options = {"name": name, "device": device, "flags": flags, "include": folders}
        self.__setstate__(options | {"source": source})

    @classmethod
    def from_file(cls, path: PathLike, name: str, **options: Any) -> Self:
        """The same from a .cl file, which may include others by relative paths."""
        return cls(Path(path).absolute(), name, **options)

    @property
    def log(self) -> str:
        """The compiler's warnings."""
        return self._kernel.log()

    def __call__(
        self, size: int | Sequence[int], *arguments: Argument, group: int | Sequence[int] = ()
    ) -> None:
        """Runs `size` work-items, in work-groups of `group` if that is given, and waits for them.

        Sizes have up to three dimensions, of which the first varies fastest. The kernel sees an
        array in C order; it is copied to the device and, unless it is read-only, back. An int is
        OpenCL's `int` and a float its `float`; for any other type, pass a NumPy scalar. An argument
        that does not suit its parameter is a ValueError.
        """
        arrays = _distinct_arrays(arguments)
        dense = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        buffers = {key: self._kernel.upload(_bytes_of(array)) for key, array in dense.items()}
        described: list[tuple[DType, _core.Buffer | bytes | int]] = [
            (each.dtype, buffers[_identity(each)]) if isinstance(each, np.ndarray) else _value(each)
            for each in arguments
        ]
        self._kernel.run(_sizes(size), _sizes(group), described)
        for key, array in arrays.items():
            if array.flags.writeable:
                buffers[key].download(_bytes_of(dense[key]))
                if not array.flags.c_contiguous:
                    array[...] = dense[key]

    def __repr__(self) -> str:
        return f"<firth.Kernel {self._options['name']}>"

    def __getstate__(self) -> dict[str, Any]:
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        rest = (options[key] for key in ("name", "device", "flags", "include"))
        self._kernel = _core.build_kernel(options.get("file") or options["source"], *rest)
        self._options = options


def _identity(array: Array) -> tuple[Any, ...]:
    return array.__array_interface__["data"], array.shape, array.strides, array.dtype


def _distinct_arrays(arguments: Sequence[Argument]) -> dict[tuple[Any, ...], Array]:
    """An array that is passed twice is one buffer. Other overlaps would undo some writes."""
    arrays = {_identity(each): each for each in arguments if isinstance(each, np.ndarray)}
    for array in arrays.values():
        if array.dtype.kind not in "iufcV" or array.dtype.hasobject or not array.dtype.isnative:
            raise TypeError(f"a kernel takes numbers and structs of them, not {array.dtype}")
    written = [array for array in arrays.values() if array.flags.writeable]
    if any(np.shares_memory(a, b) for a, b in combinations(written, 2)):
        raise ValueError("two of the arrays overlap; pass a copy or a read-only view of the input")
    return arrays


def _bytes_of(dense: Array) -> Array:
    return dense.reshape(-1).view(np.uint8)


def _value(argument: Argument) -> tuple[DType, bytes | int]:
    if isinstance(argument, Local):
        return np.dtype(argument.dtype), _sizes(argument.count)[0]
    if not isinstance(argument, np.generic):
        if not isinstance(argument, int | float):
            raise TypeError(
                f"a kernel takes arrays, numbers and Locals, not {type(argument).__name__}"
            )
        if isinstance(argument, int) and not -(2**31) <= argument < 2**31:
            raise OverflowError(f"{argument} does not fit OpenCL's int; pass a NumPy scalar")
        argument = np.int32(argument) if isinstance(argument, int) else np.float32(argument)
    return argument.dtype, argument.tobytes()


def _sizes(sizes: int | Sequence[int]) -> list[int]:
    counts = [operator.index(size) for size in (sizes if isinstance(sizes, Sequence) else [sizes])]
    if any(count < 0 for count in counts):
        raise ValueError(f"a size cannot be negative, as in {sizes}")
    return counts
