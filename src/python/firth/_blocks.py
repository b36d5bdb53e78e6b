"""Feeding a chain in blocks, between which Python can act on Ctrl-C.

Samples here are channels × frames. The blocks depend only on shapes and layouts, so a rerun on one
named device gives the same bytes.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from firth import _core
from firth._arrays import Array, input_type, is_direct

# About a fifth of a second on one core, and enough to keep a GPU's bus full.
BLOCK_SAMPLES = 2**26

# Samples that must be copied first go in blocks that the cache can hold.
COPIED_BLOCK_SAMPLES = 2**18

# Every block filters the history again, so it spans several times the chain's reach.
LEAST_BLOCK_IN_REACHES = 8


def reach(chain: _core.Chain) -> int:
    """The input frames that one output depends on, far from the signal's start."""
    first, end = chain.input_for(2**24, 2**24 + 1)
    return end - first


def is_copied(samples: Array, out: Array) -> bool:
    return not (is_direct(samples) and is_direct(out)) or np.may_share_memory(samples, out)


def block_frames(chain: _core.Chain, samples: Array, out: Array) -> int:
    size = COPIED_BLOCK_SAMPLES if is_copied(samples, out) else BLOCK_SAMPLES
    return max(size // len(samples), LEAST_BLOCK_IN_REACHES * reach(chain))


def process(chain: _core.Chain, samples: Array, out: Array, frames: int) -> int:
    """Runs blocks of `frames` into the start of `out`, and returns the frames that were due."""
    written = 0
    for first in range(0, samples.shape[1], frames):
        block = samples[:, first : first + frames]
        if not is_direct(block):
            block = block.astype(input_type(block.dtype))
        due, room = chain.output_frames(block.shape[1]), out[:, written:]
        # The chain would copy an overlapping input. The output is in the cache, so that is quicker.
        write = _write_by_copy if np.may_share_memory(block, room) else _write
        written += write(partial(chain.process, block), due, room)
    return written


def finish(chain: _core.Chain, out: Array) -> int:
    return _write(chain.finish, chain.tail_frames(), out)


def _write(fill: Callable[[Array], int], due: int, out: Array) -> int:
    """Frames that `out` has no room for are dropped."""
    return fill(out) if is_direct(out) and due <= out.shape[1] else _write_by_copy(fill, due, out)


def _write_by_copy(fill: Callable[[Array], int], due: int, out: Array) -> int:
    staged = np.empty_like(out, input_type(out.dtype), shape=(len(out), due))
    fill(staged)
    out[:, :due] = staged[:, : out.shape[1]]
    return due


def _map_behind(array: Array) -> "np.memmap[Any, Any] | None":
    """The memory map, as it was opened, of which `array` is a view."""
    view: Any = array
    while (base := getattr(view, "base", None)) is not None:
        if isinstance(view, np.memmap) and not isinstance(base, np.ndarray):
            return view
        view = base
    return None


def _refuse_second_map(x: Array, out: Array) -> None:
    """Two maps of one place have different addresses, so their overlap would go unseen."""
    read, written = _map_behind(x), _map_behind(out)
    if read is None or written is None or read is written or written.mode == "c":
        return
    shared_end = min(read.offset + read.nbytes, written.offset + written.nbytes)
    if not (read.filename and written.filename) or shared_end <= max(read.offset, written.offset):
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
