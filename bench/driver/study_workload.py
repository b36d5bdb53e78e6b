"""Times a folder of 200 small recordings and one of 2,000, on all cores and on one."""

import math
import shutil
import tempfile
from functools import partial
from pathlib import Path

from driver import recordings
from driver.file_workloads import Contender, run_once
from driver.machine import usable_cores
from driver.processes import Settings, note
from driver.results import Case, Result, typical

WORKLOADS = {"study": (200, 2000)}
CHANNELS, SECONDS = 8, 10
JOB = ["--band", "1", "40", "--device", "cpu", "--quiet"]


def check(expected: bytes, count: int, output: Path) -> tuple[float, float]:
    """The recordings are copies of one, so each output must be that of a job for it alone."""
    files = list(output.rglob("*.edf"))
    is_right = len(files) == count and all(file.read_bytes() == expected for file in files)
    return (0.0 if is_right else math.inf), 0.0


def measure_folder(folder: Path, count: int, settings: Settings) -> list[Result]:
    firth, one = [str(settings.programs / "firth"), "filter"], folder / "one.edf"
    recordings.write_edf(one, CHANNELS, SECONDS)
    for index in range(count):
        (folder / f"raw/{index // 4}").mkdir(parents=True, exist_ok=True)
        shutil.copy(one, folder / f"raw/{index // 4}/{index}.edf")
    output = folder / "out/study"
    alone = Contender("", "firth", [*firth, str(one), str(output) + ".edf", *JOB], lambda _: (0, 0))
    if failure := run_once(alone, output, settings).failure:
        return [Result("firth", "firth", failure=failure)]
    is_right = partial(check, output.with_suffix(".edf").read_bytes(), count)
    study = [*firth, "--out-dir", str(output), str(folder / "raw"), *JOB, "--threads"]
    everyone = [
        Contender("firth", "firth", [*study, str(settings.threads or usable_cores())], is_right),
        Contender("firth-1-thread", "peer", [*study, "1"], is_right),
    ]
    rounds = [
        [run_once(x, output, settings) for x in everyone] for _ in range(settings.rounds or 3)
    ]
    return [typical(list(results)) for results in zip(*rounds, strict=True)]


def measure(name: str, settings: Settings) -> list[Case]:
    settings.scratch.mkdir(parents=True, exist_ok=True)
    cases = []
    for full_count in WORKLOADS[name]:
        count = max(2, round(full_count * settings.length))
        with tempfile.TemporaryDirectory(dir=settings.scratch, prefix="bench-") as folder:
            results = measure_folder(Path(folder), count, settings)
        frames = count * SECONDS * recordings.EEG_RATE
        cases.append(Case(f"{name} of {count:,}", CHANNELS, frames, None, results))
    few, many = (case.results[0].valid_seconds for case in cases)
    if few and many:
        note(f"  The larger study took {many / few:.1f} times as long")
    return cases
