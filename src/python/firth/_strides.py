"""NumPy's rules for views, for memory that NumPy cannot see. Steps are strides in elements."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from firth._arrays import Shape, axis_index


def as_shape(given: int | Sequence[int], size: int | None = None) -> Shape:
    """If it must have a certain `size`, one length may be -1."""
    shape = tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))
    if size is not None and shape.count(-1) == 1 and (others := -math.prod(shape)) > 0:
        shape = tuple(size // others if length == -1 else length for length in shape)
    if any(length < 0 for length in shape):
        raise ValueError(f"a length cannot be negative, as in {given}")
    if size not in (None, math.prod(shape)):
        raise ValueError(f"an array of {size} values cannot have the shape {given}")
    return shape


def as_order(axes: Sequence[int], dimensions: int) -> list[int]:
    order = [axis_index(axis, dimensions) for axis in axes]
    if sorted(order) != list(range(dimensions)):
        raise ValueError(f"{tuple(axes)} does not name each of {dimensions} axes once")
    return order


def dense(shape: Shape) -> Shape:
    """The steps of C order."""
    return dense_in(shape, range(len(shape)))


def dense_in(shape: Shape, order: Sequence[int]) -> Shape:
    """The steps of an array with no gaps, whose axes lie in this order in memory."""
    steps, step = [0] * len(shape), 1
    for axis in reversed(order):
        steps[axis], step = step, step * shape[axis]
    return tuple(steps)


def order_of(steps: Shape) -> list[int]:
    """The axes, from the outermost in memory to the innermost."""
    return sorted(range(len(steps)), key=lambda axis: -abs(steps[axis]) or -math.inf)


def span(shape: Shape, steps: Shape) -> range:
    """The elements from the lowest to the highest, counted from the first."""
    reaches = [(length - 1) * step for length, step in zip(shape, steps, strict=True)]
    return range(sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches) + 1)


def broadcast(shape: Shape, steps: Shape, wanted: Shape) -> Shape:
    if np.broadcast_shapes(shape, wanted) != wanted:
        raise ValueError(f"values of shape {shape} do not fit the shape {wanted}")
    kept = (0 if length == 1 else step for length, step in zip(shape, steps, strict=True))
    return (*(0,) * (len(wanted) - len(shape)), *kept)


def reshaped(shape: Shape, steps: Shape, wanted: Shape) -> Shape | None:
    """The steps of a view in the `wanted` shape, if there can be one."""
    if math.prod(shape) <= 1:
        return dense(wanted)
    axes = [(length, step) for length, step in zip(shape, steps, strict=True) if length != 1]
    left, step = axes.pop()  # What is left of the stretch that is being divided.
    found = []
    for length in reversed(wanted):
        while left % length:
            outer_length, outer_step = axes.pop()
            if left == 1:
                step = outer_step
            elif outer_step != left * step:
                return None
            left *= outer_length
        found.append(step)
        left, step = left // length, step * length
    return tuple(reversed(found))


def indexed(shape: Shape, steps: Shape, index: Any) -> tuple[int, Shape, Shape]:
    """The offset, shape and steps of the view that `index` picks."""
    items = index if isinstance(index, tuple) else (index,)
    ellipses = sum(item is ... for item in items)
    unnamed = len(shape) - sum(item is not None for item in items) + ellipses
    if unnamed < 0 or ellipses > 1:
        raise IndexError(f"too many indices for an array of shape {shape}")
    axes, offset = zip(shape, steps, strict=True), 0
    kept: list[tuple[int, int]] = []
    for item in items if ellipses else (*items, ...):
        if item is None:
            kept.append((1, 0))
        elif item is ...:
            kept += [next(axes) for _ in range(unnamed)]
        elif isinstance(item, slice):
            length, step = next(axes)
            picked = range(length)[item]
            offset += picked.start * step if picked else 0
            kept.append((len(picked), step * picked.step if len(picked) > 1 else step))
        elif isinstance(item, int | np.integer) and not isinstance(item, bool):
            length, step = next(axes)
            if not -length <= item < length:
                raise IndexError(f"index {item} is out of bounds for an axis of {length}")
            offset += int(item) % length * step
        else:
            raise IndexError(f"a DeviceArray takes integers and slices, not {type(item).__name__}")
    return offset, tuple(length for length, _ in kept), tuple(step for _, step in kept)
