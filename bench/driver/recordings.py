"""Writes the file workloads' inputs and reads their outputs, with no code of firth's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from driver.array_job import Array

EEG_RATE = 1000
PROBE_RATE = 30_000
PROBE_CHANNELS = 384  # A sync word follows them.


def noise_seconds(seconds: int, shape: tuple[int, int], smooth: bool = False) -> Iterator[Array]:
    """Each is a stretch of one longer noise, from its own place: far quicker than new noise.

    Smooth noise has little near the Nyquist frequency, and neighbouring columns share some of it.
    """
    generator = np.random.default_rng(4)
    size = shape[0] * shape[1]
    noise = generator.integers(-2000, 2000, size + 2**22, dtype=np.int16)
    if smooth:
        for lag in [shape[1]] * 4:
            noise = (noise + np.roll(noise, lag)) // 2
        noise += np.roll(noise, 2) // 2
    for start in generator.choice(2**22, seconds, replace=False):
        yield noise[start : start + size].reshape(shape).copy()


def write_edf(path: Path, channels: int, seconds: int) -> None:
    header = f"{0:<8}{'X X X X':<80}{'Startdate X X X X':<80}01.01.0000.00.00"
    header += f"{256 * (channels + 1):<8}{'':<44}{seconds:<8}{1:<8}{channels:<4}"
    header += "".join(f"EEG {channel}".ljust(16) for channel in range(channels))
    fields = ["", "uV", "-3276.7", "3276.7", "-32767", "32767", "", str(EEG_RATE), ""]
    for text, width in zip(fields, (80, 8, 8, 8, 8, 8, 80, 8, 32), strict=True):
        header += text.ljust(width) * channels
    with path.open("wb") as file:
        file.write(header.encode("ascii"))
        file.writelines(block.data for block in noise_seconds(seconds, (channels, EEG_RATE)))


def read_edf_channel(path: Path, channel: int, seconds: slice) -> tuple[Array, float]:
    """Some records of one channel in physical units, and the size of one count."""
    with path.open("rb") as file:
        count = int(file.read(256)[252:])
        header = file.read(256 * count)

    def column(offset: int) -> list[float]:
        return [float(header[offset * count + 8 * index :][:8]) for index in range(count)]

    low, high, digital_low, digital_high = (column(at)[channel] for at in (104, 112, 120, 128))
    ends = np.cumsum([0, *column(216)]).astype(int)
    records = np.memmap(path, "<i2", "r", offset=256 * (count + 1)).reshape(-1, ends[-1])
    counts = records[seconds, ends[channel] : ends[channel + 1]].astype(np.float64).ravel()
    step = (high - low) / (digital_high - digital_low)
    return (counts - digital_low) * step + low, step


def site_positions() -> Array:
    """For each channel of a Neuropixels 1.0 probe: across the shank and along it, in µm."""
    return np.asarray(
        np.c_[np.resize([27, 59, 11, 43], PROBE_CHANNELS), np.arange(PROBE_CHANNELS) // 2 * 20]
    )


def write_spikeglx(path: Path, seconds: int, smooth: bool) -> None:
    """The AP band of a Neuropixels 1.0 probe, with a 1 Hz square wave in the sync word."""
    with path.open("wb") as file:
        for block in noise_seconds(seconds, (PROBE_RATE, PROBE_CHANNELS + 1), smooth):
            block[:, -1] = 64 * (np.arange(PROBE_RATE) < PROBE_RATE // 2)
            file.write(block.data)
    channels = range(PROBE_CHANNELS)
    meta = {
        "acqApLfSy": "384,384,1",
        "appVersion": "20190327",
        "fileName": path.name,
        "fileSizeBytes": path.stat().st_size,
        "fileTimeSecs": seconds,
        "firstSample": 0,
        "imAiRangeMax": 0.6,
        "imAiRangeMin": -0.6,
        "imDatPrb_type": 0,
        "imSampRate": PROBE_RATE,
        "nSavedChans": 385,
        "snsApLfSy": "384,0,1",
        "snsSaveChanSubset": "0:383,768",
        "typeThis": "imec",
        "~imroTbl": "(0,384)" + "".join(f"({c} 0 0 500 250 1)" for c in channels),
        "~snsChanMap": f"(384,384,1){''.join(f'(AP{c};{c}:{c})' for c in channels)}(SY0;768:768)",
        "~snsGeomMap": "(NP1000,1,0,70)" + "".join(f"(0:{x}:{y}:1)" for x, y in site_positions()),
    }
    path.with_suffix(".meta").write_text("".join(f"{key}={meta[key]}\n" for key in meta))


def map_frames(path: Path, frames: int) -> Array:
    """Interleaved int16 samples, as `frames` rows."""
    return np.memmap(path, "<i2", "r").reshape(frames, -1)
