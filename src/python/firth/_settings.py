"""A filter and how to run it, apart from any samples: what workers are sent."""

from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firth import _core
from firth._arrays import as_taps
from firth._options import Pad, Phase, Precision


@dataclass(frozen=True, eq=False)
class Settings:
    taps: NDArray[np.float64]  # Each filter along the last axis; one axis if all channels share it.
    phase: Phase  # Never "minimum": those taps are made once, and run as causal.
    pad: Pad | None
    decimate: int
    device: str | None
    threads: int | None
    precision: Precision

    @classmethod
    def of(
        cls,
        taps: ArrayLike,
        phase: Phase | None,
        pad: Pad | None,
        decimate: int,
        device: str | None,
        threads: int | None,
        precision: Precision,
    ) -> Self:
        values = as_taps(taps)
        if values.size == values.shape[-1]:
            values = values.ravel()
        if phase is None:
            phase = "zero"
            if not _core.are_centred(values.reshape(-1, values.shape[-1])):
                raise ValueError(
                    "the taps are not linear-phase, so their delay is not half their length; give "
                    "phase='causal', or phase='zero' to remove half their length all the same"
                )
        if phase not in get_args(Phase):
            raise ValueError(f"phase must be 'causal', 'zero' or 'minimum', not {phase!r}")
        if phase == "minimum":
            rows = _core.minimum_phase(values.reshape(-1, values.shape[-1]))
            values, phase = rows.reshape(values.shape), "causal"
        if not isinstance(decimate, int | np.integer):
            raise TypeError(f"decimate must be an integer, not {decimate!r}")
        if decimate < 1:
            raise ValueError(f"decimate must be 1 or more, not {decimate}")
        return cls(values, phase, pad, int(decimate), device, threads, precision)

    @property
    def length(self) -> int:
        return int(self.taps.shape[-1])

    @property
    def is_shared(self) -> bool:
        return self.taps.ndim == 1

    def output_frames(self, frames: int) -> int:
        """Of a whole signal."""
        return -(-frames // self.decimate)

    def doubts(self, frames: int | None = None, rate: float | None = None) -> list[str]:
        """The command's warnings for a signal of `frames`. It is quickest before spread()."""
        doubts = []
        if self.decimate > 1:
            rows = self.taps.reshape(-1, self.length)
            doubts.append(_core.aliasing_warning(rows, {"decimate": self.decimate, "rate": rate}))
        if self.phase == "zero" and frames and frames < self.length:
            doubts.append(
                f"the filter's {self.length:,} taps are longer than the {frames:,} frames along "
                "the axis of time, so padding distorts the result"
            )
        return [doubt for doubt in doubts if doubt]

    def spread(self, channels: tuple[int, ...]) -> Self:
        """With per-channel taps broadcast over samples whose other axes have this shape."""
        if self.is_shared:
            return self
        try:
            return replace(self, taps=np.broadcast_to(self.taps, (*channels, self.length)))
        except ValueError:
            raise ValueError(
                f"taps of shape {self.taps.shape} are a filter for each of {self.taps.shape[:-1]} "
                f"channels, but the samples have {channels}; shared taps have one axis"
            ) from None

    def select(self, channels: Any) -> Self:
        """For some of the channels that spread() was given, by a NumPy index."""
        return self if self.is_shared else replace(self, taps=self.taps[channels])

    def open(self, channels: int, expected_frames: int | None) -> _core.Fir:
        options = vars(self) | {
            "taps": None,
            "channels": channels,
            "expected_frames": expected_frames,
        }
        return _core.open_fir(np.ascontiguousarray(self.taps).reshape(-1, self.length), options)

    def check(self) -> None:
        """Raises now what a worker would raise later, unless it is about the worker's devices."""
        first = replace(self, taps=self.taps[(0,) * (self.taps.ndim - 1)], device="cpu")
        first.open(1, None)
