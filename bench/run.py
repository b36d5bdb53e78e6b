"""Runs firth and whichever peers are installed, checks their outputs, and prints the ratios.

The exit status is 1 if firth failed or any output was wrong. A peer that fails only loses its row.
"""

import argparse
import sys
from pathlib import Path

from driver import (
    array_workloads,
    file_workloads,
    machine,
    python_workloads,
    report,
    study_workload,
)
from driver.processes import BENCH, Settings, note, run
from driver.results import Case

FAMILIES = (array_workloads, file_workloads, python_workloads, study_workload)
WORKLOADS = {name: family for family in FAMILIES for name in family.WORKLOADS}
GPU_WORKLOADS = [name for name, workload in array_workloads.WORKLOADS.items() if workload.on_gpu]
GPU_WORKLOADS += ["launch-python", "resident-python"]
PEERS = sorted(array_workloads.PEERS | file_workloads.PEERS)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def counts(text: str) -> list[int]:
    return [positive(part) for part in text.split(",")]


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    build = BENCH.parent / "build"
    add("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; default: all that can run")
    add("--peers", type=lambda text: text.split(","), help=f"none, or some of {','.join(PEERS)}")
    add("--taps", type=counts, help="tap counts, for the workloads in memory")
    add("--channels", type=positive, help="for the workloads in memory")
    add("--length", type=float, default=1, help="a multiplier of every workload's length")
    add("--threads", type=positive, help="default: 1 for array and live, else every core")
    add("--device", default="auto", help="firth's device for the file workloads (default: auto)")
    add("--gpu", default="gpu", help="firth's device for the GPU workloads (default: gpu)")
    add("--seconds", type=float, default=0.3, help="how long to repeat each case (default: 0.3)")
    add("--rounds", type=positive, help="turns for each contender (default: 3; arrays, 9; GPU, 1)")
    add("--timeout", type=float, default=600, help="seconds for one contender (default: 600)")
    add("--bin", dest="programs", type=absolute, default=build / "release" / "bin", help="firth's")
    add("--scratch", type=absolute, default=build, help="for recordings and FFTW's plans")
    add("--json", type=Path, default=build / "bench.json", help="default: build/bench.json")
    arguments = parser.parse_args()

    unknown = {*arguments.workloads} - {*WORKLOADS} | {*(arguments.peers or ())} - {*PEERS, "none"}
    if unknown:
        parser.error(f"no such workload or peer: {', '.join(sorted(unknown))}")
    if not arguments.programs.is_dir():
        parser.error(f"{arguments.programs} is no folder: run scripts/bench, or give --bin")
    return arguments


def runnable_workloads(settings: Settings) -> list[str]:
    names = [name for name in WORKLOADS if not python_workloads.lacks_modules(name)]
    trial = [str(settings.programs / "bench_fir"), "--frames=64", "--taps=3", "--seconds=0"]
    if run([*trial, "--device", settings.gpu], settings.timeout).lines:
        return names
    note(f"Without the device '{settings.gpu}', these are left out: {', '.join(GPU_WORKLOADS)}")
    return [name for name in names if name not in GPU_WORKLOADS]


def main() -> int:
    arguments = vars(parse_arguments())
    workloads, json_file = arguments.pop("workloads"), arguments.pop("json")
    settings = Settings(**arguments)
    facts = machine.describe(settings.programs)
    print("\n".join(f"{name}: {fact}" for name, fact in facts.items()), flush=True)

    json_file.parent.mkdir(parents=True, exist_ok=True)
    cases: list[Case] = []
    for name in workloads or runnable_workloads(settings):
        note(f"\nRunning {name}")
        measured = WORKLOADS[name].measure(name, settings)
        print(report.table(measured), flush=True)
        cases += measured
        json_file.write_text(report.as_json(facts, cases))  # An interrupted run keeps its figures.
    note(f"\nThe figures are also in {json_file}")

    results = (result for case in cases for result in case.results)
    return int(any(not r.correct and (r.role == "firth" or not r.failure) for r in results))


if __name__ == "__main__":
    sys.exit(main())
