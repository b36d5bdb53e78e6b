"""Filtering a whole array, of any shape and layout."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from firth import _core, _steps
from firth._arrays import (
    Array,
    DType,
    as_samples,
    axis_index,
    check_out,
    output_type,
    with_item,
    without_item,
)
from firth._errors import warn
from firth._options import Pad, Phase, Precision
from firth._settings import Settings


@dataclass
class Findings:
    """What the user should be told of some filtering."""

    warnings: dict[str, None] = field(default_factory=dict)  # In order, and each once.
    clipped: int = 0
    not_finite: int = 0

    def add(self, fir: _core.Fir, out_type: DType) -> None:
        self.warnings |= dict.fromkeys(fir.warnings())
        if out_type.kind != "f":
            for clipped, not_finite in fir.counts():
                self.clipped += clipped
                self.not_finite += not_finite

    def tell(self) -> None:
        warn(self.warnings)
        if self.clipped:
            warn([f"{self.clipped:,} samples were clipped at the limits of the output's type"])
        if self.not_finite:
            warn([f"{self.not_finite:,} results were not finite, and were written as 0"])


def filter(
    x: ArrayLike,
    taps: ArrayLike,
    axis: int = -1,
    *,
    phase: Phase | None = None,
    pad: Pad | None = None,
    decimate: int = 1,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    device: str | None = None,
    threads: int | None = None,
    precision: Precision = "auto",
) -> Array:
    """Filters `x` along `axis`, and returns the result.

    Parameters
    ----------
    x
        Real samples of any shape, order and strides. Arrays of int16, uint16, int32, float32 and
        float64 are read where they lie; others are converted a piece at a time.
    taps
        One filter, or one for each channel: the last axis is the filter, and the others broadcast
        against the other axes of `x`.
    axis
        The axis of time.
    phase
        "zero", the default for linear-phase taps, removes their delay and pads both ends, as MNE
        does. "causal" is SciPy's lfilter(taps, 1, x) and MATLAB's filter(taps, 1, x). "minimum" is
        causal, with taps of the same magnitude response and the least delay.
    pad
        What the filter sees beyond each end: "reflect" (odd), "edge" or "zero". Unless given, it
        is "reflect" for zero phase, and else "zero".
    decimate
        Keeps outputs 0, M, 2M and so on. Unless the taps prevent aliasing, as those of
        design(decimate=M) do, there is a warning.
    dtype
        Of the result. Unless given, float32 for float32 and narrower input, and else float64.
        Integers are rounded and saturated, with a warning if any were clipped.
    out
        Where to write the result. It may be `x`.
    device
        "auto", "cpu", "gpu", "opencl", "all", or an id or part of a name from devices(); several
        are joined by commas. Unless given, FIRTH_DEVICE or else "auto".
    threads
        The most to compute on. Unless given, one for each core that the process may use.
    precision
        Of the arithmetic. "auto" is float64 where the samples need it, and else float32.
    """
    settings = Settings.of(taps, phase, pad, decimate, device, threads, precision)
    x = as_samples(x)
    axis = axis_index(axis, x.ndim)
    shape = with_item(x.shape, axis, settings.output_frames(x.shape[axis]))
    if out is None:
        out = np.empty_like(x, output_type(x.dtype, dtype), shape=shape)
    check_out(out, dtype)
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has {shape}")
    settings.spread(without_item(x.shape, axis))
    warn(settings.doubts(x.shape[axis]))
    filter_array(x, np.asarray(out), axis, settings).tell()
    return out


def filter_array(x: Array, out: Array, axis: int, settings: Settings) -> Findings:
    """`out` has the result's shape and a type that the engine can write."""
    x, out = np.moveaxis(_steps.safe_to_read(x, out), axis, -1), np.moveaxis(out, axis, -1)
    settings = settings.spread(x.shape[:-1])
    findings = Findings()
    if x.size == 0:
        settings.check()
        return findings

    fir, channels, samples_left = None, 0, x.size
    for rows, out_rows, row_settings in _groups(x, out, settings):
        if fir is None or len(rows) != channels or not settings.is_shared:
            if fir is not None:
                findings.add(fir, out.dtype)
            channels = len(rows)
            frames = samples_left // channels if settings.is_shared else rows.shape[1]
            fir = row_settings.open(channels, frames)
        step = _steps.step_frames(rows, out_rows, settings.length)
        written = _steps.process(fir, rows, out_rows, step)
        _steps.finish(fir, out_rows[:, written:])
        samples_left -= rows.size
    assert fir is not None
    findings.add(fir, out.dtype)
    return findings


def _groups(x: Array, out: Array, settings: Settings) -> Iterator[tuple[Array, Array, Settings]]:
    """Views of channels × frames that cover arrays whose last axis is time."""
    if settings.is_shared:
        x, out = _fewest_axes([x, out])
    else:
        x, out, taps = _fewest_axes([x, out, settings.taps])
        settings = replace(settings, taps=taps)
    size = _group_size(x, out, settings.length)
    for outer in np.ndindex(x.shape[:-2]):
        for first in range(0, x.shape[-2], size):
            rows = (*outer, slice(first, first + size))
            yield x[rows], out[rows], settings.select(rows)


def _group_size(x: Array, out: Array, taps: int) -> int:
    """As many channels as leave room for long steps. That also bounds the stream's history."""
    is_planar = abs(x.strides[-1]) <= abs(x.strides[-2])
    least_frames = _steps.LEAST_STEP_IN_TAPS * taps
    if is_planar and _steps.is_copied(x, out):
        # A small step is quickest as whole channels, or as a long stretch of one.
        size = _steps.COPIED_STEP_SAMPLES // max(least_frames, x.shape[-1])
    else:
        size = _steps.STEP_SAMPLES // least_frames
    return min(max(size, 1), _core.MAX_CHANNELS)


def _fewest_axes(arrays: list[Array]) -> list[Array]:
    """Views with all axes but the last made one or, if that would copy, with the longest last."""
    x = arrays[0]
    by_stride = sorted(range(x.ndim - 1), key=lambda axis: -abs(x.strides[axis]))
    ordered = [array.transpose(*by_stride, -1) for array in arrays]
    if all(map(_can_merge, ordered)):
        return [array.reshape(math.prod(x.shape[:-1]), array.shape[-1]) for array in ordered]
    by_length = sorted(range(x.ndim - 1), key=lambda axis: x.shape[axis])
    return [array.transpose(*by_length, -1) for array in arrays]


def _can_merge(array: Array) -> bool:
    """Whether all axes but the last run through memory as one."""
    axes = [axis for axis in range(array.ndim - 1) if array.shape[axis] > 1]
    return all(
        array.strides[outer] == array.strides[inner] * array.shape[inner]
        for outer, inner in pairwise(axes)
    )
