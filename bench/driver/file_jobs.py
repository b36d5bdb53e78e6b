"""The whole jobs, from file to file: their inputs, firth's options, and their float64 references.

A check returns the error and its tolerance, and raises ValueError for an output of the wrong shape.
"""

import math
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from scipy import signal

from driver import recordings
from driver.array_job import Array
from driver.recordings import EEG_RATE, PROBE_CHANNELS, PROBE_RATE


class FileJob(ABC):
    suffix: str
    channels: int
    rate: int
    full_seconds: int
    taps: int | None = None
    peer: str
    rounds = 3

    def __init__(self, folder: Path, length: float) -> None:
        self.folder = folder
        self.input = folder / f"in{self.suffix}"
        self.seconds = max(1, round(self.full_seconds * length))
        self.frames = self.seconds * self.rate

    @abstractmethod
    def write_input(self) -> None: ...

    @abstractmethod
    def firth_options(self) -> list[str]: ...

    def peer_options(self) -> list[str]:
        return []

    @abstractmethod
    def check(self, output: Path) -> tuple[float, float]: ...


class Eeg(FileJob):
    """A band-pass of MNE's design, with zero phase."""

    suffix = ".edf"
    channels = 64
    rate = EEG_RATE
    full_seconds = 3600
    taps = 3301
    peer = "mne"
    low = 1.0
    high = 40.0
    checked_seconds = 400  # At each end and in the middle: several of firth's blocks.

    def write_input(self) -> None:
        recordings.write_edf(self.input, self.channels, self.seconds)

    def firth_options(self) -> list[str]:
        return ["--band", *self.peer_options()]

    def peer_options(self) -> list[str]:
        return [str(self.low), str(self.high)]

    def design(self) -> Array:
        """The difference of two Hamming low-passes, each as long as its transition needs."""

        def low_pass(cutoff: float, transition: float) -> Array:
            length = round(3.3 * self.rate / transition) // 2 * 2 + 1
            return np.asarray(signal.firwin(length, cutoff, fs=self.rate))

        upper = low_pass(self.high * 9 / 8, self.high / 4)
        lower = low_pass(self.low / 2, self.low)
        return np.asarray(np.pad(upper, (len(lower) - len(upper)) // 2) - lower)

    def check(self, output: Path) -> tuple[float, float]:
        """The largest error in counts of the output, on three channels."""
        last = max(0, self.seconds - self.checked_seconds)
        errors = [
            self.error_from(output, channel, first)
            for channel in (0, self.channels // 2 - 1, self.channels - 1)
            for first in {0, last // 2, last}
        ]
        return float(np.max(errors)), 1.0

    def error_from(self, output: Path, channel: int, first: int) -> float:
        taps = self.design()
        delay = len(taps) // 2
        margin = math.ceil(delay / self.rate)
        start, end = max(0, first - margin), min(first + self.checked_seconds, self.seconds)
        x, _ = recordings.read_edf_channel(self.input, channel, slice(start, end + margin))
        kept = slice(first, end if end < self.seconds else None)  # With any that are too many.
        y, step = recordings.read_edf_channel(output, channel, kept)
        # Amid the signal, this padding reaches only the margins.
        reach = min(delay, len(x) - 1)
        padded = np.pad(np.pad(x, reach, "reflect", reflect_type="odd"), delay - reach)
        expected = signal.oaconvolve(padded, taps, "valid")[(first - start) * self.rate :]
        return float(np.abs(y - expected[: (end - first) * self.rate]).max() / step)


class SlowEeg(Eeg):
    taps = 33_001
    low = 0.1


class SmallEeg(Eeg):
    """One megabyte, where choosing a device must cost nothing."""

    full_seconds = 8
    peer = "firth-cpu"
    rounds = 41


class ProbeJob(FileJob):
    suffix = "_g0_t0.imec0.ap.bin"
    channels = PROBE_CHANNELS + 1
    rate = PROBE_RATE
    full_seconds = 20

    # Stretches of the signal are checked, with this many frames on each side for the filters to
    # settle. Both are whole numbers of decimated frames.
    margin = 3600
    stretch = 3000

    def write_input(self) -> None:
        recordings.write_spikeglx(self.input, self.seconds)

    def stretches(self) -> list[tuple[int, Array]]:
        """The first frame of each, and its signal channels with the margins. They lie near both
        ends, and across the middle, where chunks of a second join."""
        x = recordings.map_frames(self.input, self.frames)[:, :PROBE_CHANNELS]
        last = self.frames - self.margin - self.stretch
        return [
            (first, x[first - self.margin : first + self.stretch + self.margin].astype(np.float64))
            for first in (self.margin, (self.frames - self.stretch) // 2, last)
        ]


class Ap(ProbeJob):
    """A Butterworth band-pass run forward and backward, ADC alignment, and a median reference."""

    peer = "spikeinterface"

    def firth_options(self) -> list[str]:
        band = ["--band", "300", "6000", "--design", "butter", "--order", "5"]
        return [*band, "--align-adc", "--reference", "median"]

    def check(self, output: Path) -> tuple[float, float]:
        """The largest relative L2 error of a stretch."""
        y = recordings.map_frames(output, self.frames)[:, :PROBE_CHANNELS]
        sections = signal.butter(5, (300, 6000), "bandpass", fs=self.rate, output="sos")
        errors = []
        for first, x in self.stretches():
            spectra = np.fft.rfft(signal.sosfiltfilt(sections, x, axis=0), axis=0)
            spectra *= np.exp(-2j * np.pi * np.outer(np.fft.rfftfreq(len(x)), adc_delays()))
            expected = np.fft.irfft(spectra, axis=0)[self.margin : -self.margin]
            expected -= np.median(expected, axis=1, keepdims=True)
            difference = y[first : first + self.stretch] - expected
            errors.append(np.linalg.norm(difference) / np.linalg.norm(expected))
        return float(np.max(errors)), 0.005


class Lfp(ProbeJob):
    """A low-pass at 400 Hz with zero phase, decimated."""

    taps = 6401
    peer = "scipy"
    factor = 30

    @property
    def taps_file(self) -> Path:
        return self.folder / "taps.npy"

    def write_input(self) -> None:
        super().write_input()
        np.save(self.taps_file, signal.firwin(self.taps, 400, fs=self.rate))

    def firth_options(self) -> list[str]:
        return ["--taps", str(self.taps_file), "--phase", "zero", "--decimate", str(self.factor)]

    def peer_options(self) -> list[str]:
        return [str(self.taps_file), str(self.factor)]

    def check(self, output: Path) -> tuple[float, float]:
        """The largest error in counts."""
        y = recordings.map_frames(output, math.ceil(self.frames / self.factor))[:, :PROBE_CHANNELS]
        taps = np.load(self.taps_file)[:, None]
        errors = []
        for first, x in self.stretches():
            expected = signal.fftconvolve(x, taps, "same", axes=0)[self.margin : -self.margin]
            kept = y[first // self.factor : (first + self.stretch) // self.factor]
            errors.append(np.abs(kept - expected[:: self.factor]).max())
        return float(np.max(errors)), 1.0


def adc_delays() -> Array:
    """For each channel of a Neuropixels 1.0 probe, in samples."""
    return np.arange(PROBE_CHANNELS) // 2 % 12 / 13
