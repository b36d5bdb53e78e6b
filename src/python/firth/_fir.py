"""Filtering a stream, block by block."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from firth import _steps
from firth._arrays import Array, DType, as_samples, axis_index, check_out, output_type, with_item
from firth._errors import warn
from firth._options import Pad, Phase, Precision
from firth._settings import Settings
from firth._turns import Turns

_PICKLE_VERSION = 1


@dataclass(frozen=True)
class _Form:
    """How blocks are arranged, and the type of their results."""

    dimensions: int
    axis: int
    out_type: DType

    def rows(self, array: Array) -> Array:
        """As channels × frames."""
        if self.dimensions == 1:
            return array[None]
        return array.T if self.axis == 0 else array

    def shape(self, channels: int, frames: int) -> tuple[int, ...]:
        return with_item((channels,) * self.dimensions, self.axis, frames)


class Fir:
    """An FIR filter over a stream of frames, which arrive in blocks of any size.

        fir = firth.Fir(taps, channels=64)
        for block in blocks:
            y = fir.process(block)

    Cutting the input differently changes nothing beyond rounding. The first block fixes the types
    of input and output until reset(). Threads that share a Fir take turns, and a pickle or copy of
    it goes on from where it was.

    Parameters
    ----------
    taps
        One filter, or a row for each channel.
    channels
        Of every block. Unless given, one for each row of `taps`.
    phase
        A "causal" or "minimum" stream holds nothing back, and with pad="edge" starts as if its
        first sample had always been there. A "zero" one holds back its delay for finish().
    expected_frames
        About how many frames will come. It tells "auto" whether a GPU is worth opening.
    pad, decimate, dtype, device, threads, precision
        As for filter().
    """

    def __init__(
        self,
        taps: ArrayLike,
        channels: int | None = None,
        *,
        phase: Phase = "causal",
        pad: Pad | None = None,
        decimate: int = 1,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        threads: int | None = None,
        precision: Precision = "auto",
        expected_frames: int | None = None,
    ) -> None:
        settings = Settings.of(taps, phase, pad, decimate, device, threads, precision)
        if channels is None:
            channels = settings.taps.size // settings.length
        self._start(settings.spread((channels,)), channels, dtype, expected_frames)
        warn([*settings.doubts(), *self._new_warnings()])

    def _start(
        self, settings: Settings, channels: int, dtype: DTypeLike | None, expected: int | None
    ) -> None:
        self._fir = settings.open(channels, expected)
        self._settings = settings
        self._channels = channels
        self._dtype = None if dtype is None else output_type(np.dtype(dtype), dtype)
        self._expected_frames = expected
        self._form = _Form(2, 1, self._dtype or np.dtype("float64"))  # Of the latest block.
        self._warnings_told = 0
        self._turns = Turns()

    def process(self, block: ArrayLike, axis: int = -1, *, out: Array | None = None) -> Array:
        """Filters one block, and returns the output_frames() that are due.

        `block` has two axes, of which `axis` is time, or one if there is one channel. `out` has
        room for at least those frames, and the part of it that was written is returned.

        A ValueError, a TypeError or Ctrl-C amid a long block leaves the stream as it was.
        """
        block = as_samples(block)
        form = self._form_of(block, axis, out)
        with self._turns.lock:
            frames = self._fir.output_frames(block.shape[form.axis])
            if out is None:
                out = np.empty_like(block, form.out_type, shape=form.shape(self._channels, frames))
            else:
                out = self._first_frames(out, form, frames)
                block = _steps.safe_to_read(block, out)
            self._process(form.rows(block), form.rows(out))
            self._form = form
            news = self._new_warnings()
        warn(news)
        return out

    def finish(self, *, out: Array | None = None) -> Array:
        """Ends the signal, and returns the tail_frames() that were held back.

        They are arranged as the last block was. The next block starts a new signal.
        """
        with self._turns.lock:
            form, frames = self._form, self._fir.tail_frames()
            if out is None:
                out = np.empty(form.shape(self._channels, frames), form.out_type)
            else:
                check_out(out, self._dtype)
                out = self._first_frames(out, form, frames)
            _steps.finish(self._fir, form.rows(out))
            news = self._new_warnings()
        warn(news)
        return out

    def output_frames(self, frames: int) -> int:
        """How many frames process() would return now for a block of `frames`."""
        with self._turns.lock:
            return self._fir.output_frames(frames)

    def tail_frames(self) -> int:
        """How many frames finish() would return now."""
        with self._turns.lock:
            return self._fir.tail_frames()

    def reset(self) -> None:
        """Forgets the signal, its types and the counts."""
        with self._turns.lock:
            self._fir.reset()

    @property
    def channels(self) -> int:
        """How many every block has."""
        return self._channels

    @property
    def device(self) -> str:
        """Where the work has run. Unless one device was named, it is empty before any block."""
        with self._turns.lock:
            return self._fir.device()

    @property
    def clipped(self) -> NDArray[np.int64]:
        """For each channel, the results that were saturated to fit an integer type."""
        return self._counts()[:, 0]

    @property
    def not_finite(self) -> NDArray[np.int64]:
        """For each channel, the results that were not finite, and became an integer 0."""
        return self._counts()[:, 1]

    def __repr__(self) -> str:
        return f"<firth.Fir: {self._settings.length} taps, {self._channels} channels>"

    def __getstate__(self) -> dict[str, Any]:
        with self._turns.lock:
            return {
                "version": _PICKLE_VERSION,
                "settings": vars(self._settings),
                "start": (self._channels, self._dtype, self._expected_frames),
                "form": vars(self._form),
                "stream": self._fir.save_state(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != _PICKLE_VERSION:
            raise ValueError(
                f"this Fir was pickled by a later firth, as version {state['version']}"
            )
        self._start(Settings(**state["settings"]), *state["start"])
        self._form = _Form(**state["form"])
        self._fir.restore_state(state["stream"])
        self._new_warnings()  # They were told when it was made.

    def _form_of(self, block: Array, axis: int, out: Array | None) -> _Form:
        if block.ndim > 2:
            raise ValueError(f"a block has one or two axes, and this one's shape is {block.shape}")
        if out is not None:
            check_out(out, self._dtype)
        out_type = output_type(block.dtype, self._dtype if out is None else out.dtype)
        form = _Form(block.ndim, axis_index(axis, block.ndim), out_type)
        if (channels := len(form.rows(block))) != self._channels:
            raise ValueError(
                f"a block of shape {block.shape} with time along axis {axis} has {channels} "
                f"channels, but the stream has {self._channels}"
            )
        return form

    def _first_frames(self, out: Array, form: _Form, frames: int) -> Array:
        shape = form.shape(self._channels, frames)
        if out.ndim == form.dimensions:
            due = out[:frames] if form.axis == 0 else out[:, :frames]
            if due.shape == shape:
                return due
        raise ValueError(f"out has shape {out.shape}, but the result has {shape}")

    def _process(self, rows: Array, out: Array) -> None:
        step = _steps.step_frames(rows, out, self._settings.length)
        if rows.shape[1] <= step:
            _steps.process(self._fir, rows, out, step)
            return
        before = self._fir.save_state()
        try:
            _steps.process(self._fir, rows, out, step)
        except KeyboardInterrupt:
            self._fir.restore_state(before)
            raise

    def _counts(self) -> NDArray[np.int64]:
        with self._turns.lock:
            return np.array(self._fir.counts(), np.int64)

    def _new_warnings(self) -> list[str]:
        news = self._fir.warnings()[self._warnings_told :]
        self._warnings_told += len(news)
        return news
