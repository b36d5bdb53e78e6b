"""Compares the CPU and a GPU together with each alone, on warm streams in ordinary host memory.

It also times a plain copy by as many threads, which bounds what the host's memory allows: the CPU
reads and writes each sample once, and staging it for a GPU does so twice, beside the transfers.
The exit status is 1 if a run failed or an output was wrong.
"""

import argparse
import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from driver import machine
from driver.processes import BENCH, run


@dataclass(frozen=True)
class Case:
    channels: int
    taps: int
    type: str
    layout: str

    def __str__(self) -> str:
        return f"{self.channels} ch, {self.taps:,} taps, {self.layout} {self.type}"


CASES = [
    Case(384, 8191, "float32", "planar"),
    Case(64, 3301, "float64", "planar"),
    Case(64, 33_001, "float32", "planar"),
    Case(64, 33_001, "int16", "interleaved"),
]


def rate(case: Case, device: str, arguments: argparse.Namespace) -> float:
    """In 10⁹ samples a second: the median of the passes over one block."""
    samples = int(arguments.megabytes * 1e6) // np.dtype(case.type).itemsize
    command = [
        *(str(arguments.programs.resolve() / "bench_fir"), f"--device={device}"),
        *(f"--channels={case.channels}", f"--taps={case.taps}", f"--samples={samples}"),
        *(f"--type={case.type}", f"--layout={case.layout}"),
        *(f"--threads={arguments.threads}", f"--seconds={arguments.seconds}"),
    ]
    finished = run(command, timeout=120)
    if finished.failure is not None:
        sys.exit(f"{case}, {device}: {finished.failure}")
    return float(finished.lines[0]["gigasamples_per_second"])


def copy_rate(megabytes: float, threads: int) -> float:
    """In GB/s, read and written together."""
    source = np.ones((threads, int(megabytes * 1e6) // threads), np.uint8)
    target = np.empty_like(source)
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(6):
            start = time.perf_counter()
            list(pool.map(np.copyto, target, source))
            times.append(time.perf_counter() - start)
    return 2 * source.nbytes / statistics.median(times[1:]) / 1e9


def compare(case: Case, arguments: argparse.Namespace) -> dict[str, float]:
    """The contenders take turns, and each one's median counts."""
    devices = {"cpu": "cpu", "gpu": arguments.gpu, "both": f"cpu,{arguments.gpu}"}
    rounds = [
        {name: rate(case, device, arguments) for name, device in devices.items()}
        for _ in range(arguments.rounds)
    ]
    return {name: statistics.median(each[name] for each in rounds) for name in devices}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", type=int, help=f"numbers from 0 to {len(CASES) - 1}; default: all")
    add("--gpu", default="gpu", help="the OpenCL device (default: gpu)")
    add("--threads", type=int, default=machine.usable_cores())
    add("--megabytes", type=float, default=1000, help="of input in a block (default: 1000)")
    add("--seconds", type=float, default=0.5, help="for each run (default: 0.5)")
    add("--rounds", type=int, default=1)
    add("--bin", dest="programs", type=Path, default=BENCH.parent / "build" / "release" / "bin")
    add("--json", type=Path, default=BENCH.parent / "build" / "together.json")
    arguments = parser.parse_args()

    copy = copy_rate(arguments.megabytes, arguments.threads)
    print(f"A copy by {arguments.threads} threads reads and writes {copy:.1f} GB/s in all.")
    print(f"{'Gs/s':40}    cpu    gpu   both  ÷ better  GB/s in and out")
    rows: dict[str, dict[str, float]] = {}
    results = {"machine": machine.describe(arguments.programs), "copy": copy, "rows": rows}
    for case in [CASES[number] for number in arguments.cases] or CASES:
        rates = rows[str(case)] = compare(case, arguments)
        gain = rates["both"] / max(rates["cpu"], rates["gpu"])
        traffic = rates["both"] * 2 * np.dtype(case.type).itemsize
        figures = "".join(f"{value:7.2f}" for value in rates.values())
        print(f"{case!s:40}{figures}{gain:10.2f}{traffic:7.1f}", flush=True)
        arguments.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
