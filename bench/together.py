"""Compares the CPU and a GPU together with each alone, on warm streams in ordinary host memory.

It then shows what limits them. Host threads copy each sample into a pinned buffer on its way to the
GPU, and out of one on its way back. So the GPU's speed on some threads is set beside a plain copy
by as many, and beside its speed on samples that it already has. The exit status is 1 if a run
failed or an output was wrong.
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
    Case(64, 33_001, "float32", "planar"),
    Case(64, 33_001, "float64", "planar"),
    Case(384, 1321, "int16", "interleaved"),
]

BYTES_MOVED_PER_BYTE = 4  # Staging reads and writes it on the way out, and again on the way back.


def rates(
    case: Case, device: str, threads: list[int], arguments: argparse.Namespace, memory: str = "host"
) -> list[float]:
    """In 10⁹ samples a second, for each number of threads: the median of passes over one block."""
    samples = int(arguments.megabytes * 1e6) // np.dtype(case.type).itemsize
    command = [
        *(str(arguments.programs.resolve() / "bench_fir"), f"--device={device}"),
        *(f"--channels={case.channels}", f"--taps={case.taps}", f"--samples={samples}"),
        *(f"--type={case.type}", f"--layout={case.layout}", f"--memory={memory}"),
        *(f"--threads={','.join(map(str, threads))}", f"--seconds={arguments.seconds}"),
    ]
    finished = run(command, timeout=120)
    if finished.failure is not None:
        sys.exit(f"{case}, {device}: {finished.failure}")
    return [float(line["gigasamples_per_second"]) for line in finished.lines]


def copy_rate(megabytes: float, threads: int) -> float:
    """In GB/s, read and written together."""
    pieces = max(int(megabytes / 8), threads)  # Many, so that no thread is long waited for.
    source = np.ones((pieces, int(megabytes * 1e6) // pieces), np.uint8)
    target = np.empty_like(source)
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(10):
            start = time.perf_counter()
            list(pool.map(np.copyto, target, source))
            times.append(time.perf_counter() - start)
    return 2 * source.nbytes / statistics.median(times[1:]) / 1e9


def compare(case: Case, copies: dict[int, float], arguments: argparse.Namespace) -> object:
    """Prints a case's figures, and returns them."""
    threads = list(copies)
    cpu = rates(case, "cpu", threads, arguments)
    gpu = rates(case, arguments.gpu, threads, arguments)
    [both] = rates(case, f"cpu,{arguments.gpu}", threads[-1:], arguments)
    [resident] = rates(case, arguments.gpu, [1], arguments, memory="device")

    print(f"\n{case}\n  threads  cpu Gs/s  gpu Gs/s  staging GB/s  copy GB/s  staging ÷ copy")
    for count, on_cpu, on_gpu in zip(threads, cpu, gpu, strict=True):
        staging = on_gpu * np.dtype(case.type).itemsize * BYTES_MOVED_PER_BYTE
        copy = copies[count]
        print(f"{count:9}{on_cpu:10.2f}{on_gpu:10.2f}", end="")
        print(f"{staging:14.1f}{copy:11.1f}{staging / copy:16.2f}")
    print(f"  together: {both:.2f} Gs/s, {both / max(cpu[-1], gpu[-1]):.2f} times the better alone")
    print(f"  the GPU on samples that it already has: {resident:.2f} Gs/s", flush=True)
    return {"threads": threads, "cpu": cpu, "gpu": gpu, "both": both, "resident": resident}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", type=int, help=f"numbers from 0 to {len(CASES) - 1}; default: all")
    add("--gpu", default="gpu", help="the OpenCL device (default: gpu)")
    add("--threads", type=int, default=machine.usable_cores())
    add("--megabytes", type=float, default=800, help="of input in a block (default: 800)")
    add("--seconds", type=float, default=0.4, help="for each run (default: 0.4)")
    add("--bin", dest="programs", type=Path, default=BENCH.parent / "build" / "release" / "bin")
    add("--json", type=Path, default=BENCH.parent / "build" / "together.json")
    arguments = parser.parse_args()

    threads = sorted({max(arguments.threads // part, 1) for part in (4, 2, 1)})
    copies = {count: copy_rate(arguments.megabytes, count) for count in threads}
    rows: dict[str, object] = {}
    results = {"machine": machine.describe(arguments.programs), "copy": copies, "rows": rows}
    for case in [CASES[number] for number in arguments.cases] or CASES:
        rows[str(case)] = compare(case, copies, arguments)
        arguments.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
