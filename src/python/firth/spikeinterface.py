"""A lazy preprocessor for SpikeInterface.

filtered = firth.spikeinterface.filter(recording, band=(300, 6000), method="butter")
"""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from firth._arrays import Array, DType, as_taps, output_type
from firth._errors import missing_extra, warn
from firth._options import Cutoffs, Pad, Phase, Precision, refuse_unknown
from firth._settings import Settings
from firth._steps import OFFSET_BINARY_ZERO
from firth._taps import design
from firth._window import filter_window

try:
    from spikeinterface.core import BaseRecording, BaseRecordingSegment
    from spikeinterface.preprocessing.basepreprocessor import (
        BasePreprocessor,
        BasePreprocessorSegment,
    )
except ModuleNotFoundError as error:
    raise missing_extra("spikeinterface", error) from error

__all__ = ["FilteredRecording", "filter"]


class FilteredRecording(BasePreprocessor):  # type: ignore[misc]
    """`recording` through an FIR filter, computed when traces are asked for.

    A chunk is computed from all the input that its taps reach, so its samples are those of the
    whole segment, to rounding, wherever it starts and ends. It can be saved, pickled and dumped to
    JSON, and so works with `n_jobs`.

    Parameters
    ----------
    taps
        One filter, or a row for each channel. Instead, give cut-offs or `decimate` or both, as for
        firth.design(). Such a filter never aliases, and reflects the start even if it is causal.
    threads
        For each chunk. It is 1 unless given, since `n_jobs` runs chunks side by side.
    phase, pad, decimate, dtype, device, precision
        As for firth.filter(). Integer samples become floats unless `dtype` says otherwise.
    """

    def __init__(
        self,
        recording: BaseRecording,
        taps: ArrayLike | None = None,
        *,
        phase: Phase | None = None,
        pad: Pad | None = None,
        decimate: int = 1,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        threads: int | None = 1,
        precision: Precision = "auto",
        **cutoffs: Unpack[Cutoffs],
    ) -> None:
        if not isinstance(recording, BaseRecording):
            raise TypeError(
                f"recording must be one of SpikeInterface's, not {type(recording).__name__}"
            )
        rate = recording.get_sampling_frequency()
        chosen = _choose_taps(rate, taps, decimate, cutoffs)
        padding = pad or ("reflect" if taps is None else None)
        settings = Settings.of(chosen, phase, padding, decimate, device, threads, precision)
        if cutoffs.get("method") == "butter" and settings.phase != "zero":
            raise ValueError(
                "method='butter' is run forward and backward, so only for phase='zero'"
            )
        segments = recording._recording_segments
        shortest = min((segment.get_num_samples() for segment in segments), default=None)
        doubts = settings.doubts(shortest, rate)
        settings = settings.spread((recording.get_num_channels(),))
        settings.check()
        warn(doubts)
        out_type = output_type(np.dtype(recording.get_dtype()), dtype)

        super().__init__(recording, sampling_frequency=rate / decimate, dtype=out_type)
        self.annotate(is_filtered=True)
        self._filter_offsets(recording, settings.taps.sum(axis=-1))
        if (shifts := recording.get_property("inter_sample_shift")) is not None:
            self.set_property("inter_sample_shift", shifts / decimate)  # They count in frames.
        segment_class = _SameRateSegment if decimate == 1 else _DecimatedSegment
        for parent in segments:
            self.add_recording_segment(segment_class(parent, rate, settings, out_type))

        self._kwargs = {
            "recording": recording,
            "taps": None if taps is None else as_taps(taps).tolist(),
            "phase": phase,
            "pad": pad,
            "decimate": settings.decimate,
            "dtype": out_type.name,
            "device": device,
            "threads": threads,
            "precision": precision,
            **cutoffs,
        }

    def _filter_offsets(self, parent: BaseRecording, dc_gain: Array) -> None:
        """A physical value is gain × sample + offset, so the offset goes through the filter too."""
        before, after = np.dtype(parent.get_dtype()), np.dtype(self.get_dtype())
        taken_off = OFFSET_BINARY_ZERO if before == np.uint16 and after.kind != "f" else 0
        put_back = taken_off if after == np.uint16 else 0
        for unit in ("uV", "physical_unit"):
            offset = parent.get_property(f"offset_to_{unit}")
            gain = parent.get_property(f"gain_to_{unit}")
            if offset is not None and gain is not None:
                filtered = (offset + gain * taken_off) * dc_gain - gain * put_back
                self.set_property(f"offset_to_{unit}", filtered)


filter = FilteredRecording


def _choose_taps(rate: float, taps: ArrayLike | None, decimate: int, cutoffs: Cutoffs) -> ArrayLike:
    refuse_unknown(cutoffs, Cutoffs.__annotations__)
    has_cutoffs = any(value is not None for value in cutoffs.values())
    if taps is not None and has_cutoffs:
        raise ValueError("give taps or cut-offs, not both")
    return design(rate, decimate=decimate, **cutoffs) if taps is None else taps


class _Traces:
    """The samples of one segment."""

    def __init__(self, parent: BaseRecordingSegment, settings: Settings, out_type: DType) -> None:
        self._source, self._settings, self._out_type = parent, settings, out_type

    def get_num_samples(self) -> int:
        return self._settings.output_frames(self._source.get_num_samples())

    def get_traces(
        self,
        start_frame: int | None = None,
        end_frame: int | None = None,
        channel_indices: Any = None,
    ) -> Array:
        channels = slice(None) if channel_indices is None else channel_indices
        return filter_window(
            lambda start, stop: self._source.get_traces(start, stop, channels),
            self._source.get_num_samples(),
            range(self.get_num_samples())[start_frame:end_frame],
            0,
            self._settings.select(channels if isinstance(channels, slice) else list(channels)),
            self._out_type,
        )


class _SameRateSegment(_Traces, BasePreprocessorSegment):  # type: ignore[misc]
    def __init__(
        self, parent: BaseRecordingSegment, rate: float, settings: Settings, out_type: DType
    ) -> None:
        BasePreprocessorSegment.__init__(self, parent)
        _Traces.__init__(self, parent, settings, out_type)


class _DecimatedSegment(_Traces, BaseRecordingSegment):  # type: ignore[misc]
    def __init__(
        self, parent: BaseRecordingSegment, rate: float, settings: Settings, out_type: DType
    ) -> None:
        times = parent.get_times_kwargs()
        if parent.has_time_vector():  # That of a slice is in its parent, and not among `times`.
            # A copy, since shift_times() changes it in place.
            times = {"time_vector": np.array(parent.get_times()[:: settings.decimate])}
        BaseRecordingSegment.__init__(
            self, **times | {"sampling_frequency": rate / settings.decimate}
        )
        _Traces.__init__(self, parent, settings, out_type)
