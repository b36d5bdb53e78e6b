"""Times whole jobs from file to file. The input is in the page cache, and the output is a new file,
which nobody syncs."""

import filecmp
import math
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from driver.file_jobs import Ap, Eeg, FileJob, Lfp, SlowEeg
from driver.machine import memory_bytes, usable_cores
from driver.processes import Settings, note, python_module, run_metered
from driver.results import Case, Result, Role

WORKLOADS: dict[str, type[FileJob]] = {"eeg": Eeg, "eeg-0.1": SlowEeg, "ap": Ap, "lfp": Lfp}
PEERS = {"cp", *(job.peer for job in WORKLOADS.values())}

# MNE holds several float64 copies of the recording: about this many bytes for each of the file's.
MNE_MEMORY_FACTOR = 15

# A job is run three times, unless it has already taken this many times --seconds.
PATIENCE = 10


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    command: list[str]
    check: Callable[[Path], tuple[float, float]]


def contend(contender: Contender, output: Path, settings: Settings) -> Result:
    note(f"  {contender.name}")
    result = Result(contender.name, contender.role)
    times: list[float] = []
    while not times or (len(times) < 3 and sum(times) < PATIENCE * settings.seconds):
        shutil.rmtree(output.parent, ignore_errors=True)
        output.parent.mkdir()
        finished = run_metered(contender.command, settings.timeout)
        if finished.failure:
            return Result(contender.name, contender.role, failure=finished.failure)
        times.append(finished.lines[0]["seconds"])  # A peer's own, or else the meter's.
        result.peak_bytes = max(result.peak_bytes or 0, finished.lines[-1]["peak_bytes"])
    result.seconds = statistics.median(times)
    try:
        error, result.tolerance = contender.check(output)
        result.error = error if math.isfinite(error) else None
    except (OSError, ValueError) as problem:
        result.detail = f"unreadable: {problem}"
    return result


def contenders(job: FileJob, output: Path, settings: Settings) -> list[Contender]:
    files = [str(job.input), str(output)]
    threads = str(settings.threads or usable_cores())
    firth = [str(settings.programs / "firth"), "filter", *files, *job.firth_options()]
    firth += ["--device", settings.device, "--threads", threads, "--quiet"]
    chosen = [Contender("firth", "firth", firth, job.check)]

    if job.peer == "mne" and MNE_MEMORY_FACTOR * job.input.stat().st_size > memory_bytes() * 0.8:
        note("  mne is left out: it would run out of memory")
    elif settings.wants(job.peer, job.peer):
        command = [*python_module("file_peers"), job.peer, *files, threads, *job.peer_options()]
        chosen.append(Contender(job.peer, "peer", command, job.check))

    def check_copy(copy: Path) -> tuple[float, float]:
        return (0.0 if filecmp.cmp(job.input, copy, shallow=False) else math.inf), 0.0

    if settings.wants("cp", None):
        chosen.append(Contender("cp", "ceiling", ["cp", "--reflink=never", *files], check_copy))
    return chosen


def measure(name: str, settings: Settings) -> list[Case]:
    settings.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.scratch, prefix="bench-") as folder:
        job = WORKLOADS[name](Path(folder), settings.length)
        job.write_input()
        with job.input.open("rb") as file:
            os.fsync(file.fileno())  # Or the disk would still be busy with it.
        output = Path(folder) / "out" / f"out{job.suffix}"
        results = [contend(each, output, settings) for each in contenders(job, output, settings)]
    return [Case(name, job.channels, job.frames, job.taps, results)]
