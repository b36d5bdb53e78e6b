"""Reading recordings as arrays."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import DTypeLike

from firth import _core
from firth._arrays import Array
from firth._errors import warn
from firth._options import PathLike, Picks, RawOptions, core_values
from firth._turns import Turns

_READ_BLOCK_SAMPLES = 2**24  # Ctrl-C is acted on between blocks.


@dataclass(frozen=True, kw_only=True)
class Channel:
    """One channel. Its name need not be unique, and a `bad` one takes no part in a reference.

    `position` is in µm on a probe, and in any one unit on a scalp. `adc_delay` is how late it is
    sampled, as a part of a frame. The last four fields describe a file, whose physical values are
    `gain × (stored − baseline)`; Chain and apply() ignore them.
    """

    name: str = ""
    unit: str = ""
    kind: Literal["signal", "trigger", "annotation", "unused"] = "signal"
    type: Literal["eeg", "eog", "ecg", "emg", "ephys", "resp", "level", "misc"] = "misc"
    bad: bool = False
    position: tuple[float, ...] | None = None
    shank: int = 0
    adc_delay: float | None = None
    rate: float | None = None
    frames: int = 0
    gain: float = 1
    baseline: float = 0


@dataclass(frozen=True)
class Event:
    """A marker, annotation or comment. Its times are in seconds, from the recording's start."""

    onset: float
    duration: float
    text: str


@dataclass(frozen=True)
class Segment:
    """Frames [start, stop) have no gap, and begin `onset` seconds into the recording."""

    start: int
    stop: int
    onset: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """Physical values as channels × frames, with each row's name and unit, and their rate in Hz.

    A missing sample is NaN. `segments` count the frames of `data`; filter each one apart.
    """

    data: Array
    names: list[str]
    units: list[str]
    rate: float | None
    segments: list[Segment]


class Recording:
    """A recording on disk, of which only the header has been read.

    It has its `format` by name, its `files` with the samples first, all its `channels`, and its
    `events` in order of onset. `channels`, `dtype`, `rate`, `layout` and `encoding` say what a file
    does not, as for filter_file(). `streams` names its streams, in a format that can have several,
    and `stream` the one that is open, or None. Threads that share it take turns, and a pickle of it
    opens the file again.
    """

    def __init__(self, path: PathLike, **raw: Unpack[RawOptions]) -> None:
        self._reader = _core.open_recording(path, core_values(raw, RawOptions.__annotations__))
        self._reopen = partial(Recording, Path(path).absolute(), **raw)
        self._turns = Turns()
        info = self._reader.info()
        self.format: str = info["format"]
        self.files: list[Path] = info["files"]
        self.streams: list[str] = info["streams"]
        self.stream: str | None = info["stream"] or None
        self.channels = [channel_of(each) for each in info["channels"]]
        self.events = [Event(**each) for each in info["events"]]
        self._records: int = info["records"]
        self._segments = [(each["first_record"], each["onset"]) for each in info["segments"]]
        warn(info["warnings"])

    def read(
        self,
        pick: Picks | None = None,
        start: int | None = None,
        stop: int | None = None,
        *,
        out_dtype: DTypeLike = np.float64,
    ) -> Samples:
        """Reads frames [start, stop), which count as in a slice, as float64 or float32.

        `pick` is as in a Step, and its channels share a rate. Without it, they are the signals.
        """
        if pick is None:
            indices = [i for i, channel in enumerate(self.channels) if channel.kind == "signal"]
        else:
            indices = self._reader.find(core_values({"pick": pick}, ["pick"])["pick"])
        if not indices:
            raise ValueError("the recording has no signal channel; name some with pick=")
        channels = [self.channels[index] for index in indices]
        frames = range(channels[0].frames)[start:stop]
        data = np.empty((len(indices), len(frames)), np.dtype(out_dtype).newbyteorder("="))
        block = max(_READ_BLOCK_SAMPLES // len(self.channels), 1)
        for first in range(0, len(frames), block):
            with self._turns.lock:
                self._reader.read(indices, frames.start + first, data[:, first : first + block])
        return Samples(
            data=data,
            names=[each.name for each in channels],
            units=[each.unit for each in channels],
            rate=channels[0].rate,
            segments=self._segments_in(frames, channels[0]),
        )

    def __repr__(self) -> str:
        return f"<firth.Recording {self.files[0].name!r}: {len(self.channels)} channels>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def _segments_in(self, frames: range, channel: Channel) -> list[Segment]:
        per_record = channel.frames // max(self._records, 1)
        firsts = [record * per_record for record, _ in self._segments]
        ends = [*firsts[1:], channel.frames]
        segments = []
        for first, end, (_, onset) in zip(firsts, ends, self._segments, strict=True):
            start, stop = max(first, frames.start), min(end, frames.stop)
            if start < stop:
                late = (start - first) / channel.rate if channel.rate else 0
                segments.append(Segment(start - frames.start, stop - frames.start, onset + late))
        return segments


def read(
    path: PathLike,
    pick: Picks | None = None,
    start: int | None = None,
    stop: int | None = None,
    *,
    out_dtype: DTypeLike = np.float64,
    **raw: Unpack[RawOptions],
) -> Samples:
    """Reads a recording's physical values, names, units and rate: see Recording and its read()."""
    return Recording(path, **raw).read(pick, start, stop, out_dtype=out_dtype)


def channel_of(values: dict[str, Any]) -> Channel:
    """Its position is a tuple, so that it can be hashed."""
    values["position"] = values["position"] and tuple(values["position"])
    return Channel(**values)
