"""Filtering MNE-Python's Raw objects.

firth.mne.filter(raw, 1, 40)    # in place of raw.filter(1, 40)
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from firth._arrays import Array, as_samples
from firth._errors import missing_extra
from firth._filter import Findings, filter_array
from firth._options import Pad, Phase
from firth._settings import Settings

try:
    # MNE's private helpers are what decides the picks, the segments and `info` in Raw.filter().
    from mne.annotations import _annotations_starts_stops
    from mne.filter import _filt_check_picks, _filt_update_info, create_filter
    from mne.io import BaseRaw
except ModuleNotFoundError as error:
    raise missing_extra("mne", error) from error

__all__ = ["filter"]

_PADS: dict[str, Pad] = {
    "reflect_limited": "reflect",
    "reflect": "reflect",
    "edge": "edge",
    "constant": "zero",
}


def filter(
    raw: BaseRaw,
    l_freq: float | None,
    h_freq: float | None,
    picks: Any = None,
    *,
    filter_length: str | int = "auto",
    l_trans_bandwidth: float | str = "auto",
    h_trans_bandwidth: float | str = "auto",
    phase: Literal["zero", "zero-double", "minimum", "minimum-half"] = "zero",
    fir_window: str = "hamming",
    fir_design: str = "firwin",
    skip_by_annotation: str | Sequence[str] = ("edge", "bad_acq_skip"),
    pad: Literal["reflect_limited", "reflect", "edge", "constant"] = "reflect_limited",
    device: str | None = None,
    threads: int | None = None,
    verbose: bool | str | int | None = None,
) -> BaseRaw:
    """Does what `raw.filter(l_freq, h_freq, ...)` does with an FIR filter, and returns `raw`.

    The data, which must be loaded, is filtered in place with MNE's own taps, a segment at a time,
    and `raw.info` gets the new cut-offs. The arguments are those of mne.io.Raw.filter(), with
    `device` and `threads` as for firth.filter() in place of `n_jobs`.
    """
    if not isinstance(raw, BaseRaw):
        raise TypeError(f"raw must be an mne.io.Raw, not {type(raw).__name__}")
    if not raw.preload:
        raise RuntimeError("the data must be in memory; call raw.load_data() first")
    if pad not in _PADS:
        raise ValueError(f"pad must be one of {', '.join(map(repr, _PADS))}, not {pad!r}")
    data = as_samples(raw._data)
    update_info, channels = _filt_check_picks(raw.info, picks, h_freq, l_freq)
    segments = [data[:, frames] for frames in _segments(raw, skip_by_annotation)]

    taps = create_filter(
        max(segments, key=lambda segment: segment.shape[1], default=None),
        raw.info["sfreq"],
        l_freq,
        h_freq,
        filter_length=filter_length,
        l_trans_bandwidth=l_trans_bandwidth,
        h_trans_bandwidth=h_trans_bandwidth,
        phase=phase,
        fir_window=fir_window,
        fir_design=fir_design,
        verbose=verbose,
    )
    if phase == "zero-double":
        taps = _with_their_reverse(taps)
    run_as: Phase = "zero" if phase.startswith("zero") else "causal"
    settings = Settings.of(taps, run_as, _PADS[pad], 1, device, threads, "auto")
    findings = Findings()
    for segment in segments:
        for run in _runs(channels):
            findings.warnings |= _filter_in_place(segment[run], settings).warnings
    findings.tell()
    _filt_update_info(raw.info, update_info, l_freq, h_freq)
    return raw


def _segments(raw: BaseRaw, skipped: str | Sequence[str]) -> list[slice]:
    if len(raw.annotations) == 0:  # MNE's search would still go through every frame.
        return [slice(None)]
    bounds = zip(*_annotations_starts_stops(raw, skipped, invert=True), strict=True)
    return [slice(start, stop) for start, stop in bounds if start < stop]


def _with_their_reverse(taps: Array) -> Array:
    """One filter that does what `taps` do forward and then backward."""
    size = 2 * len(taps) - 1
    return np.fft.irfft(np.fft.rfft(taps, size) * np.fft.rfft(taps[::-1], size), size)


def _runs(channels: Array) -> Iterator[slice]:
    """Neighbouring channels, which a slice reaches without a copy."""
    ordered = np.unique(channels)
    for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1):
        yield slice(run[0], run[-1] + 1)


def _filter_in_place(rows: Array, settings: Settings) -> Findings:
    frames = rows.shape[1]
    reach = settings.length // 2 if settings.phase == "zero" else settings.length - 1
    if settings.pad != "edge" or frames > reach:
        return filter_array(rows, rows, 1, settings)
    # MNE repeats the edge for no longer than the signal lasts, and zeros follow.
    padded = np.pad(rows, [(0, 0), (frames - 1, frames - 1)], "edge")
    findings = filter_array(padded, padded, 1, replace(settings, pad="zero"))
    rows[...] = padded[:, frames - 1 : 2 * frames - 1]
    return findings
