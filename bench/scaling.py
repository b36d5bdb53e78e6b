"""Shows how the filter's time grows with a job, and looks for cliffs between neighbouring sizes.

Each line compares two jobs that take turns, and ends with how many times as long a sample takes in
the second. The exit status is 1 if a run failed or an output was wrong.
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from driver.file_jobs import Eeg
from driver.processes import BENCH, run_metered
from driver.turns import take_turns

TIMEOUT = 300
CLIFF = 1.5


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
    few = replace(job, frames=2**20)
    tenfold = [
        (job, {"frames": 10 * job.frames}),
        (job, {"channels": 10 * job.channels}),
        (replace(job, channels=64, frames=2**19), {"taps": 10 * job.taps}),
        (replace(job, channels=32, frames=2**20, taps=3301), {"taps": 33_010}),
    ]
    return [
        *tenfold,
        *((replace(few, channels=n), {"channels": n + 1}) for n in (1, 3, 4, 7, 8, 16)),
        (job, {"channels": 385}),
        *((replace(job, taps=31, channels=n), {"channels": n + 1}) for n in (384, 1024)),
        *((replace(job, taps=n), {"taps": n + 2}) for n in (15, 31, 39, 511, 2047)),
        *((replace(job, block=n), {"block": n + 1}) for n in (32, 256, 1024, 4096)),
    ]


def compare(jobs: tuple[Job, Job], arguments: argparse.Namespace) -> tuple[float, float, float]:
    """The speed of each in Gs/s, and the median ratio of their turns."""
    program = [str(arguments.programs / "bench_fir")]
    program += [f"--{name}={getattr(arguments, name)}" for name in ("device", "memory", "threads")]
    commands = [[*program, *(f"--{k}={value}" for k, value in vars(job).items())] for job in jobs]
    played = take_turns(commands, arguments.rounds, TIMEOUT)
    speeds = []
    for job, (finished, turns) in zip(jobs, played, strict=True):
        if finished.failure is not None:
            sys.exit(f"{job}: {finished.failure}")
        speeds.append([job.channels * job.frames / seconds / 1e9 for seconds in turns])
    ratio = statistics.median(first / second for first, second in zip(*speeds, strict=True))
    return statistics.median(speeds[0]), statistics.median(speeds[1]), ratio


def show_speeds(layout: str, arguments: argparse.Namespace) -> None:
    for job, change in pairs(layout):
        before, after, ratio = compare((job, replace(job, **change)), arguments)
        ((name, value),) = change.items()
        step = f"{name} {getattr(job, name):,} to {value:,}"
        step += f", {job.taps} taps" if name == "channels" else ""
        is_cliff = value <= 2 * getattr(job, name) and max(ratio, 1 / ratio) > CLIFF
        line = f"{layout:12}{step:36}{before:8.3f}{after:8.3f} Gs/s {ratio:6.2f}x"
        print(line + ("  a cliff" if is_cliff else ""), flush=True)


def peak_megabytes(length: float, arguments: argparse.Namespace) -> float:
    """Of the command, on that much of the eeg workload."""
    with tempfile.TemporaryDirectory() as folder:
        job = Eeg(Path(folder), length)
        job.write_input()
        command = [str(arguments.programs / "firth"), "filter", str(job.input), f"{folder}/out.edf"]
        command += [*job.firth_options(), "--quiet", "--device", arguments.device]
        finished = run_metered(command, TIMEOUT)
    if finished.failure is not None:
        sys.exit(finished.failure)
    return float(finished.lines[-1]["peak_bytes"]) / 1e6


def show_memory(arguments: argparse.Namespace) -> None:
    before, after = peak_megabytes(0.1, arguments), peak_megabytes(1, arguments)
    step = "6 minutes of EDF to 60"
    print(f"{'memory':12}{step:36}{before:8.1f}{after:8.1f} MB   {after / before:6.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    parts = ["planar", "interleaved", "memory"]
    add("--only", choices=parts, help="default: all")
    add("--device", default="cpu", help="default: cpu")
    add("--memory", default="host", help="host (default), pinned or device")
    add("--threads", type=int, default=1, help="default: 1")
    add("--rounds", type=int, default=5, help="default: 5")
    add("--bin", dest="programs", type=Path, default=BENCH.parent / "build" / "release" / "bin")
    arguments = parser.parse_args()
    arguments.programs = arguments.programs.resolve()

    for part in [arguments.only] if arguments.only else parts:
        if part == "memory":
            show_memory(arguments)
        else:
            show_speeds(part, arguments)


if __name__ == "__main__":
    main()
