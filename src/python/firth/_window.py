"""Any stretch of a filtered signal, from just the input that its taps reach."""

from collections.abc import Callable

import numpy as np

from firth._arrays import Array, DType, as_samples, with_item
from firth._errors import warn
from firth._filter import filter_array
from firth._settings import Settings


def margins(settings: Settings) -> tuple[int, int]:
    """The input frames that a stretch needs before its first output's and after its last one's.

    Those before are whole steps of the decimation, so that it keeps the same frames. Those after
    take in all that the padding at the signal's start is made from.
    """
    delay = (settings.length - 1) // 2 if settings.phase == "zero" else 0
    before = settings.output_frames(settings.length - 1 - delay) * settings.decimate
    if settings.phase == "zero":
        return before, delay + 1
    return before, settings.length if settings.pad == "reflect" else 0


def filter_window(
    read: Callable[[int, int], Array],
    frames: int,
    outputs: range,
    axis: int,
    settings: Settings,
    out_type: DType,
) -> Array:
    """The `outputs` of a signal of `frames`, whose frames [a, b) are `read(a, b)`.

    The window is filtered as if it were the whole signal. Where it ends with the signal its padding
    is the true one, and elsewhere that reaches only outputs that are dropped.
    """
    before, after = margins(settings)
    start = min(max(outputs.start * settings.decimate - before, 0), frames)
    stop = min((outputs.stop - 1) * settings.decimate + 1 + after, frames) if outputs else start
    x = as_samples(read(start, stop))
    shape = with_item(x.shape, axis, settings.output_frames(stop - start))
    y = np.empty_like(x, out_type, shape=shape)
    findings = filter_array(x, y, axis, settings)

    skipped = outputs.start - start // settings.decimate
    kept: Array = y[(slice(None),) * axis + (slice(skipped, skipped + len(outputs)),)]
    warn(findings.warnings)
    # The counts take in the dropped outputs too, so they are only a reason to look.
    if findings.clipped and np.isin(kept, [np.iinfo(out_type).min, np.iinfo(out_type).max]).any():
        warn([f"samples were clipped at the limits of {out_type}"])
    if findings.not_finite:
        warn(["results that were not finite were written as 0"])
    return kept
