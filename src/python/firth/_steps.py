"""Feeding the engine in steps, between which Python can act on Ctrl-C.

Samples here are channels × frames. The steps depend only on shapes and layouts, so a rerun on one
named device gives the same bytes.
"""

from collections.abc import Callable

import numpy as np

from firth import _core
from firth._arrays import Array, input_type, is_direct, refuse_second_map

# About a fifth of a second on one core, and enough to keep a GPU's bus full.
STEP_SAMPLES = 2**26

# Samples that must be copied first go in steps that the cache can hold.
COPIED_STEP_SAMPLES = 2**18

# Every step filters the history again, so it spans several lengths of the taps.
LEAST_STEP_IN_TAPS = 8

# What stands for zero in uint16 samples that become integers of any type.
OFFSET_BINARY_ZERO = 32768


def is_copied(block: Array, out: Array) -> bool:
    direct = is_direct(block) and is_direct(out) and not _becomes_signed(block, out)
    return not direct or np.may_share_memory(block, out)


def _becomes_signed(block: Array, out: Array) -> bool:
    return block.dtype.type is np.uint16 and out.dtype.kind == "i"


def step_frames(block: Array, out: Array, taps: int) -> int:
    samples = COPIED_STEP_SAMPLES if is_copied(block, out) else STEP_SAMPLES
    return max(samples // len(block), LEAST_STEP_IN_TAPS * taps)


def safe_to_read(samples: Array, out: Array) -> Array:
    """`samples`, or a copy if a step's output could land on a later step's input.

    In place there is no need: output that is no longer than its input never runs ahead of it.
    """
    refuse_second_map(samples, out)
    if not np.may_share_memory(samples, out):
        return samples
    same_start = samples.__array_interface__["data"][0] == out.__array_interface__["data"][0]
    in_place = same_start and (samples.strides, samples.itemsize) == (out.strides, out.itemsize)
    return samples if in_place and out.size <= samples.size else samples.copy(order="K")


def _write_by_copy(out: Array, fill: Callable[[Array], int]) -> int:
    staged = np.empty_like(out, input_type(out.dtype))
    frames = fill(staged)
    out[...] = staged
    return frames


def _process_step(fir: _core.Fir, block: Array, out: Array) -> int:
    if _becomes_signed(block, out):
        block = (block ^ np.uint16(OFFSET_BINARY_ZERO)).view(np.int16)
    elif not is_direct(block):
        block = block.astype(input_type(block.dtype))
    due = out[:, : fir.output_frames(block.shape[1])]
    # The engine would copy an overlapping input. Copying the output is quicker: it is in the cache.
    if is_copied(block, due):
        return _write_by_copy(due, lambda staged: fir.process(block, staged))
    return fir.process(block, due)


def process(fir: _core.Fir, block: Array, out: Array, step: int) -> int:
    """Filters `block` into the first frames of `out`, and returns their number."""
    written = 0
    for first in range(0, block.shape[1], step):
        written += _process_step(fir, block[:, first : first + step], out[:, written:])
    return written


def finish(fir: _core.Fir, out: Array) -> int:
    due = out[:, : fir.tail_frames()]
    return fir.finish(due) if is_direct(due) else _write_by_copy(due, fir.finish)
