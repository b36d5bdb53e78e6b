"""Peers on CuPy. Times are the host's, to the end of the device's work, as firth's are."""

from typing import Any

import cupy
from cupyx.scipy.signal import oaconvolve

from driver.array_job import Job, Outcome, check_filtered, timed


def resident(job: Job) -> Outcome:
    host = job.planar_noise()
    x, taps = cupy.asarray(host), cupy.asarray(job.coefficients()[None])

    def call() -> Any:
        y = oaconvolve(x, taps, axes=1)[:, : job.frames]
        cupy.cuda.Device().synchronize()
        return y

    seconds, y = timed(call, job.seconds)
    rows = job.checked_channels()
    accuracy = check_filtered(job, host[rows], cupy.asnumpy(y[rows]))
    return Outcome(seconds, *accuracy, "oaconvolve")


def from_host(job: Job) -> Outcome:
    """Interleaved integers from ordinary memory and back. They cross the bus as integers."""
    host = job.interleaved_noise()
    result = host.copy()  # Its pages are mapped before the clock starts.
    taps = cupy.asarray(job.coefficients()[None])

    def call() -> None:
        x = cupy.asarray(host).T.astype(cupy.float32, order="C")
        y = cupy.rint(oaconvolve(x, taps, axes=1)[:, : job.frames])
        y.T.astype(host.dtype, order="C").get(out=result)

    seconds, _ = timed(call, job.seconds)
    columns = job.checked_channels()
    accuracy = check_filtered(job, host[:, columns].T, result[:, columns].T)
    return Outcome(seconds, *accuracy, "oaconvolve, with copies")
