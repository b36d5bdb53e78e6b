"""Compares `auto` with the best forced device, over a grid of whole jobs in fresh processes.

A job's time runs from before its filter is made until after that is destroyed, so it includes
opening and closing any device. The exit status is 1 if a run failed or an output was wrong.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from driver import machine
from driver.placement_grid import CONTENDERS, GRID, Job, Row
from driver.placement_picture import picture
from driver.processes import BENCH, note, run

ROUNDS = range(2, 16)  # The fewest and the most times that a job is run.
SECONDS_FOR_MORE_ROUNDS = 1.5
HOPELESS = 1.5  # A forced device this many times behind is not run again.


def time_once(job: Job, contender: str, arguments: argparse.Namespace, cache: str) -> float:
    device = arguments.gpu if "gpu" in contender else contender.removeprefix("cold ")
    with tempfile.TemporaryDirectory() as empty:
        cold = [f"FIRTH_CACHE_DIR={empty}", "CUDA_CACHE_DISABLE=1"]
        settings = cold if "cold" in contender else [f"FIRTH_CACHE_DIR={cache}"]
        program = str(arguments.programs.resolve() / "bench_fir")
        finished = run(["env", *settings, program, *job.flags(), "--device", device], timeout=120)
    if finished.failure is not None:
        sys.exit(f"{job}, {contender}: {finished.failure}")
    return float(finished.lines[0]["seconds"])


def measure(job: Job, arguments: argparse.Namespace, cache: str) -> Row:
    """Each contender's quickest run. They take turns, so that noise falls on all alike."""
    seconds = {"gpu": time_once(job, "gpu", arguments, cache)}
    deadline = time.monotonic() + SECONDS_FOR_MORE_ROUNDS
    for count in range(ROUNDS.stop - 1):
        if count >= ROUNDS.start and time.monotonic() > deadline:
            break
        for contender in CONTENDERS:
            best = seconds.get(contender)
            if contender in ("cpu", "gpu") and best and best > HOPELESS * min(seconds.values()):
                continue
            if contender == "cold auto" and best and best > 1:
                continue
            taken = time_once(job, contender, arguments, cache)
            seconds[contender] = min(taken, best or taken)
    if seconds["gpu"] < seconds["cpu"]:  # Otherwise it could not be the best with no cache either.
        seconds["cold gpu"] = time_once(job, "cold gpu", arguments, cache)
    return Row(job, seconds)


def verdicts(rows: list[Row]) -> str:
    close = sum(row.ratio("auto") <= 1.1 for row in rows)
    return (
        f"auto is within 10% of the best forced device in {close} of {len(rows)} jobs; "
        f"at worst it takes {max(row.ratio('auto') for row in rows):.2f} times as long, "
        f"and with an empty cache {max(row.ratio('cold auto') for row in rows):.2f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", type=int, help=f"numbers from 0 to {len(GRID) - 1}; default: all")
    add("--gpu", default="gpu", help="the forced OpenCL device (default: gpu)")
    add("--bin", dest="programs", type=Path, default=BENCH.parent / "build" / "release" / "bin")
    add("--out", type=Path, default=BENCH.parent / "build", help="for placement.json and .svg")
    arguments = parser.parse_args()

    rows: list[Row] = []
    hardware = machine.describe(arguments.programs)
    with tempfile.TemporaryDirectory() as cache:
        for number in arguments.jobs or range(len(GRID)):
            rows.append(measure(GRID[number], arguments, cache))
            note(f"{number:2} {rows[-1]}")
            results = {"machine": hardware, "rows": [asdict(row) for row in rows]}
            (arguments.out / "placement.json").write_text(json.dumps(results, indent=1))
    (arguments.out / "placement.svg").write_text(picture(rows), encoding="utf-8")
    print(verdicts(rows))


if __name__ == "__main__":
    main()
