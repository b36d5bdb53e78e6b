"""Runs one peer from file to file: JOB IN OUT THREADS [OPTION...].

It prints its own time, which leaves out starting Python and importing the peer.
"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from driver.array_job import Array
from driver.file_jobs import BAD_SITES, adc_delays
from driver.recordings import PROBE_CHANNELS, PROBE_RATE, site_positions

Action = Callable[[], None]


def mne_band_pass(source: Path, target: Path, threads: int, low: str, high: str) -> Action:
    import edfio  # noqa: F401  MNE would import its writer while the clock runs.
    from mne.io import read_raw_edf

    def action() -> None:
        raw = read_raw_edf(source, preload=True, verbose="error")
        raw.filter(float(low), float(high), verbose="error")
        raw.export(target, verbose="error")

    return action


def mne_erp(source: Path, target: Path, threads: int, low: str, high: str, rate: str) -> Action:
    from mne.io import read_raw_edf

    def action() -> None:
        raw = read_raw_edf(source, preload=True, verbose="error")
        raw.filter(float(low), float(high), verbose="error")
        raw.resample(float(rate), method="polyphase", verbose="error")
        raw.set_eeg_reference("average", verbose="error")
        raw.save(target.with_suffix(".fif"), verbose="error")

    return action


def mne_convert(source: Path, target: Path, threads: int) -> Action:
    from mne.io import read_raw_edf

    if target.suffix == ".vhdr":
        import pybv  # noqa: F401  MNE would import its writer while the clock runs.

    def action() -> None:
        raw = read_raw_edf(source, preload=True, verbose="error")
        (raw.save if target.suffix == ".fif" else raw.export)(target, verbose="error")

    return action


def spikeinterface_chain(job: str, source: Path, target: Path, threads: int) -> Action:
    from spikeinterface import core, preprocessing

    def align(recording: core.BaseRecording) -> core.BaseRecording:
        return preprocessing.phase_shift(recording, inter_sample_shift=adc_delays(), method="fir")

    # Numba compiles its kernel here, and not while the clock runs.
    align(core.NumpyRecording(np.zeros((99, PROBE_CHANNELS), np.float32), PROBE_RATE)).get_traces()

    def steps(recording: core.BaseRecording) -> core.BaseRecording:
        if job == "ap":
            recording = preprocessing.bandpass_filter(recording, 300, 6000, dtype="float32")
            return preprocessing.common_reference(align(recording), operator="median")
        recording.set_dummy_probe_from_locations(site_positions())
        recording = preprocessing.highpass_filter(recording, 300, filter_order=3, dtype="float32")
        recording = preprocessing.interpolate_bad_channels(align(recording), BAD_SITES)
        if job == "destripe":
            # These only set a floor for the gain, so the peer is spared their estimate.
            levels = np.ones(PROBE_CHANNELS)
            return preprocessing.highpass_spatial_filter(recording, rms_values=levels)
        recording = preprocessing.common_reference(recording, operator="median")
        # As many sites and frames as firth estimates from.
        pieces = {"num_chunks_per_segment": 8, "chunk_size": 8192, "seed": 0}
        return preprocessing.whiten(recording, mode="local", radius_um=160, int_scale=200, **pieces)

    def action() -> None:
        recording = core.read_binary(source, PROBE_RATE, "int16", num_channels=PROBE_CHANNELS + 1)
        recording = recording.select_channels(recording.channel_ids[:PROBE_CHANNELS])
        core.write_binary_recording(
            preprocessing.astype(steps(recording), "int16"),
            file_paths=[target],
            add_file_extension=False,
            n_jobs=threads,
            chunk_duration="1s",
            progress_bar=False,
        )

    return action


def scipy_decimate(source: Path, target: Path, threads: int, taps_file: str, factor: str) -> Action:
    taps, step = np.load(taps_file).astype(np.float32), int(factor)
    delay = len(taps) // 2
    chunk = 4 * PROBE_RATE
    group = 16  # Channels at a time, so that the transforms stay in the cache.
    x = np.memmap(source, "<i2", "r").reshape(-1, PROBE_CHANNELS + 1)

    def filter_chunk(first: int) -> Array:
        start, end = first - delay, min(first + chunk, len(x)) + delay
        ends = (max(-start, 0), max(end - len(x), 0))
        y = np.array(x[first : first + chunk : step])
        for channel in range(0, PROBE_CHANNELS, group):
            part = x[max(start, 0) : end, channel : channel + group].astype(np.float32)
            padded = np.pad(np.ascontiguousarray(part.T), ((0, 0), ends))
            filtered = signal.oaconvolve(padded, taps[None], "valid", axes=1)
            y[:, channel : channel + group] = np.rint(filtered[:, ::step]).T
        return y

    def action() -> None:
        with ThreadPoolExecutor(threads) as pool, target.open("wb") as file:
            file.writelines(y.data for y in pool.map(filter_chunk, range(0, len(x), chunk)))

    return action


PEERS: dict[str, Callable[..., Action]] = {
    "eeg": mne_band_pass,
    "erp": mne_erp,
    "convert": mne_convert,
    **{job: partial(spikeinterface_chain, job) for job in ("ap", "sorter", "destripe")},
    "lfp": scipy_decimate,
}


def main(job: str, source: str, target: str, threads: str, *options: str) -> None:
    action = PEERS[job](Path(source), Path(target), int(threads), *options)
    start = time.perf_counter()
    action()
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
