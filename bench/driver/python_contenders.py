"""Runs one case of python_workloads.py, and prints a JSON line for each contender."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import firth
from driver.array_job import Array, Job, Outcome, check_filtered, timed
from driver.results import Result, Role, typical

FLOAT64_TOLERANCE = 1e-13
GPU_SECONDS = 0.1


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    turn: Callable[[], Outcome]


def in_cpp(job: Job, programs: Path, *options: str) -> Outcome:
    sizes = [f"--{key}={getattr(job, key)}" for key in ("channels", "frames", "taps", "threads")]
    command = [str(programs / "bench_fir"), *sizes, "--layout=planar", *options]
    line = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return Outcome(line["seconds"], line["error"], line["tolerance"], "a warm firth::Fir")


def array_contenders(job: Job, programs: Path) -> list[Contender]:
    """firth.filter() beside the C++ that it wraps, which writes to memory that it already has."""
    x, taps = job.planar_noise(), job.coefficients()
    rows, reused = job.checked_channels(), np.empty_like(x)

    def in_python(out: Array | None, detail: str) -> Outcome:
        def call() -> Array:
            y: Array = firth.filter(
                x, taps, phase="causal", out=out, device="cpu", threads=job.threads
            )
            return y

        reused[rows] = np.nan
        seconds, y = timed(call, 0)
        return Outcome(seconds, *check_filtered(job, x[rows], y[rows]), detail)

    return [
        Contender("firth.filter out=", "firth", lambda: in_python(reused, "into an array at hand")),
        Contender("firth.filter", "firth", lambda: in_python(None, "into a new array")),
        Contender("C++", "peer", lambda: in_cpp(job, programs, "--device=cpu", "--seconds=0")),
    ]


def resident_contenders(job: Job, programs: Path, gpu: str) -> list[Contender]:
    """Each kind of array on the GPU, beside C++. All wait for the device after every pass."""
    host, taps, rows = job.planar_noise(), job.coefficients(), job.checked_channels()

    def pair(name: str, x: Any, wait: Callable[[], Any], fetch: Any) -> list[Contender]:
        fir, out = firth.Fir(taps, job.channels), firth.filter(x, [0.0])

        def turn(action: Callable[[], Any], detail: str) -> Outcome:
            seconds, _ = timed(lambda: (action(), wait()), GPU_SECONDS)
            fir.reset()
            y = action()
            checked = np.array([fetch(y[row]) for row in rows])
            return Outcome(seconds, *check_filtered(job, host[rows], checked), detail)

        stream = partial(turn, lambda: fir.process(x, out=out), "into an array at hand")
        whole = partial(turn, lambda: firth.filter(x, taps, phase="causal"), "into a new array")
        return [
            Contender(f"Fir, {name}", "firth", stream),
            Contender(f"filter, {name}", "firth", whole),
        ]

    own = firth.to_device(host, gpu)
    everyone = pair("DeviceArray", own, own.wait, firth.DeviceArray.numpy)
    if find_spec("torch") and (torch := import_module("torch")).cuda.is_available():
        tensor = torch.from_numpy(host).cuda()
        everyone += pair(
            "PyTorch", tensor, torch.cuda.current_stream().synchronize, torch.Tensor.cpu
        )
    if find_spec("cupy") and (cupy := import_module("cupy")).cuda.is_available():
        everyone += pair("CuPy", cupy.asarray(host), cupy.cuda.Device().synchronize, cupy.asnumpy)
    options = (f"--device={gpu}", "--memory=device", f"--seconds={GPU_SECONDS}")
    return [*everyone, Contender("C++", "peer", lambda: in_cpp(job, programs, *options))]


def mne_contenders(job: Job) -> list[Contender]:
    """Each filters a Raw in place from 1 to 40 Hz, in float64, and designs its taps first."""
    import mne
    from scipy.signal import oaconvolve

    import firth.mne

    mne.set_log_level("ERROR")
    x, rows = job.planar_noise().astype(np.float64), job.checked_channels()
    data = x.copy()
    raw = mne.io.RawArray(data, mne.create_info(job.channels, 1000, "eeg"))  # It is not copied.
    taps = mne.filter.create_filter(None, 1000, 1, 40)
    padded = np.pad(x[rows], [(0, 0), (len(taps) // 2,) * 2], "reflect", reflect_type="odd")
    expected = oaconvolve(padded, taps[None], "valid", axes=1)

    def turn(action: Callable[[], Any], detail: str) -> Outcome:
        data[...] = x
        start = time.perf_counter()
        action()
        seconds = time.perf_counter() - start
        error = np.linalg.norm(raw.get_data(rows) - expected) / np.linalg.norm(expected)
        return Outcome(seconds, float(error), FLOAT64_TOLERANCE, detail)

    def ours() -> None:
        firth.mne.filter(raw, 1, 40, device="cpu", threads=job.threads)

    def theirs() -> None:
        raw.filter(1, 40, n_jobs=job.threads)

    return [
        Contender("firth.mne.filter", "firth", lambda: turn(ours, f"threads: {job.threads}")),
        Contender("raw.filter", "peer", lambda: turn(theirs, f"n_jobs: {job.threads}")),
    ]


def take_turn(contender: Contender) -> Result:
    outcome = contender.turn()
    error = outcome.error if math.isfinite(outcome.error) else None
    name, role = contender.name, contender.role
    return Result(name, role, outcome.seconds, error, outcome.tolerance, detail=outcome.detail)


def main() -> None:
    workload, programs, gpu, *counts = sys.argv[1:]
    channels, frames, taps, threads, rounds = map(int, counts)
    job = Job(channels, frames, taps, "float32", block=0, threads=threads, seconds=0)
    if workload == "resident-python":
        everyone = resident_contenders(job, Path(programs), gpu)
    elif workload == "array-python":
        everyone = array_contenders(job, Path(programs))
    else:
        everyone = mne_contenders(job)
    table = [[take_turn(contender) for contender in everyone] for _ in range(rounds)]
    for own in zip(*table, strict=True):
        print(json.dumps(asdict(typical(list(own)))))


if __name__ == "__main__":
    main()
