"""Filtering arrays that do not fit in memory."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, Protocol, Unpack

import numpy as np
from numpy.typing import ArrayLike

from firth import _blocks, _core
from firth._apply import Findings
from firth._arrays import as_samples, axis_index, check_out, output_type, with_item, without_item
from firth._filter import FilterSpec
from firth._options import FilterOptions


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
    block_samples: int = 2**24,
    **options: Unpack[FilterOptions],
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
    spec, shape = FilterSpec.of_taps(taps, options), tuple(source.shape)
    axis = axis_index(axis, len(shape))
    _, due = spec.plan(shape, axis)
    if tuple(target.shape) != due:
        raise ValueError(f"the target has shape {tuple(target.shape)}, but the result has {due}")

    if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
        check_out(target, None)
        spec.run(as_samples(source), np.asarray(target), axis)
    elif math.prod(shape) > 0:
        findings = Findings()
        block = _block_shape(source, axis, spec.taps.shape[-1], block_samples)
        for region in _regions(shape, axis, block):
            selected = spec.select(without_item(shape, axis), without_item(region, axis))
            findings.add(_filter_region(source, target, region, axis, block[axis], selected))
        findings.tell()


def _block_shape(source: Source, axis: int, taps: int, samples: int) -> list[int]:
    """Grows from one chunk, so that none is unpacked twice: across channels, then along time."""
    shape = source.shape
    chunk = getattr(source, "chunks", None)
    if not chunk or not all(isinstance(size, int) for size in chunk):
        chunk = (1,) * len(shape)
    least_frames = min(_blocks.LEAST_BLOCK_IN_REACHES * taps, shape[axis])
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
    frames: int,
    spec: FilterSpec,
) -> _core.Chain:
    """Reads `frames` at a time, and returns the chain that did the work."""
    channels = [part.stop - part.start for part in without_item(region, axis)]
    out_type = output_type(np.dtype(source.dtype), target.dtype)
    total, written = source.shape[axis], 0
    chain = spec.open(math.prod(channels), expected_frames=total)
    for first in range(0, total, frames):
        end = min(first + frames, total)
        block = as_samples(source[with_item(region, axis, slice(first, end))])
        rows = np.moveaxis(block, axis, -1).reshape(-1, end - first)
        due = chain.total_frames(total) - written if end == total else chain.output_frames(frames)
        out = np.empty_like(rows, out_type, shape=(len(rows), due))
        done = _blocks.process(chain, rows, out, _blocks.block_frames(chain, rows, out))
        if end == total:
            _blocks.finish(chain, out[:, done:])
        if due:
            place = with_item(region, axis, slice(written, written + due))
            target[place] = np.moveaxis(out.reshape(*channels, due), -1, axis)
        written += due
    return chain
