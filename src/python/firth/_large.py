"""Filtering arrays that do not fit in memory."""

import math
from itertools import product
from typing import Any, Protocol, Unpack

import numpy as np
from numpy.typing import ArrayLike

from firth import _blocks, _core
from firth._arrays import as_samples, axis_index, output_type, without_item
from firth._errors import Findings
from firth._filter import FilterSpec
from firth._options import FilterOptions


class Stored(Protocol):
    """An array that is read by slicing."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Any: ...
    def __getitem__(self, key: Any, /) -> Any: ...


def filter_into(
    source: Stored,
    target: Any,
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
    if isinstance(source, np.ndarray) and isinstance(target, np.ndarray):
        spec.apply(source, axis, None, target)
        return
    axis = axis_index(axis, len(shape))
    if (due := spec.plan(shape, axis)[1]) != tuple(target.shape):
        raise ValueError(f"the target has shape {tuple(target.shape)}, but the result has {due}")
    if 0 in shape:
        return
    findings, block = Findings(), _block_shape(source, axis, spec.taps.shape[-1], block_samples)
    channels, sizes = without_item(shape, axis), without_item(tuple(block), axis)
    for region in product(*map(_slices, channels, sizes)):
        count = math.prod(part.stop - part.start for part in region)
        chain = spec.select(channels, region).open(count, expected_frames=shape[axis])
        _filter_region(chain, source, target, region, axis, block[axis])
        findings.add(chain)
    findings.tell()


def _block_shape(source: Stored, axis: int, taps: int, samples: int) -> list[int]:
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


def _slices(length: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, length)) for first in range(0, length, size)]


def _filter_region(
    chain: _core.Chain, source: Stored, target: Any, region: Any, axis: int, frames: int
) -> None:
    """Filters some channels over all time, reading `frames` at once."""
    out_type = output_type(np.dtype(source.dtype), target.dtype)
    total, written = source.shape[axis], 0
    for span in _slices(total, frames):
        block = np.moveaxis(as_samples(source[(*region[:axis], span, *region[axis:])]), axis, -1)
        rows, is_last = block.reshape(-1, block.shape[-1]), span.stop == total
        due = chain.total_frames(total) - written if is_last else chain.output_frames(frames)
        out = np.empty_like(rows, out_type, shape=(len(rows), due))
        done = _blocks.process(chain, rows, out, _blocks.block_frames(chain, rows, out))
        if is_last:
            _blocks.finish(chain, out[:, done:])
        if due:
            place = (*region[:axis], slice(written, written + due), *region[axis:])
            target[place] = np.moveaxis(out.reshape(*block.shape[:-1], due), -1, axis)
        written += due
