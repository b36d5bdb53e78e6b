"""Filtering arrays that do not fit in memory."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from firth import _core, _steps
from firth._arrays import (
    Array,
    as_samples,
    axis_index,
    input_type,
    output_type,
    with_item,
    without_item,
)
from firth._errors import warn
from firth._filter import Findings, filter
from firth._options import Pad, Phase, Precision
from firth._settings import Settings


class Source(Protocol):
    """An array that is read by slicing."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Any: ...
    def __getitem__(self, key: Any, /) -> Any: ...


class Target(Source, Protocol):
    """An array that is also written by slicing."""

    def __setitem__(self, key: Any, value: Any, /) -> None: ...


def filter_into(
    source: Source,
    target: Target,
    taps: ArrayLike,
    *,
    axis: int,
    phase: Phase | None = None,
    pad: Pad | None = None,
    decimate: int = 1,
    device: str | None = None,
    threads: int | None = None,
    precision: Precision = "auto",
    block_samples: int = 2**24,
) -> None:
    """Filters `source` into `target` a block at a time, in memory that their size does not affect.

    Parameters
    ----------
    source, target
        HDF5 datasets, Zarr arrays, memory maps, or anything else that is sliced as they are.
        `target` has the result's shape, and gives it its type. It may be `source`. After an error
        or Ctrl-C it is partly written.
    axis
        The axis of time, which in NWB is 0.
    block_samples
        About how many samples to read at once. Blocks are made of the source's whole chunks where
        one fits, and span at least eight lengths of the taps.
    taps, phase, pad, decimate, device, threads, precision
        As for filter().
    """
    settings = Settings.of(taps, phase, pad, decimate, device, threads, precision)
    shape = tuple(source.shape)
    axis = axis_index(axis, len(shape))
    due = with_item(shape, axis, settings.output_frames(shape[axis]))
    if tuple(target.shape) != due:
        raise ValueError(f"the target has shape {tuple(target.shape)}, but the result has {due}")
    input_type(np.dtype(source.dtype))
    output_type(np.dtype(source.dtype), target.dtype)
    spread = settings.spread(without_item(shape, axis))

    if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
        filter(source, axis=axis, out=target, **vars(settings))
    elif math.prod(shape) > 0:
        warn(settings.doubts(shape[axis]))
        findings = Findings()
        block = _block_shape(source, axis, settings.length, block_samples)
        for region in _regions(shape, axis, block):
            selected = spread.select(without_item(region, axis))
            _filter_region(source, target, region, axis, block[axis], selected, findings)
        findings.tell()


def _block_shape(source: Source, axis: int, taps: int, samples: int) -> list[int]:
    """Grows from one chunk, so that none is unpacked twice: across channels, then along time."""
    shape = source.shape
    chunk = getattr(source, "chunks", None)
    if not chunk or not all(isinstance(size, int) for size in chunk):
        chunk = (1,) * len(shape)
    least_frames = min(_steps.LEAST_STEP_IN_TAPS * taps, shape[axis])
    block = [min(size, whole) for size, whole in zip(chunk, shape, strict=True)]
    if math.prod(block) > samples or math.prod(block) // block[axis] > _core.MAX_CHANNELS:
        block = [1] * len(shape)
    block[axis] *= -(-least_frames // block[axis])

    for growing in [*reversed(without_item(tuple(range(len(shape))), axis)), axis]:
        times = samples // math.prod(block)
        if growing != axis:
            times = min(times, _core.MAX_CHANNELS // (math.prod(block) // block[axis]))
        block[growing] = min(block[growing] * max(times, 1), shape[growing])
    return block


def _regions(shape: tuple[int, ...], axis: int, block: list[int]) -> Iterator[tuple[slice, ...]]:
    """Groups of channels, each over all time."""
    sizes = with_item(tuple(block), axis, shape[axis])
    return product(
        *(
            [slice(first, min(first + size, whole)) for first in range(0, whole, size)]
            for size, whole in zip(sizes, shape, strict=True)
        )
    )


def _filter_region(
    source: Source,
    target: Target,
    region: tuple[slice, ...],
    axis: int,
    step: int,
    settings: Settings,
    findings: Findings,
) -> None:
    frames = source.shape[axis]
    channel_shape = [part.stop - part.start for part in without_item(region, axis)]
    channels = math.prod(channel_shape)
    out_type = output_type(np.dtype(source.dtype), target.dtype)
    fir = settings.open(channels, frames)
    written = 0

    def room(count: int) -> Array:
        return np.empty((channels, count), out_type, order="F" if axis == 0 else "C")

    def write(rows: Array) -> None:
        nonlocal written
        if count := rows.shape[1]:
            place = with_item(region, axis, slice(written, written + count))
            target[place] = np.moveaxis(rows.reshape(*channel_shape, count), -1, axis)
            written += count

    for first in range(0, frames, step):
        block = as_samples(source[with_item(region, axis, slice(first, min(first + step, frames)))])
        rows = np.moveaxis(block, axis, -1).reshape(channels, -1)
        out = room(fir.output_frames(rows.shape[1]))
        _steps.process(fir, rows, out, _steps.step_frames(rows, out, settings.length))
        write(out)
    tail = room(fir.tail_frames())
    _steps.finish(fir, tail)
    write(tail)
    findings.add(fir, out_type)
