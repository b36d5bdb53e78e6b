"""Intel IPP's single-rate FIR filter, from the libraries of Intel's `ipp` package."""

import ctypes
from importlib import metadata
from pathlib import Path

import numpy as np

from driver.array_job import Array, Job, Outcome, check_filtered, timed

FLOAT32 = 13  # In IppDataType.
DIRECT, FFT = 1, 2  # In IppAlgType.
MOST_DIRECT_TAPS = 511  # Beyond this, direct sums are far behind.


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


def with_algorithm(ipp: ctypes.CDLL, job: Job, algorithm: int) -> Outcome:
    x, taps = job.planar_noise(), job.coefficients()
    y = np.full_like(x, np.nan)
    sizes = ctypes.c_int(), ctypes.c_int()
    require(ipp.ippsFIRSRGetSize(job.taps, FLOAT32, *map(ctypes.byref, sizes)))
    memory = [aligned_bytes(size.value) for size in sizes]
    plan, work = map(address, memory)
    require(ipp.ippsFIRSRInit_32f(address(taps), job.taps, algorithm, plan))
    rows = [(address(source), address(target)) for source, target in zip(x, y, strict=True)]

    def filter_rows() -> None:
        for source, target in rows:
            require(ipp.ippsFIRSR_32f(source, target, job.frames, plan, None, None, work))

    seconds, _ = timed(filter_rows, job.seconds)
    checked = job.checked_channels()
    detail = f"ippsFIRSR_32f, {'direct' if algorithm == DIRECT else 'FFT'}, planar"
    return Outcome(seconds, *check_filtered(job, x[checked], y[checked]), detail)


def fir(job: Job) -> Outcome:
    """On one thread, by the quicker of its algorithms."""
    ipp = load_library()
    algorithms = (DIRECT, FFT) if job.taps <= MOST_DIRECT_TAPS else (FFT,)
    outcomes = [with_algorithm(ipp, job, algorithm) for algorithm in algorithms]
    return min(outcomes, key=lambda outcome: outcome.seconds)
