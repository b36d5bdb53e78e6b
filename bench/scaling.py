"""Shows how the filter's time grows with a job, and looks for cliffs between neighbouring sizes.

Each line compares two jobs that take turns, by their time for a sample. The exit status is 1 if a
run failed or an output was wrong.
"""

import argparse
import statistics
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from driver.processes import BENCH, run


@dataclass(frozen=True)
class Job:
    layout: str
    channels: int = 384
    frames: int = 2**15
    taps: int = 511
    block: int = 0


def pairs(layout: str) -> list[tuple[Job, dict[str, Any]]]:
    """A job, and what differs in the one that it is compared with."""
    job = Job(layout)
    few = replace(job, frames=2**21)
    tenfold = [
        (job, {"frames": 10 * job.frames}),
        (job, {"channels": 10 * job.channels}),
        (replace(job, channels=64, frames=2**19), {"taps": 10 * job.taps}),
        (replace(job, channels=32, frames=2**20, taps=3301), {"taps": 33_010}),
    ]
    return [
        *tenfold,
        *((replace(few, channels=n), {"channels": n + 1}) for n in (1, 4, 7, 8)),
        (job, {"channels": 385}),
        *((replace(job, taps=n), {"taps": n + 2}) for n in (15, 31, 511, 2047)),
        *((replace(job, block=n), {"block": n + 1}) for n in (32, 256, 1024, 4096)),
    ]


def speed(job: Job, arguments: argparse.Namespace) -> float:
    """In Gs/s."""
    flags = [f"--{name}={value}" for name, value in vars(job).items()]
    place = [f"--{name}={getattr(arguments, name)}" for name in ("device", "memory", "threads")]
    program = str(arguments.programs.resolve() / "bench_fir")
    finished = run([program, *flags, *place, "--seconds=0.1"], timeout=300)
    if finished.failure is not None:
        sys.exit(f"{job}: {finished.failure}")
    return job.channels * job.frames / float(finished.lines[0]["seconds"]) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", default="cpu", help="default: cpu")
    add("--memory", default="host", help="host (default), pinned or device")
    add("--threads", type=int, default=1, help="default: 1")
    add("--rounds", type=int, default=3, help="default: 3")
    add("--bin", dest="programs", type=Path, default=BENCH.parent / "build" / "release" / "bin")
    arguments = parser.parse_args()

    for job, change in (*pairs("planar"), *pairs("interleaved")):
        rounds = [
            (speed(job, arguments), speed(replace(job, **change), arguments))
            for _ in range(arguments.rounds)
        ]
        before, after = map(statistics.median, zip(*rounds, strict=True))
        ratio = statistics.median(first / second for first, second in rounds)
        ((name, value),) = change.items()
        step = f"{name} {getattr(job, name):,} to {value:,}"
        print(f"{job.layout:12}{step:26}{before:8.3f}{after:8.3f} Gs/s {ratio:6.2f}x", flush=True)


if __name__ == "__main__":
    main()
