"""Intel IPP's single-rate FIR filter, from the libraries of Intel's `ipp` package."""

import ctypes
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np

from driver.array_job import Array, Job, Outcome, check_filtered, time_job, timed

FLOAT32 = 13  # In IppDataType.
DIRECT, FFT = 1, 2  # In IppAlgType.
MOST_DIRECT_TAPS = 511  # Beyond this, direct sums are far behind.
TRIAL_SAMPLES = 2**21


def load_library() -> ctypes.CDLL:
    """The build for this processor. IPP's own dispatcher looks for names that the package lacks."""
    build = "k0" if "avx512vl" in Path("/proc/cpuinfo").read_text() else "l9"
    files = [str(file.locate()) for file in metadata.files("ipp") or ()]

    def load(name: str) -> ctypes.CDLL:
        return ctypes.CDLL(next(f for f in files if f"/libipp{name}.so." in f), ctypes.RTLD_GLOBAL)

    require(load("core").ippInit())
    return load(f"s{build}")


def address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def aligned_bytes(size: int) -> Array:
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :]


def require(status: int) -> None:
    if status < 0:
        raise RuntimeError(f"IPP gave the status {status}")


class Filter:
    def __init__(self, ipp: ctypes.CDLL, job: Job, algorithm: int) -> None:
        self.ipp, self.algorithm = ipp, algorithm
        sizes = ctypes.c_int(), ctypes.c_int()
        require(ipp.ippsFIRSRGetSize(job.taps, FLOAT32, *map(ctypes.byref, sizes)))
        self.memory = [aligned_bytes(size.value) for size in sizes]
        self.plan, self.work = map(address, self.memory)
        taps = job.coefficients()
        require(ipp.ippsFIRSRInit_32f(address(taps), job.taps, algorithm, self.plan))

    def run(self, rows: list[tuple[ctypes.c_void_p, ctypes.c_void_p]], frames: int) -> None:
        for source, target in rows:
            require(
                self.ipp.ippsFIRSR_32f(source, target, frames, self.plan, None, None, self.work)
            )


def fir(job: Job) -> Outcome:
    """On one thread, by whichever of its algorithms is quicker on a part of the job."""
    ipp = load_library()
    x = job.planar_noise()
    y = np.full_like(x, np.nan)
    rows = [(address(source), address(target)) for source, target in zip(x, y, strict=True)]

    best = Filter(ipp, job, FFT)
    if job.taps <= MOST_DIRECT_TAPS:
        frames = min(job.frames, TRIAL_SAMPLES)
        part = rows[: TRIAL_SAMPLES // frames]
        candidates = best, Filter(ipp, job, DIRECT)
        best = min(candidates, key=lambda each: timed(partial(each.run, part, frames), 0)[0])

    seconds = time_job(job, partial(best.run, rows, job.frames))
    checked = job.checked_channels()
    detail = f"ippsFIRSR_32f, {'direct' if best.algorithm == DIRECT else 'FFT'}, planar"
    return Outcome(seconds, *check_filtered(job, x[checked], y[checked]), detail)
