"""Peers on host arrays."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import signal

from driver.array_job import Array, Job, Outcome, check_copied, check_filtered, time_job


def scipy_oaconvolve(job: Job) -> Outcome:
    x, taps = job.planar_noise(), job.coefficients()
    y = np.full_like(x, np.nan)
    group = max(1, 2**17 // job.frames)  # A few channels at a time stay in the cache.

    def filter_group(first: int) -> None:
        rows = slice(first, first + group)
        y[rows] = signal.oaconvolve(x[rows], taps[None], axes=1)[:, : job.frames]

    with ThreadPoolExecutor(job.threads) as pool:
        firsts = range(0, job.channels, group)
        seconds = time_job(job, lambda: list(pool.map(filter_group, firsts)))
    rows = job.checked_channels()
    return Outcome(seconds, *check_filtered(job, x[rows], y[rows]), "oaconvolve, planar")


def scipy_lfilter(job: Job) -> Outcome:
    """Block by block, with carried state. One pass is hundreds of calls, and enough."""
    x, taps = job.interleaved_noise(), job.coefficients()
    denominator = np.ones(1, np.float32)
    state = np.zeros((job.taps - 1, job.channels), np.float32)
    signal.lfilter(taps, denominator, x[: job.block], axis=0, zi=state)  # To warm up.
    blocks: list[Array] = []
    calls = []
    for first in range(0, job.frames, job.block):
        start = time.perf_counter()
        y, state = signal.lfilter(taps, denominator, x[first : first + job.block], axis=0, zi=state)
        calls.append(time.perf_counter() - start)
        blocks.append(y[:, job.checked_channels()])
    accuracy = check_filtered(job, x[:, job.checked_channels()].T, np.concatenate(blocks).T)
    return Outcome(sum(calls), *accuracy, "lfilter with carried state", calls)


def memcpy(job: Job) -> Outcome:
    x = job.planar_noise().ravel()
    y = np.zeros_like(x)
    parts = np.array_split(y, job.threads), np.array_split(x, job.threads)
    with ThreadPoolExecutor(job.threads) as pool:
        seconds = time_job(job, lambda: list(pool.map(np.copyto, *parts)))
    return Outcome(seconds, *check_copied(x, y), f"threads: {job.threads}")
